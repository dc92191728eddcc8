#include <charconv>

#include "common/error.hpp"
#include "common/text.hpp"
#include "prof-db/input/legacy_file.hpp"
#include "prof-db/input/readers.hpp"
#include "prof-db/support/file_queries.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

constexpr char experiment_name[] = "experiment.xml";

struct ThreadName {
  std::uint32_t rank = 0;
  std::uint32_t thread = 0;
  std::uint64_t host = 0;
};

// From GROUP.PROGRAM-RANK-THREAD-HOST-PID-GENERATION.
ThreadName thread_named(const fs::path& file) {
  const std::vector<std::string> words = split(file.stem().native(), '-');
  ThreadName name;
  if (words.size() < 6) return name;
  name.rank = parse_unsigned(words.end()[-5]).value_or(0);
  name.thread = parse_unsigned(words.end()[-4]).value_or(0);
  const std::string& host = words.end()[-3];
  std::from_chars(host.data(), host.data() + host.size(), name.host, 16);
  return name;
}

class LegacyInput : public Input {
 public:
  explicit LegacyInput(const fs::path& directory)
      : Input(directory),
        experiment_(
            parse_file(directory / experiment_name, [](Bytes xml) { return LegacyExperiment(xml); })) {}

  std::vector<fs::path> files() const override {
    std::vector<fs::path> threads = files_with_extension(path(), ".metric-db");
    return threads.empty() || !experiment_.has_thread_values() ? std::vector{path() / experiment_name}
                                                               : threads;
  }

  Survey survey(const fs::path& file) const override {
    const ThreadName name = thread_named(file);
    return {.rank = name.rank, .order = {name.thread}, .program = experiment_.title()};
  }

  Measurement read(const fs::path& file, bool with_traces) const override {
    Measurement result =
        file.filename() == experiment_name ? experiment_.sum() : read_thread(file, with_traces);
    const ThreadName name = thread_named(file);
    constexpr std::uint32_t first_stream = 500;
    result.profiles.front().facts.identifiers = {
        {IdKind::node, Numbering::within_run, 0, name.host},
        logical_id(IdKind::rank, name.rank),
        name.thread < first_stream ? logical_id(IdKind::thread, name.thread)
                                   : logical_id(IdKind::gpu_stream, name.thread - first_stream)};
    return result;
  }

  std::uint64_t stamp(const fs::path& file) const override {
    return mix(file_stamp(file), file_stamp(path() / experiment_name));
  }

  fs::path saved_source(const std::string& file) const override {
    return path() / "src" / ("/" / fs::path(file)).lexically_normal().relative_path();
  }

 private:
  Measurement read_thread(const fs::path& file, bool with_traces) const {
    const std::string stem = file.stem();
    const fs::path trace_path = path() / (stem.substr(stem.find('.') + 1) + ".hpctrace");
    std::error_code ignored;
    const MappedFile trace =
        with_traces && fs::exists(trace_path, ignored) ? MappedFile(trace_path) : MappedFile();
    return parse_file(file, [&](Bytes values) { return experiment_.thread(values, trace.bytes()); });
  }

  LegacyExperiment experiment_;
};

}  // namespace

std::unique_ptr<Input> open_legacy(const fs::path& path) {
  std::error_code ignored;
  const fs::path directory = path.filename() == experiment_name ? fs::absolute(path).parent_path() : path;
  return fs::exists(directory / experiment_name, ignored) ? std::make_unique<LegacyInput>(directory)
                                                          : nullptr;
}

}  // namespace sonde::prof
