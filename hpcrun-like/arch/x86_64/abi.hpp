// The facts about Linux on x86-64. Registers are in DWARF's numbering.
#pragma once

#include <elf.h>

#include <cstdint>

namespace sonde::arch {

inline constexpr char processor_name[] = "x86-64";
inline constexpr unsigned elf_machine = EM_X86_64;
inline constexpr char vdso_clock_symbol[] = "__vdso_clock_gettime";

// Whether a relocation of this type fills a word with a symbol's address.
constexpr bool binds_address(std::uint64_t relocation) {
  return relocation == R_X86_64_JUMP_SLOT || relocation == R_X86_64_GLOB_DAT || relocation == R_X86_64_64;
}

inline constexpr std::uint64_t user_addresses_end = std::uint64_t{1} << 47;

// What the kernel pushes for a signal, with AVX-512.
inline constexpr unsigned long usual_signal_frame_size = 3584;

// Before this release of Linux, a CPU timer could fire inside a system call.
inline constexpr char first_kernel_with_deferred_timers[] = "5.10";

// Whether a thread's static thread-local storage lies between its descriptor and the end of its stack's
// mapping.
inline constexpr bool has_tls_above_descriptor = false;

inline constexpr unsigned frame_pointer = 6;
inline constexpr unsigned stack_pointer = 7;
inline constexpr unsigned program_counter = 16;
inline constexpr unsigned register_count = 17;
using RegisterSet = std::uint32_t;

// The column of CFI that gives the length of vectors. There is none.
constexpr bool is_vector_length(std::uint64_t /*number*/) { return false; }

// What a caller may rely on when a call returns.
inline constexpr unsigned preserved[] = {program_counter, stack_pointer, frame_pointer, 3, 12, 13, 14, 15};

// A call pushes its return address.
inline constexpr int entry_cfa_offset = 8;
inline constexpr bool has_link_register = false;
inline constexpr unsigned link_register = register_count;

// Where a frame keeps its return address, from the CFA.
struct ReturnSlot {
  static constexpr int offset() { return -entry_cfa_offset; }

  // False if it cannot say that.
  static constexpr bool set(std::int64_t wanted) { return wanted == offset(); }
};

constexpr std::uint64_t strip_signature(std::uint64_t return_address) { return return_address; }

// The C library's code for the return from a handler has CFI.
inline constexpr bool signal_frame_has_cfi = true;
constexpr int place_in_signal_frame(unsigned /*number*/) { return 0; }

// Bytes below the stack pointer that a function may use, and that signals leave alone.
inline constexpr unsigned red_zone = 128;

inline constexpr unsigned shortest_instruction = 1;
inline constexpr unsigned longest_instruction = 15;

// mov $15, %rax; syscall
inline constexpr std::uint8_t signal_return_code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};

// Without prefixes. The direct call is first, since its last bytes can look like an indirect one.
inline constexpr unsigned call_lengths[] = {5, 6, 2, 3, 4, 7};

// The byte that marks a direct call, by its distance from the call's end.
inline constexpr struct {
  unsigned distance, mask, opcode;
} direct_call{5, 0xff, 0xe8};

}  // namespace sonde::arch
