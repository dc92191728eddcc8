// libunwind, as a second opinion.
//
// Its local unwinder takes the loader's lock, and takes over C++ exceptions if it is linked. So the generic
// library is loaded privately, and is given registers, memory and unwind tables through accessors.
#include "hpcrun-like/runtime/reference.hpp"

#include <libunwind-x86_64.h>

#include <cerrno>

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/handler/sample.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/unwind/cfi.hpp"

namespace sonde::runtime {
namespace {

using unwind::Address;
using unwind::Origin;

struct Library {
  decltype(&unw_create_addr_space) create_address_space;
  decltype(&unw_set_caching_policy) set_caching_policy;
  decltype(&unw_init_remote) begin;
  decltype(&unw_step) step;
  decltype(&unw_get_reg) get_register;
  int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int, void*);
};

Library library;
unw_addr_space_t address_space;

struct Walk {
  Thread& thread;
  unwind::Module module;
  unwind::Memory memory;
};

int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t* procedure, int wants_rules,
                   void* state) {
  auto& walk = *static_cast<Walk*>(state);
  if (!walk.module.code.holds(pc) && !walk.thread.finder.find_module(pc, walk.module)) return -UNW_ENOINFO;
  const unwind::FrameTable table = unwind::frame_table(walk.module);
  if (table.count == 0) return -UNW_ENOINFO;
  unw_dyn_info_t source{};
  source.start_ip = walk.module.code.begin;
  source.end_ip = walk.module.code.end;
  source.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  source.u.rti.segbase = walk.module.frame_index;
  source.u.rti.table_data = table.entries;
  source.u.rti.table_len = table.count;  // in words, and an entry is one
  return library.search_table(space, pc, &source, procedure, wants_rules, state);
}

int read_memory(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* word, int write, void* state) {
  auto& walk = *static_cast<Walk*>(state);
  if (write != 0) return -UNW_EINVAL;
  if (address % sizeof *word != 0 || !walk.module.frame_data.holds(address)) {
    return walk.memory.read(address, *word) ? 0 : -UNW_EINVAL;
  }
  *word = *reinterpret_cast<const unw_word_t*>(address);
  return 0;
}

int read_register(unw_addr_space_t /*space*/, unw_regnum_t number, unw_word_t* word, int write, void* state) {
  const unwind::Registers& registers = static_cast<Walk*>(state)->thread.registers;
  if (write != 0 || !registers.has(number)) return -UNW_EBADREG;
  *word = registers.get(number);
  return 0;
}

// `mov $15, %rax; syscall`. libunwind's own test means different things in different versions.
bool is_signal_return(Walk& walk, Address pc) {
  Address code = 0;
  const bool is_mapped = walk.module.code.holds(pc) && walk.module.code.holds(pc + sizeof code);
  if (is_mapped) __builtin_memcpy(&code, reinterpret_cast<const void*>(pc), sizeof code);
  return code == 0x0f0000000fc0c748;
}

bool unwind_with_library(Thread& thread, unwind::Path& path) {
  const int saved_errno = errno;
  Walk walk{thread, {}, {}};
  const Address first_sp = thread.registers.get(unwind::Registers::stack_pointer);
  walk.memory.reset(thread.finder,
                    {thread.stack.holds(first_sp) ? first_sp : thread.stack.end, thread.stack.end});
  unw_cursor_t cursor;
  const bool has_begun = library.begin(&cursor, address_space, &walk) == 0;
  path.guessed = false;
  path.stop = unwind::Stop::no_rule;
  constexpr unsigned most_steps = 1U << 20;
  Origin origin = Origin::interrupted;
  for (unsigned steps = 0; has_begun && steps < most_steps; ++steps) {
    unw_word_t pc = 0;
    unw_word_t sp = 0;
    library.get_register(&cursor, UNW_REG_IP, &pc);
    library.get_register(&cursor, UNW_REG_SP, &sp);
    if (!thread.unwinder.append(pc, sp, origin, path) || library.step(&cursor) <= 0) break;
    origin = is_signal_return(walk, pc) ? Origin::interrupted : Origin::return_address;
  }
  errno = saved_errno;
  return has_begun;
}

template <class Function>
bool load(void* handle, const char* name, Function& function) {
  function = reinterpret_cast<Function>(find_symbol(handle, name));
  return function != nullptr;
}

}  // namespace

void load_reference_unwinder(std::string_view choice) {
  void* handle = dlopen("libunwind-x86_64.so.8", RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  if (handle == nullptr || !load(handle, "_Ux86_64_create_addr_space", library.create_address_space) ||
      !load(handle, "_Ux86_64_set_caching_policy", library.set_caching_policy) ||
      !load(handle, "_Ux86_64_init_remote", library.begin) || !load(handle, "_Ux86_64_step", library.step) ||
      !load(handle, "_Ux86_64_get_reg", library.get_register) ||
      !load(handle, "_Ux86_64_dwarf_search_unwind_table", library.search_table)) {
    dlerror();
    return warn("libunwind-x86_64.so.8 cannot be loaded, so only the fast unwinder runs");
  }
  unw_accessors_t accessors{};
  accessors.find_proc_info = &find_procedure;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) { return -int{UNW_ENOINFO}; };
  accessors.access_mem = &read_memory;
  accessors.access_reg = &read_register;
  address_space = library.create_address_space(&accessors, 0);
  if (address_space == nullptr) return;
  library.set_caching_policy(address_space, UNW_CACHE_NONE);  // its cache outlives dlclose
  reference_unwinder = &unwind_with_library;
  configuration.unwinder = choice == "verify" ? UnwinderChoice::verify : UnwinderChoice::libunwind;
}

}  // namespace sonde::runtime
