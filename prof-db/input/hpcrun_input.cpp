// hpcrun's measurement directories: a profile, and perhaps a trace, for each thread and GPU stream.
#include "common/error.hpp"
#include "prof-db/input/hpcrun_file.hpp"
#include "prof-db/input/readers.hpp"
#include "prof-db/support/file_queries.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view profile_extension = ".hpcrun";

fs::path trace_of(fs::path profile) { return profile.replace_extension(".hpctrace"); }

class HpcrunInput : public Input {
 public:
  HpcrunInput(const fs::path& directory, fs::path only_file)
      : Input(directory), only_file_(std::move(only_file)) {}

  std::vector<fs::path> files() const override {
    return only_file_.empty() ? files_with_extension(path(), profile_extension) : std::vector{only_file_};
  }

  Survey survey(const fs::path& file) const override { return parse_file(file, survey_hpcrun); }

  Measurement read(const fs::path& file, bool with_traces) const override {
    MappedFile trace;
    std::string trace_fault;
    try {
      std::error_code error;
      if (with_traces && fs::exists(trace_of(file), error)) trace = MappedFile(trace_of(file));
    } catch (const Error& error) {
      trace_fault = error.what();
    }
    Measurement measurement =
        parse_file(file, [&](Bytes bytes) { return parse_hpcrun(bytes, trace.bytes(), path()); });
    if (measurement.damage.empty()) measurement.damage = trace_fault;
    return measurement;
  }

  std::uint64_t stamp(const fs::path& file) const override {
    return mix(file_stamp(file), file_stamp(trace_of(file)));
  }

  std::uint64_t measured_ns() const override {
    const std::vector<fs::path> profiles = files();
    return profiles.empty() ? 0 : modified_ns(profiles.front());
  }

 private:
  fs::path only_file_;
};

}  // namespace

std::unique_ptr<Input> open_hpcrun(const fs::path& path) {
  std::error_code error;
  if (path.extension() == profile_extension && fs::is_regular_file(path, error))
    return std::make_unique<HpcrunInput>(path.has_parent_path() ? path.parent_path() : ".", path);
  for (const auto& entry : fs::directory_iterator(path, error)) {
    if (entry.path().extension() == profile_extension) return std::make_unique<HpcrunInput>(path, "");
  }
  return nullptr;
}

}  // namespace sonde::prof
