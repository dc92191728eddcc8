// The facts about Linux on AArch64. Registers are in DWARF's numbering: x0 to x30, sp, pc.
#pragma once

#include <elf.h>

#include <cstdint>

namespace sonde::arch {

inline constexpr char processor_name[] = "AArch64";
inline constexpr unsigned elf_machine = EM_AARCH64;
inline constexpr char vdso_clock_symbol[] = "__kernel_clock_gettime";

// Whether a relocation of this type fills a word with a symbol's address.
constexpr bool binds_address(std::uint64_t relocation) {
  return relocation == R_AARCH64_JUMP_SLOT || relocation == R_AARCH64_GLOB_DAT ||
         relocation == R_AARCH64_ABS64;
}

// A program gets higher ones only by asking for them.
inline constexpr std::uint64_t user_addresses_end = std::uint64_t{1} << 48;

// What the kernel pushes for a signal, with SVE's registers of up to 512 bits.
inline constexpr unsigned long usual_signal_frame_size = 4720;

// Before this release of Linux, a CPU timer could fire inside a system call.
inline constexpr char first_kernel_with_deferred_timers[] = "5.16";

// Whether a thread's static thread-local storage lies between its descriptor and the end of its stack's
// mapping.
inline constexpr bool has_tls_above_descriptor = true;

inline constexpr unsigned frame_pointer = 29;
inline constexpr unsigned stack_pointer = 31;
inline constexpr unsigned program_counter = 32;
inline constexpr unsigned register_count = 33;
using RegisterSet = std::uint64_t;

// The column of CFI that gives the length of SVE's vectors, in units of 64 bits: VG.
constexpr bool is_vector_length(std::uint64_t number) { return number == 46; }

// What a caller may rely on when a call returns.
inline constexpr unsigned preserved[] = {
    program_counter, stack_pointer, frame_pointer, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};

// A call leaves its return address in x30, and the stack as it is.
inline constexpr int entry_cfa_offset = 0;
inline constexpr bool has_link_register = true;
inline constexpr unsigned link_register = 30;

// Where a frame keeps its return address, from the CFA. GCC puts it below the local variables, Clang above.
class ReturnSlot {
 public:
  constexpr int offset() const { return offset_; }

  // False if it cannot say that.
  constexpr bool set(std::int64_t wanted) { return (offset_ = static_cast<std::int32_t>(wanted)) == wanted; }

 private:
  std::int32_t offset_ = 0;
};

// With pointer authentication, a saved return address has a signature in its upper bits. Only the processor
// knows which those are. One that cannot sign takes the instruction for a no-op.
inline std::uint64_t strip_signature(std::uint64_t return_address) {
  register std::uint64_t address asm("x30") = return_address;
  asm("hint #7" : "+r"(address));  // xpaclri
  return address;
}

// The vDSO's code for the return from a handler has no CFI, or in older kernels CFI that skips a frame.
inline constexpr bool signal_frame_has_cfi = false;

// From the stack pointer in that code. The registers follow a siginfo_t, and the start of a ucontext_t.
constexpr int place_in_signal_frame(unsigned number) { return 128 + 184 + 8 * static_cast<int>(number); }

// Bytes below the stack pointer that a function may use, and that signals leave alone.
inline constexpr unsigned red_zone = 0;

// The decoder takes the instructions of a linker's stub for one.
inline constexpr unsigned shortest_instruction = 4;
inline constexpr unsigned longest_instruction = 20;

// mov x8, #139; svc #0
inline constexpr std::uint8_t signal_return_code[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4};

inline constexpr unsigned call_lengths[] = {4};

// The byte that marks a direct call, by its distance from the call's end.
inline constexpr struct {
  unsigned distance, mask, opcode;
} direct_call{1, 0xfc, 0x94};

}  // namespace sonde::arch
