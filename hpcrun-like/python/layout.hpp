// All that depends on CPython's version: where its structures keep the few fields that a call path needs.
// Tests compare each row with an interpreter's own headers, and the paths with its tracebacks.
#pragma once

#include <cstdint>

namespace sonde::python {

using Offset = std::uint16_t;
inline constexpr Offset absent = 0xffff;

// How a code object maps instructions to lines.
enum class LineFormat : std::uint8_t { increments, ranges, locations };

struct Layout {
  unsigned minor;
  bool free_threaded;
  LineFormat line_format;

  struct {
    Offset frame;  // the innermost frame, or a structure that points to it
    Offset via;    // in that structure
  } thread;

  struct {
    Offset previous, code;
    Offset position;  // the current instruction: its address, or its number if the code has no `instructions`
    Offset entry;     // marks where a call of the evaluation loop begins; absent if every frame has its own
    Offset copy;      // which of the code's `copies` the thread runs
  } frame;

  struct {
    Offset name, file, first_line, lines, instructions, copies;
  } code;

  // Free threading makes each object's header longer. The other fields follow it.
  struct {
    Offset type;

    constexpr Offset size() const { return type + 8; }
    constexpr Offset type_name() const { return type + 16; }
    constexpr Offset bytes() const { return type + 24; }
    constexpr Offset text_state() const { return type + 24; }
  } object;

  struct {
    Offset ascii, wide;  // where a string's letters start
    unsigned kind_bit;   // in its state

    constexpr unsigned compact_bit() const { return kind_bit + 3; }
    constexpr unsigned ascii_bit() const { return kind_bit + 4; }
  } text;

  // From 3.12, each call of the evaluation loop puts a frame without code on the native stack, and `entry` is
  // the frame's owner. In 3.11 it is a flag on the first frame of that call.
  constexpr bool has_shims() const { return minor >= 12; }
  constexpr unsigned bytes_per_position() const { return minor == 10 ? 2 : 1; }
};

inline constexpr std::uint8_t first_shim_owner = 3;
inline constexpr Offset first_copy = 8;           // in a code object's `copies`
inline constexpr Offset free_threaded_flag = 16;  // in _PyRuntime, from 3.13

inline constexpr Offset interpreter_in_thread = 16;

// The flag that an interpreter is collecting garbage moves from one patch release to the next. Before 3.14 it
// follows a pointer to the first of the collector's three lists, which lie just before that pointer.
inline constexpr Offset lists_before_pointer = 72;
inline constexpr Offset flag_after_pointer = 104;
// From 3.14, _PyRuntime begins with offsets for debuggers: of the collector's state, and of the flag in that.
inline constexpr Offset offset_of_collector = 88;
constexpr Offset offset_of_flag(unsigned minor) { return minor == 14 ? 656 : 760; }

// clang-format off
inline constexpr Layout layouts[] = {
  //                                  thread        frame                          code                                 object text
  { 9, false, LineFormat::increments, {24, absent}, {24, 32, 104, absent, absent}, {112, 104, 40, 120, absent, absent}, { 8}, {48, 72, 2}},
  {10, false, LineFormat::ranges,     {24, absent}, {24, 32,  96, absent, absent}, {112, 104, 40, 120, absent, absent}, { 8}, {48, 72, 2}},
  {11, false, LineFormat::locations,  {56,      8}, {48, 32,  56,     68, absent}, {128, 112, 72, 136,    184, absent}, { 8}, {48, 72, 2}},
  {12, false, LineFormat::locations,  {56,      0}, { 8,  0,  56,     70, absent}, {128, 112, 68, 136,    192, absent}, { 8}, {40, 56, 2}},
  {13, false, LineFormat::locations,  {72, absent}, { 8,  0,  56,     70, absent}, {128, 112, 68, 136,    200, absent}, { 8}, {40, 56, 2}},
  {13, true,  LineFormat::locations,  {72, absent}, { 8,  0,  56,     70, absent}, {144, 128, 84, 152,    216, absent}, {24}, {56, 72, 2}},
  {14, false, LineFormat::locations,  {72, absent}, { 8,  0,  56,     74, absent}, {128, 112, 68, 136,    208, absent}, { 8}, {40, 56, 2}},
  {14, true,  LineFormat::locations,  {72, absent}, { 8,  0,  56,     78,     72}, {144, 128, 84, 152,    232,    224}, {24}, {56, 72, 8}},
  {15, false, LineFormat::locations,  {72, absent}, { 8,  0,  56,     74, absent}, {128, 112, 68, 136,    208, absent}, { 8}, {40, 56, 2}},
  {15, true,  LineFormat::locations,  {72, absent}, { 8,  0,  56,     78,     72}, {144, 128, 84, 152,    232,    224}, {24}, {56, 72, 8}},
};
// clang-format on

// For Python 3.`minor`; null if there is no row.
constexpr const Layout* find_layout(unsigned minor, bool free_threaded) {
  for (const Layout& layout : layouts) {
    if (layout.minor == minor && layout.free_threaded == free_threaded) return &layout;
  }
  return nullptr;
}

}  // namespace sonde::python
