#include "viewer-cli/commands/input.hpp"

#include <fmt/format.h>

#include <cerrno>

#include "common/error.hpp"
#include "common/process.hpp"
#include "prof-db/format/database.hpp"
#include "viewer-cli/model/rank_sample.hpp"
#include "viewer-cli/model/site_search.hpp"
#include "viewer-cli/topics/hangs/topic.hpp"

namespace sonde::viewer {

namespace fs = std::filesystem;

namespace {

std::string last_line(std::string text) {
  while (text.ends_with('\n')) text.pop_back();
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

Input::Input(fs::path path, const Options& options)
    : path_(std::move(path)),
      converter_(options.converter),
      own_(options.own),
      hidden_(options.settings.hidden),
      folded_(options.settings.folded) {
  std::error_code error;
  if (!exists(path_, error))
    throw system_error("cannot open " + path_.string(), error ? error.value() : ENOENT);
  if (path_.extension() == ".db" && is_regular_file(path_, error)) path_ = absolute(path_).parent_path();
  // With only some of a database's files, the reader can best say what is missing.
  is_converted_ = !database::is_database(path_) && !exists(path_ / "profile.db", error);
  if (is_converted_ && converter_.empty())
    throw Error(path_.string() + " is not a database: it has no meta.db");
}

std::shared_ptr<const Experiment> Input::open(std::size_t typical_ranks) {
  auto experiment = is_converted_ ? convert_and_open(typical_ranks) : open_database();
  if (is_sample(*experiment) && has_unexplained_waits(Analysis(experiment, {}))) {
    inform("ranks have long waited, and a sample of them does not show why, so all are read");
    experiment = convert_and_open(0);
  }
  for (const auto& [option, patterns] :
       {std::pair("--own", &own_), {"--hide", &hidden_}, {"--fold", &folded_}}) {
    for (const Pattern& pattern : *patterns) {
      if (matches_any_frame(experiment->tree.sites, pattern)) continue;
      inform(fmt::format("{} '{}' matches no function, file, library or directory in {}", option,
                         pattern.text(), path_.string()));
    }
  }
  return experiment;
}

std::shared_ptr<const Experiment> Input::open_database() const {
  auto experiment = open_experiment(path_, own_);
  if (is_sample(*experiment))
    throw Error(path_.string() + " is a cached sample of a job's ranks; give the job's measurements");
  return experiment;
}

std::shared_ptr<const Experiment> Input::convert_and_open(std::size_t typical_ranks) {
  const CommandOutput result = capture_command(
      {converter_, typical_ranks > 0 ? fmt::format("--cached-sample={}", typical_ranks) : "--cached",
       path_.string().starts_with('-') ? "." / path_ : path_});
  // The converter has said why, on standard error.
  if (result.status == 1) throw AlreadyReported();
  if (result.status != 0)
    throw Error("cannot make a database of " + path_.string() + ": the builder ended with status " +
                std::to_string(result.status));
  return open_if_changed(result.text);
}

std::shared_ptr<const Experiment> Input::reopen() {
  const CommandOutput result =
      capture_command({converter_, "--cached", absolute(path_)}, Capture::output_and_errors);
  if (result.status != 0) throw Error("cannot refresh: " + last_line(result.text));
  return open_if_changed(result.text);
}

std::shared_ptr<const Experiment> Input::open_if_changed(const std::string& converter_output) {
  const fs::path directory = last_line(converter_output);
  std::error_code ignored;
  const fs::file_time_type written = last_write_time(directory / "profile.db", ignored);
  if (directory == opened_ && written == written_) return nullptr;
  auto experiment = open_experiment(directory, own_);
  opened_ = directory;
  written_ = written;
  return experiment;
}

}  // namespace sonde::viewer
