// The facts about Linux on x86-64. Registers are in DWARF's numbering.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>

namespace sonde::arch {

inline constexpr char processor_name[] = "x86-64";
inline constexpr unsigned elf_machine = EM_X86_64;
inline constexpr char vdso_clock_symbol[] = "__vdso_clock_gettime";

// Whether a relocation of this type fills a word with a symbol's address.
constexpr bool binds_address(std::uint64_t relocation) {
  return relocation == R_X86_64_JUMP_SLOT || relocation == R_X86_64_GLOB_DAT || relocation == R_X86_64_64;
}

// The kernel's. The measurement format has a page size of its own.
inline constexpr std::size_t page_size = 4096;
inline constexpr std::uint64_t user_addresses_end = std::uint64_t{1} << 47;

// What the kernel pushes for a signal, with AVX-512.
inline constexpr unsigned long usual_signal_frame_size = 3584;

inline constexpr unsigned frame_pointer = 6;
inline constexpr unsigned stack_pointer = 7;
inline constexpr unsigned program_counter = 16;
inline constexpr unsigned register_count = 17;

// What a caller may rely on when a call returns.
inline constexpr unsigned preserved[] = {program_counter, stack_pointer, frame_pointer, 3, 12, 13, 14, 15};

// A call pushes its return address.
inline constexpr int entry_cfa_offset = 8;

// Bytes below the stack pointer that a function may use, and that signals leave alone.
inline constexpr unsigned red_zone = 128;

inline constexpr unsigned shortest_instruction = 1;
inline constexpr unsigned longest_instruction = 15;

// Without prefixes. The direct call is first, since its last bytes can look like an indirect one.
inline constexpr unsigned call_lengths[] = {5, 6, 2, 3, 4, 7};

}  // namespace sonde::arch
