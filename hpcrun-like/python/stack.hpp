// A thread's Python frames, as names and lines.
#pragma once

#include <string_view>

#include "hpcrun-like/python/layout.hpp"
#include "hpcrun-like/python/snapshot.hpp"
#include "hpcrun-like/unwind/path.hpp"

namespace sonde::python {

// One call of the evaluation loop runs one or more frames. The outermost of them is its entry.
struct Frame {
  Address address;
  Address code;
  Address position;
  Address shim;  // of an entry: an address in that call's native frame, if this version has one
  std::uint32_t copy;
  bool is_entry;
  bool is_shown;
  std::uint32_t name;
  std::uint32_t line;
};

// The file of the module `sonde`, whose frames are not shown.
void hide_file(std::string_view file);

// All-zero memory is valid.
class Stack {
 public:
  // Innermost first. What could not be read is a frame with a name that says so.
  std::span<const Frame> read(const Layout& layout, int thread_id, Address thread_state, bool fold_recursion);

  // After `read`: whether the thread's interpreter is collecting garbage. With an `offset` of 0, the flag is
  // searched for.
  bool is_collecting(Address thread_state, Address offset);

  bool is_too_deep() const { return is_too_deep_; }

 private:
  static constexpr std::uint32_t max_frames = 2 * unwind::Path::max_frames;
  static constexpr std::size_t max_letters = 1000;
  using TextBuffer = char[4 * max_letters];

  struct KnownPlace {
    std::uint64_t key;
    std::uint32_t name;
    std::uint32_t line;
  };

  void follow_frames(Address frame, bool fold_recursion);
  void expect_descriptions(std::span<const Frame> frames);
  bool describe(Frame& frame);
  Offset find_collecting_flag(Address interpreter);
  bool is_code(Address object);
  bool read_text(Address object, TextBuffer& buffer, std::string_view& text);
  std::int64_t offset_of(const Frame& frame);
  const KnownPlace& place_of(const Frame& frame, std::string_view name, std::int32_t first_line);

  const Layout* layout_;
  Address code_type_;
  Offset collecting_offset_;  // 0 until it has been searched for
  Address file_object_;       // whose text is in `file_`
  std::string_view file_;
  std::uint64_t file_hash_;
  std::uint32_t size_;
  bool is_too_deep_;
  TextBuffer name_buffer_;
  TextBuffer file_buffer_;
  KnownPlace known_places_[512];
  Frame frames_[max_frames + 1];
  Snapshot memory_;
};

}  // namespace sonde::python
