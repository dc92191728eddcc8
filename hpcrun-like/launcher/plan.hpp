#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sonde::launcher {

// What the runtime is to do, and the environment that tells it.
class Plan {
 public:
  void set(std::string_view key, std::string_view value);
  bool has(std::string_view key) const;

  // The runtime loads and starts libsonde-NAME.so. One that intercepts calls must be preloaded as well.
  void load(std::string_view plugin);
  void preload(std::string_view plugin);

  // Said once for the job on standard error, and kept with the measurement.
  void warn(const std::string& message);
  const std::vector<std::string>& warnings() const { return warnings_; }

  // Sets this process's environment, for the exec that follows.
  void apply();

 private:
  std::vector<std::pair<std::string, std::string>> settings_;
  std::vector<std::string> preloaded_;
  std::vector<std::string> warnings_;
};

// Adds to the end of a variable that holds a list separated by colons.
void append_to_variable(const char* name, const std::string& entry);

}  // namespace sonde::launcher
