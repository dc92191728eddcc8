// Which windows a rank keeps, and the chunks that hold them. common/schema/mpi_windows.hpp has the idea.
//
// Nothing is ever moved: a chunk is free again once no window overlaps its entries. The store reads no clock
// and takes no lock.
#pragma once

#include <array>

#include "hpcrun-like/format/mpi_layout.hpp"

namespace sonde::runtime {
struct Block;
}

namespace sonde::runtime::mpi {

using measurement::MpiChunk;
using measurement::Strata;
using schema::mpi::Span;

class WindowStore {
 public:
  static constexpr std::uint32_t most_chunks = 1536;  // 3.1 MB
  static constexpr std::uint32_t fewest_chunks = 512;

  struct Slot {
    enum class State : std::uint8_t { free, open, closed };

    MpiChunk* chunk = nullptr;
    Block* block = nullptr;
    State state = State::free;
    Span span;  // of its entries, once it is closed
  };

  // It holds from the time that was asked about.
  struct Verdict {
    std::uint64_t until_ns = 0;
    bool is_kept = false;
  };

  // The chunk that `allocate` returns is zeroed, or null.
  void begin(Strata& strata, Slot (*allocate)(), std::uint64_t now_ns);

  // The other calls are for times up to the latest that was given here.
  void advance(std::uint64_t now_ns);

  bool keeps_any_of(Span span) const { return first_window_in(span) < strata_->count; }
  Verdict verdict_at(std::uint64_t time_ns) const;
  bool is_thinned() const { return is_thinned_; }
  std::uint64_t length_of_windows_ns() const;
  Span last_window() const { return windows_[strata_->count - 1]; }

  // An empty chunk, which is the caller's until it closes it. Windows may shrink for it. Null if none can.
  Slot* open(std::uint32_t profile, std::uint64_t previous_serial);
  static void close(Slot& slot, Span span) { slot = {slot.chunk, slot.block, Slot::State::closed, span}; }

  // Goes on with the fewest chunks, and retires the blocks that it will not touch again. No window loses by
  // that, since their chunks stay in the file.
  void cut_down(void (*retire)(Block*));
  bool is_cut_down() const { return is_cut_down_; }

 private:
  using Loads = std::array<std::uint32_t, Strata::most>;  // chunks in each window

  std::uint32_t capacity() const { return is_cut_down_ ? fewest_chunks : most_chunks; }
  std::size_t index_at(std::uint64_t time_ns) const;
  std::size_t first_window_in(Span span) const;
  void set_window(std::size_t index, unsigned bits);
  unsigned bits_for_next_window();
  void join_strata();
  Loads free_unwanted_chunks();
  bool shrink(const Loads& loads);
  void make_room();
  Slot* find_free_slot();

  Strata* strata_ = nullptr;
  Slot (*allocate_)() = nullptr;
  bool is_cut_down_ = false;
  bool is_thinned_ = false;
  bool is_stuck_ = false;  // nothing more can be freed until the next stratum
  std::uint64_t serial_ = 0;
  std::uint32_t slot_count_ = 0;
  std::uint32_t next_slot_ = 0;  // none before it is free
  std::array<Span, Strata::most> windows_{};
  std::array<Slot, most_chunks> slots_{};
};

}  // namespace sonde::runtime::mpi
