// Call frame information: `.eh_frame`, interpreted where the loader mapped it.
//
// For each instruction, CFI says how to compute the canonical frame address (CFA: the caller's stack pointer
// at the call), and where each of the caller's registers is kept. It says so as a small program per function,
// which is run up to the instruction in question to give one row of that table.
#pragma once

#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::unwind {

struct Location {
  enum class Kind : std::uint8_t {
    unchanged,
    undefined,
    saved_at_offset,      // from the CFA
    is_offset,            // from the CFA; for the CFA itself, from register `number`
    in_register,          // `number`
    saved_at_expression,  // `value` is the address of the expression, with its length in front
    is_expression,
  };

  Kind kind = Kind::unchanged;
  std::uint32_t number = 0;
  std::int64_t value = 0;
};

struct Row {
  Location cfa;
  Location registers[Registers::count];
};

struct FrameDescription {
  Row row;
  Address function = 0;  // its first instruction
  Range data;            // where expressions may lie
  bool is_signal_frame = false;
  bool signs_return_address = false;
  bool is_corrected = false;  // the CFI was wrong
};

// Too large for a small signal stack, so the caller keeps it.
struct CfiScratch {
  static constexpr unsigned max_remembered = 4;

  Row initial;
  Row remembered[max_remembered];
  Registers caller;
};

// The sorted table in `.eh_frame_hdr`: pairs of 32-bit offsets from the index, to a function and to its CFI.
struct FrameTable {
  Address entries = 0;
  std::uint64_t count = 0;
};

FrameTable frame_table(const Module& module);

// The start of the function whose CFI covers `pc`, or 0.
Address function_around(const Module& module, Address pc);

bool describe_frame(const Module& module, Address pc, CfiScratch& scratch, FrameDescription& description);

// The frame that the kernel makes for a handler, where that has no CFI. `code` is what the handler returns
// to.
void describe_signal_frame(Address code, FrameDescription& description);

enum class Step : std::uint8_t { done, outermost, needs_register, failed };

// Turns a frame's registers into its caller's.
Step step_frame(const FrameDescription& description, Memory& memory, CfiScratch& scratch,
                Registers& registers);

}  // namespace sonde::unwind
