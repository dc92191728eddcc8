#include "hpcrun-like/runtime/surroundings.hpp"

#include <sys/prctl.h>

#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/runtime/libraries.hpp"
#include "hpcrun-like/runtime/settings.hpp"

namespace sonde::runtime {
namespace {

dl_phdr_info program() {
  return find_library([](const dl_phdr_info& /*library*/) { return true; });
}

}  // namespace

std::uintptr_t program_header() {
  const dl_phdr_info found = program();
  const std::span segments(found.dlpi_phdr, found.dlpi_phnum);
  const auto first = std::ranges::find(segments, PT_LOAD, &ElfW(Phdr)::p_type);
  return first != segments.end() && first->p_offset == 0 ? found.dlpi_addr + first->p_vaddr : 0;
}

bool is_go_program() {
  const dl_phdr_info found = program();
  // A note's type and name: that of Go's build id.
  constexpr std::string_view mark("\4\0\0\0Go\0\0", 8);
  return std::ranges::any_of(std::span(found.dlpi_phdr, found.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
    const auto* notes = reinterpret_cast<const char*>(found.dlpi_addr + segment.p_vaddr);
    return segment.p_type == PT_NOTE && !segment_at(found, notes).empty() &&
           std::string_view(notes, segment.p_memsz).find(mark) != std::string_view::npos;
  });
}

bool is_under_valgrind() {
  return find_library([](const dl_phdr_info& library) {
           return base_name(library.dlpi_name).starts_with("vgpreload_");
         }).dlpi_name != nullptr;
}

bool may_use_task_clock() {
  const char* tried = setting(Setting::task_clock);
  return tried != nullptr &&
         (std::string_view(tried) == "filtered" || system_call(SYS_prctl, PR_GET_SECCOMP) <= 0);
}

}  // namespace sonde::runtime
