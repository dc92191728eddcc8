#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::prof {

// What a build tells the user. Only the leader's log is given anything that concerns the whole job.
class Log {
 public:
  // Below 0, nothing is printed; above 0, every warning and the time of each step.
  explicit Log(int verbosity) : verbosity_(verbosity) {}

  bool shows_progress() const { return verbosity_ >= 0; }

  // Something that makes the database less than the whole truth. It is also kept, to be stored in the
  // database.
  void warn(std::string message);
  void inform(std::string_view message) const;
  void step_done(std::string_view step);
  // Says how many warnings were held back.
  void finish() const;

  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  int verbosity_;
  std::vector<std::string> warnings_;
  std::chrono::steady_clock::time_point step_start_ = std::chrono::steady_clock::now();
};

}  // namespace sonde::prof
