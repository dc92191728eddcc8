// Who held the memory when the most was in use.
//
// Copying every holder's bytes at each new peak would take too long while memory grows. So the holders that
// have changed since the last peak are kept in a list, and only those are copied. The figures lie in the
// measurement file, and are right at every instant.
#pragma once

#include <cstdint>
#include <utility>

#include "hpcrun-like/base/system.hpp"

namespace sonde::runtime {

struct Holder {
  std::uint64_t* live = nullptr;
  std::uint64_t* at_peak = nullptr;
  Holder* next_changed = nullptr;
  bool has_changed = false;
};

class Ledger {
 public:
  std::uint64_t live() const { return live_; }

  void add(Holder& holder, std::uint64_t bytes) {
    change(holder, bytes);
    if (live_ <= peak_) return;
    peak_ = live_;
    for (Holder* next = std::exchange(changed_, nullptr); next != nullptr; next = next->next_changed) {
      *next->at_peak = *next->live;
      next->has_changed = false;
    }
  }

  void remove(Holder& holder, std::uint64_t bytes) { change(holder, 0 - bytes); }

 private:
  void change(Holder& holder, std::uint64_t difference) {
    *holder.live += difference;
    live_ += difference;
    if (!std::exchange(holder.has_changed, true)) holder.next_changed = std::exchange(changed_, &holder);
  }

  std::uint64_t live_ = 0;
  std::uint64_t peak_ = 0;
  Holder* changed_ = nullptr;
};

// Zeroed objects that never move and are never freed.
template <class T>
class Pool {
 public:
  // Null if there is no memory.
  T* take() {
    constexpr std::size_t batch = 1024;
    if (left_ == 0 && (next_ = static_cast<T*>(map_memory(batch * sizeof(T)))) != nullptr) left_ = batch;
    if (left_ == 0) return nullptr;
    --left_;
    return next_++;
  }

 private:
  T* next_ = nullptr;
  std::size_t left_ = 0;
};

}  // namespace sonde::runtime
