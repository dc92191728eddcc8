#include "common/error.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "common/text.hpp"

namespace sonde {
namespace {

// One write per line keeps the lines of many ranks and threads apart.
void print_line(std::string_view label, std::string_view message) {
  const std::string line = "sonde: " + std::string(label) + printable(message) + "\n";
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

Error system_error(std::string_view what, int error_number) {
  return Error(std::string(what) + ": " + std::strerror(error_number));
}

void warn(std::string_view message) { print_line("warning: ", message); }

void inform(std::string_view message) { print_line("", message); }

int run_main(const std::function<int()>& body) noexcept {
  try {
    const int status = body();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw system_error("cannot write to standard output", errno);
    }
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("sonde: error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    print_line("error: ", error.what());
  }
  return 1;
}

}  // namespace sonde
