#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "viewer-cli/commands/options.hpp"
#include "viewer-cli/model/experiment.hpp"

namespace sonde::viewer {

// The command has failed, and another program has printed the cause.
struct AlreadyReported : std::exception {};

// A path that the user gave. The viewer reads version 4 databases only, and has the converter make a cached
// one of anything else, such as measurements.
class Input {
 public:
  Input(std::filesystem::path path, const Options& options);

  bool is_converted() const { return is_converted_; }
  // Says which of the options' patterns match nothing in it. With `typical_ranks`, the measurements of a
  // large job may give only a sample of its ranks, which is good for nothing but the summary.
  std::shared_ptr<const Experiment> open(std::size_t typical_ranks = 0);
  // Converts again, saying nothing. Null if nothing has changed since the last time.
  std::shared_ptr<const Experiment> reopen();

 private:
  std::shared_ptr<const Experiment> open_database() const;
  std::shared_ptr<const Experiment> convert_and_open(std::size_t typical_ranks);
  std::shared_ptr<const Experiment> open_if_changed(const std::string& converter_output);

  std::filesystem::path path_;
  std::string converter_;
  std::vector<Pattern> own_, hidden_, folded_;
  bool is_converted_;
  std::filesystem::path opened_;
  std::filesystem::file_time_type written_;
};

}  // namespace sonde::viewer
