// The replay of one window, and where it says that each rank's time went. It reads no file. Durations are in
// ns, and scaled up to the time that the window stands for.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "prof-db/replay/waits.hpp"
#include "prof-db/replay/windows.hpp"

namespace sonde::prof::replay {

// Some time outside MPI, and how much of it lay on the critical path. In `ns`, lanes count by their shares.
struct Work {
  double ns = 0;
  double on_path_ns = 0;

  Work& operator+=(const Work& other) { return *this = {ns + other.ns, on_path_ns + other.on_path_ns}; }
};

// The code between two call paths of MPI. One that the window lacks is 0.
struct Gap {
  std::uint32_t after = 0;
  std::uint32_t before = 0;

  auto operator<=>(const Gap&) const = default;
};

struct RankAccount {
  struct InCall {
    std::uint32_t thread = 0, node = 0;
    Part part = Part::transfer;
    std::uint32_t awaited = nobody;  // a slice
    double ns = 0, on_path_ns = 0;
  };
  // Either the exact time in a gap, with no node, or the samples that fell on one node there.
  struct InGap {
    std::uint32_t thread = 0, node = nobody;
    Gap gap;
    Work work;
  };
  // The times of these two are on the ranks' own clocks.
  struct OnPath {
    std::uint32_t thread = 0;
    Span span;
  };
  struct Received {
    std::uint32_t thread = 0, sender = 0, sender_thread = 0;  // the sender is a slice
    std::uint64_t sent_ns = 0, received_ns = 0;
  };

  std::vector<InCall> calls;
  std::vector<InGap> gaps;
  std::vector<OnPath> path;
  std::vector<Received> messages;

  static auto fields(auto& self) { return std::tie(self.calls, self.gaps, self.path, self.messages); }
};

// Over all ranks, for one window or for several.
struct Totals {
  struct InGap {
    Gap gap;  // by shared nodes
    Work exact, sampled;
  };

  double share = 0;        // of the run, that they stand for
  double elapsed_ns = 0;   // without the time in which measurement was off
  double replayed_ns = 0;  // the same, not scaled
  double unmatched_on_path_ns = 0;
  std::vector<InGap> gaps;  // in order

  static auto fields(auto& self) {
    return std::tie(self.share, self.elapsed_ns, self.replayed_ns, self.unmatched_on_path_ns, self.gaps);
  }
  void add(const Totals& other);
};

struct WindowAccount {
  std::vector<RankAccount> ranks;  // empty ones if the clocks differ by too much for the window to be of use
  Totals totals;
};

struct ReplayOptions {
  bool is_whole_world = true;
  std::size_t most_drawn = 0;  // of the path's legs, and of messages
  unsigned threads = 1;        // for the steps that take each rank by itself
};

// The slices are in the order of their ranks.
WindowAccount replay_window(std::vector<Slice> slices, const Window& window, const ReplayOptions& options);

}  // namespace sonde::prof::replay
