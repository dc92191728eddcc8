#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "common/error.hpp"

namespace sonde {

// Numbers distinct items from 0, in the order in which they first come. An Item has `==` and `hash()`.
// It is a flat table because the builder looks up every node of every profile in one, and because it takes a
// third of the memory of a node-based map.
template <class Item>
class Interner {
 public:
  Interner() : Interner(0) {}
  explicit Interner(std::size_t expected) : slots_(std::bit_ceil(2 * expected + 16), vacant) {}

  std::optional<std::uint32_t> find(const Item& item) const {
    const std::uint32_t number = slots_[slot_of(item)];
    return number == vacant ? std::nullopt : std::optional(number);
  }

  std::uint32_t add(const Item& item) {
    const std::size_t slot = slot_of(item);
    if (slots_[slot] != vacant) return slots_[slot];
    if (items_.size() == vacant / 2) throw Error("the job has more than two billion call paths");
    slots_[slot] = static_cast<std::uint32_t>(items_.size());
    items_.push_back(item);
    if (items_.size() * 2 > slots_.size()) grow();
    return static_cast<std::uint32_t>(items_.size() - 1);
  }

  // A look-up in a large table misses the cache twice. These fetch its slot, and later the item that is
  // there.
  void prefetch_slot(const Item& item) const {
    __builtin_prefetch(&slots_[item.hash() & (slots_.size() - 1)]);
  }
  void prefetch_item(const Item& item) const {
    const std::uint32_t number = slots_[item.hash() & (slots_.size() - 1)];
    if (number != vacant) __builtin_prefetch(&items_[number]);
  }

  std::size_t size() const { return items_.size(); }
  const Item& operator[](std::size_t number) const { return items_[number]; }
  const std::vector<Item>& items() const { return items_; }
  std::vector<Item> release() && {
    slots_ = std::vector<std::uint32_t>();
    return std::move(items_);
  }

 private:
  static constexpr std::uint32_t vacant = 0xffffffff;

  std::size_t slot_of(const Item& item) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = item.hash() & mask;
    while (slots_[slot] != vacant && !(items_[slots_[slot]] == item)) slot = (slot + 1) & mask;
    return slot;
  }

  void grow() {
    slots_.assign(slots_.size() * 2, vacant);
    for (std::uint32_t number = 0; number < items_.size(); ++number) slots_[slot_of(items_[number])] = number;
  }

  std::vector<Item> items_;
  std::vector<std::uint32_t> slots_;
};

}  // namespace sonde
