#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sonde {

// The tools' one exception. Its message is one line that names the file, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// "WHAT: the system's text for `error_number`".
Error system_error(std::string_view what, int error_number);

// One line on standard error. Control characters in the message are made visible.
void warn(std::string_view message);
void inform(std::string_view message);

// Runs the body of a `main`. An exception becomes one line on standard error and status 1.
int run_main(const std::function<int()>& body) noexcept;

}  // namespace sonde
