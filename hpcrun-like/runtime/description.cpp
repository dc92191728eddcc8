#include "hpcrun-like/runtime/description.hpp"

#include <sys/utsname.h>

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/storage.hpp"
#include "hpcrun-like/runtime/settings.hpp"

namespace sonde::runtime {
namespace {

using measurement::RecordTag;

// Leaves room in the process's records for notes.
constexpr std::size_t longest_command = 16 << 10;

utsname names;
char program[4096];

// As in "0-3,8".
void describe_binding(Text<1024>& text) {
  std::uint64_t words[128] = {};
  const long size = system_call(SYS_sched_getaffinity, 0, sizeof words, words);
  const auto has = [&](long cpu) { return cpu < size * 8 && (words[cpu / 64] >> cpu % 64 & 1) != 0; };
  for (long cpu = 0; cpu < size * 8; ++cpu) {
    if (!has(cpu)) continue;
    text.append(text.view().empty() ? "" : ",", cpu);
    if (!has(cpu + 1)) continue;
    while (has(cpu + 1)) ++cpu;
    text.append("-", cpu);
  }
}

std::string_view setting_or(std::string_view key, const char* otherwise) {
  return setting(key) != nullptr ? setting(key) : otherwise;
}

}  // namespace

void describe_process(char* const* arguments) {
  system_call(SYS_uname, &names);
  std::ranges::replace(names.nodename, '/', '_');  // it becomes part of a file name
  system_call(SYS_readlink, "/proc/self/exe", program, sizeof program - 1);
  configuration.host = names.nodename;
  configuration.program = program;
  Text<1024> binding;
  describe_binding(binding);
  add_process_record(
      {RecordTag::description,
       {setting_or("run", ""), names.nodename, program, binding.view(), setting_or("unwinder", "fast")}});
  for (std::size_t size = 0; *arguments != nullptr; ++arguments) {
    const std::string_view word = *arguments;
    size += word.size() + 2 * sizeof(measurement::RecordHeader);
    add_process_record({RecordTag::argument, {size <= longest_command ? word : "..."}});
    if (size > longest_command) break;
  }
  for (unsigned nth = 0; const char* note = setting("note", nth); ++nth) add_note(note);
}

}  // namespace sonde::runtime
