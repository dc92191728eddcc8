#pragma once

#include <span>

#include "hpcrun-like/base/system.hpp"

namespace sonde::runtime {

// A hash map from nonzero words to plain data, for code that must not call malloc. All-zero memory is an
// empty one, and it has no destructor, since threads go on using it while the process exits.
template <class Value>
class WordMap {
 public:
  bool empty() const { return size_ == 0; }

  // The result holds until the map is next changed.
  Value* find(std::uint64_t key) const {
    if (size_ == 0 || key == 0) return nullptr;
    Slot& slot = slot_for(key);
    return slot.key != 0 ? &slot.value : nullptr;
  }

  // A new value is zeroed. Null if there is no memory.
  Value* find_or_add(std::uint64_t key) {
    if (key == 0 || (size_ >= capacity_ / 2 && !grow())) return nullptr;
    Slot& slot = slot_for(key);
    if (slot.key == 0) {
      slot = {key, {}};
      ++size_;
    }
    return &slot.value;
  }

  void erase(std::uint64_t key) {
    if (size_ == 0) return;
    std::size_t hole = &slot_for(key) - slots_;
    if (slots_[hole].key == 0) return;
    // Those that had to pass over the slot move back, so that no search ends at the hole.
    const std::size_t mask = capacity_ - 1;
    for (std::size_t next = (hole + 1) & mask; slots_[next].key != 0; next = (next + 1) & mask) {
      if (((next - home_of(slots_[next].key)) & mask) < ((next - hole) & mask)) continue;
      slots_[hole] = slots_[next];
      hole = next;
    }
    slots_[hole].key = 0;
    --size_;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slot& slot : std::span(slots_, capacity_)) {
      if (slot.key != 0) visit(slot.key, slot.value);
    }
  }

  void clear() {
    unmap_memory(slots_, capacity_ * sizeof(Slot));
    *this = {};
  }

 private:
  struct Slot {
    std::uint64_t key;
    Value value;
  };

  std::size_t home_of(std::uint64_t key) const { return (key * 0x9e3779b97f4a7c15 >> 32) & (capacity_ - 1); }

  // The one that has the key, or the empty one where it belongs.
  Slot& slot_for(std::uint64_t key) const {
    std::size_t place = home_of(key);
    while (slots_[place].key != key && slots_[place].key != 0) place = (place + 1) & (capacity_ - 1);
    return slots_[place];
  }

  [[gnu::noinline]] bool grow() {
    WordMap larger;
    larger.capacity_ = capacity_ == 0 ? 64 : 2 * capacity_;
    larger.size_ = size_;
    larger.slots_ = static_cast<Slot*>(map_memory(larger.capacity_ * sizeof(Slot)));
    if (larger.slots_ == nullptr) return false;
    for (const Slot& slot : std::span(slots_, capacity_)) {
      if (slot.key != 0) larger.slot_for(slot.key) = slot;
    }
    clear();
    *this = larger;
    return true;
  }

  Slot* slots_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t size_ = 0;
};

// One key for several words.
constexpr std::uint64_t combine_words(std::uint64_t key, std::uint64_t word) {
  key = (key ^ word) * 0xd6e8feb86659fd93;
  key = (key ^ key >> 32) * 0x9e3779b97f4a7c15;
  return key ^ key >> 29;
}

}  // namespace sonde::runtime
