#pragma once

#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::unwind {

// The words of the stack on which a walk depended. While they are the same, a walk from the same place finds
// the same path. Comparing them is several times faster than walking, since no load waits for another.
class Witness {
 public:
  void begin(Address sp) {
    sp_ = sp;
    size_ = 0;
    needs_frame_pointer_ = false;
  }

  // False if there is no room.
  bool add(Address place, Address word) {
    if (size_ == capacity || place - sp_ > UINT32_MAX) return false;
    offsets_[size_] = static_cast<std::uint32_t>(place - sp_);
    words_[size_++] = word;
    return true;
  }

  void add_frame_pointer(Address bp) {
    needs_frame_pointer_ = true;
    bp_ = bp;
  }

  bool holds(Address sp, Address bp) const {
    if (sp != sp_ || (needs_frame_pointer_ && bp != bp_)) return false;
    for (std::uint32_t index = 0; index < size_; ++index) {
      if (*reinterpret_cast<const Address*>(sp + offsets_[index]) != words_[index]) return false;
    }
    return true;
  }

 private:
  static constexpr std::uint32_t capacity = 80;

  Address sp_;
  Address bp_;
  bool needs_frame_pointer_;
  std::uint32_t size_;
  std::uint32_t offsets_[capacity];
  Address words_[capacity];
};

}  // namespace sonde::unwind
