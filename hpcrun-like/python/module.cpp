#include "hpcrun-like/python/module.hpp"

#include <unistd.h>

#include <cstdlib>

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/settings.hpp"

using namespace sonde::runtime;

namespace sonde::python {
namespace {

bool can_copy_memory() {
  std::uint8_t from = 0;
  std::uint8_t to = 0;
  const iovec piece{&from, 1};
  return gather(process.pid, {&piece, 1}, {&to, 1}) == 1;
}

void add_to_search_path(std::string_view directory) {
  constexpr std::string_view assignment = "PYTHONPATH=";
  const char* value = find_variable(environ, "PYTHONPATH");
  const std::string_view before = value != nullptr ? value : "";
  for (std::string_view rest = before; !rest.empty();) {
    if (take_field(rest, ':') == directory) return;
  }
  auto* entry = static_cast<char*>(map_memory(assignment.size() + before.size() + directory.size() + 2));
  if (entry == nullptr) return;
  char* next = entry;
  for (const std::string_view part :
       {assignment, before, std::string_view(before.empty() ? "" : ":"), directory}) {
    next = std::ranges::copy(part, next).out;
  }
  putenv(entry);
}

}  // namespace

// The launcher leaves the variable alone, since a wrapper script may treat it differently once it is set.
void prepare_process(const char* module_directory) {
  if (find_symbol(RTLD_DEFAULT, "PyFrame_GetBack") == nullptr) return;
  add_to_search_path(module_directory);
  if (!can_copy_memory()) {
    warn(
        "Python's frames cannot be read, since this system forbids process_vm_writev; only native ones are "
        "shown");
  }
}

}  // namespace sonde::python

SONDE_EXPORT void sonde_api_python_hide(const char* file, std::size_t length) {
  sonde::python::hide_file({file, length});
}

// The region hangs under the Python line that opened it, and not under the calls that led from there to here.
SONDE_EXPORT void sonde_api_python_region_begin(const char* name, std::size_t length) {
  Thread* thread = enter_runtime();
  if (thread == nullptr) return;
  unwind_here(*thread);
  const std::span path(thread->path.frames,
                       thread->path.stop == sonde::unwind::Stop::root ? thread->path.size : 0);
  const auto opener = std::ranges::find_if(path, &sonde::unwind::Frame::is_named);
  thread->regions.push(define_name({name, length}, "", 0), {opener, path.end()});
  leave_runtime(*thread);
}
