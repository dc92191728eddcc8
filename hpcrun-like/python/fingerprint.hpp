// Telling whether a thread is in the same Python frames as before, at a small part of the cost of naming
// them.
//
// This follows the interpreter's pointers unchecked. That is safe only in a function that the thread has
// called, where no frame is half pushed, and only on the main thread, whose frames no other thread frees when
// the interpreter ends.
#pragma once

#include "hpcrun-like/base/word_map.hpp"
#include "hpcrun-like/python/layout.hpp"
#include "hpcrun-like/python/tied_regions.hpp"

namespace sonde::python {

// 0 if the frames are too many to be worth it, or do not alone decide the path.
inline std::uint64_t fingerprint_of(const Layout& layout, unwind::Address thread_state) {
  using unwind::Address;
  constexpr unsigned most_frames = 256;
  constexpr Address reference_tags = 3;
  const auto word_at = [](Address address) {
    Address word = 0;
    __builtin_memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
    return word;
  };
  if (has_tied_regions()) return 0;
  if (thread_state == 0) return 1;
  Address frame = word_at(thread_state + layout.thread.frame);
  if (frame != 0 && layout.thread.via != absent) frame = word_at(frame + layout.thread.via);
  std::uint64_t hash = 1;
  for (unsigned depth = 0; frame != 0; frame = word_at(frame + layout.frame.previous)) {
    if (++depth > most_frames) return 0;
    if (layout.has_shims() &&
        *reinterpret_cast<const std::uint8_t*>(frame + layout.frame.entry) >= first_shim_owner)
      continue;
    const Address code = word_at(frame + layout.frame.code) & ~reference_tags;
    if (code == 0) return 0;
    // New code may lie where other code did.
    const std::uint64_t identity = code + 3 * word_at(code + layout.code.file) +
                                   5 * word_at(code + layout.code.name) +
                                   7 * word_at(code + layout.code.lines);
    hash = runtime::combine_words(hash + word_at(frame + layout.frame.position), identity << 1);
  }
  return hash | 1;
}

}  // namespace sonde::python
