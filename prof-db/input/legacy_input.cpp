#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <mutex>

#include "common/error.hpp"
#include "common/text.hpp"
#include "prof-db/input/legacy_file.hpp"
#include "prof-db/input/readers.hpp"
#include "prof-db/support/file_queries.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

constexpr char experiment_name[] = "experiment.xml";

// Where one profile's parts are.
struct ThreadFiles {
  LegacyThread thread;
  std::uint64_t host = 0;
  fs::path trace;
};

// From [GROUP.]PROGRAM-RANK-THREAD-HOST-PID-GENERATION.
ThreadFiles thread_named(const fs::path& file) {
  const std::vector<std::string> words = split(file.stem().native(), '-');
  ThreadFiles files;
  if (words.size() < 6) return files;
  files.thread.rank = parse_unsigned(words.end()[-5]).value_or(0);
  files.thread.number = parse_unsigned(words.end()[-4]).value_or(0);
  const std::string& host = words.end()[-3];
  std::from_chars(host.data(), host.data() + host.size(), files.host, 16);
  return files;
}

class LegacyInput : public Input {
 public:
  explicit LegacyInput(const fs::path& directory)
      : Input(directory),
        xml_(directory / experiment_name),
        experiment_(parse_file(xml_, [](Bytes xml) { return LegacyExperiment(xml); })) {
    find_threads();
  }

  std::vector<fs::path> files() const override {
    std::vector<fs::path> files;
    files.reserve(threads_.size());
    for (const auto& [file, thread] : threads_) files.push_back(file);
    return files;
  }

  Survey survey(const fs::path& file) const override {
    const LegacyThread thread = threads_.at(file).thread;
    return {.rank = thread.rank, .order = {thread.number}, .program = experiment_.title()};
  }

  Measurement read(const fs::path& file, bool with_traces) const override {
    const auto& [thread, host, trace] = threads_.at(file);
    Measurement result = read_values(file);
    if (with_traces && !trace.empty()) experiment_.add_trace(MappedFile(trace).bytes(), result);
    constexpr std::uint32_t first_stream = 500;
    result.profiles.front().facts.identifiers = {
        {IdKind::node, Numbering::within_run, 0, host},
        logical_id(IdKind::rank, thread.rank),
        thread.number < first_stream ? logical_id(IdKind::thread, thread.number)
                                     : logical_id(IdKind::gpu_stream, thread.number - first_stream)};
    if (source_ == Source::nothing)
      result.profiles.front().facts.identifiers.resize(1);  // it is no one thread
    return result;
  }

  std::uint64_t stamp(const fs::path& file) const override {
    return mix(mix(file_stamp(file), file_stamp(xml_)), file_stamp(threads_.at(file).trace));
  }

  fs::path saved_source(const std::string& file) const override {
    return path() / "src" / ("/" / fs::path(file)).lexically_normal().relative_path();
  }

  std::string caveat() const override {
    if (source_ == Source::traces)
      return "This database has only sums, so each thread's part of them is estimated from its trace.";
    if (source_ == Source::nothing)
      return "This database has only sums. All its ranks and threads appear as one, so the elapsed time and "
             "savings are not known.";
    if (source_ == Source::columns) return {};
    double share = 0;
    for_each_readable([&](Bytes values) { share += experiment_.share_of_sum(values); });
    constexpr double all_but_rounding = 0.9999;
    if (!(share < all_but_rounding)) return {};
    return fmt::format(
        "Some .metric-db files are missing or damaged: the threads shown have {:.4g}% of the total in "
        "experiment.xml.",
        100 * share);
  }

 private:
  // What tells the threads apart, from best to worst.
  enum class Source { files, columns, traces, nothing };

  void find_threads() {
    const std::vector<fs::path> traces = files_with_extension(path(), ".hpctrace");
    for (const fs::path& file : files_with_extension(path(), ".metric-db")) {
      if (!experiment_.describes_files()) break;
      const std::string stem = file.stem();
      const fs::path trace = path() / (stem.substr(stem.find('.') + 1) + ".hpctrace");
      threads_[file] = thread_named(file);
      if (std::ranges::binary_search(traces, trace)) threads_[file].trace = trace;
    }
    if (!threads_.empty()) return;

    std::map<LegacyThread, ThreadFiles> traced;
    for (const fs::path& trace : traces) {
      ThreadFiles& files = threads_[trace] = thread_named(trace);
      files.trace = trace;
      traced[files.thread] = files;
    }
    source_ = traces.empty() ? Source::nothing : Source::traces;
    if (const std::vector<LegacyThread> columns = experiment_.threads_in_xml(); !columns.empty()) {
      source_ = Source::columns;
      threads_.clear();
      for (const LegacyThread& thread : columns) {
        const std::string name = fmt::format("{}[{},{}]", xml_.string(), thread.rank, thread.number);
        threads_[name] = traced.try_emplace(thread, ThreadFiles{.thread = thread}).first->second;
      }
    }
    if (source_ == Source::nothing) threads_[xml_] = {};
  }

  Measurement read_values(const fs::path& file) const {
    switch (source_) {
      case Source::files:
        return parse_file(file, [&](Bytes values) { return experiment_.from_file(values); });
      case Source::columns: return experiment_.from_xml(threads_.at(file).thread);
      case Source::traces: return experiment_.from_xml(std::nullopt, shares_by_trace(file));
      default: return experiment_.from_xml(std::nullopt);
    }
  }

  std::vector<double> shares_by_trace(const fs::path& trace) const {
    std::call_once(counted_, [this] {
      for_each_readable([this](Bytes other) { experiment_.count_samples(other, all_samples_); });
    });
    LegacyExperiment::SampleCounts own;
    experiment_.count_samples(MappedFile(trace).bytes(), own);
    return experiment_.shares(std::move(own), all_samples_, threads_.size());
  }

  template <class Visit>
  void for_each_readable(Visit visit) const {
    for (const auto& [file, thread] : threads_) {
      try {
        visit(MappedFile(file).bytes());
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): `read` names the file
      }
    }
  }

  fs::path xml_;
  LegacyExperiment experiment_;
  Source source_ = Source::files;
  std::map<fs::path, ThreadFiles> threads_;  // by the name in `files()`
  mutable std::once_flag counted_;
  mutable LegacyExperiment::SampleCounts all_samples_;
};

}  // namespace

std::unique_ptr<Input> open_legacy(const fs::path& path) {
  std::error_code ignored;
  const fs::path directory = path.filename() == experiment_name ? fs::absolute(path).parent_path() : path;
  return fs::exists(directory / experiment_name, ignored) ? std::make_unique<LegacyInput>(directory)
                                                          : nullptr;
}

}  // namespace sonde::prof
