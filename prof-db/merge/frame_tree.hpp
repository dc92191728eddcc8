#pragma once

#include <cstdint>
#include <shared_mutex>
#include <span>
#include <tuple>
#include <vector>

#include "common/interner.hpp"
#include "prof-db/input/input.hpp"

namespace sonde::prof {

// Call paths by address, before any structure is known. Frame 0 is the root, and a parent precedes its
// children.
struct Frames {
  std::vector<Module> modules;
  std::vector<Label> labels;
  std::vector<Frame> frames;

  static auto fields(auto& self) { return std::tie(self.modules, self.labels, self.frames); }
};

// The union of many profiles' frames. Their numbers depend on the order of arrival, so they never reach a
// file.
class FrameTree {
 public:
  FrameTree();

  // Adds what is new, and gives each frame's number here. Several threads may call this at once.
  std::vector<std::uint32_t> absorb(std::span<const Module> modules, std::span<const Label> labels,
                                    std::span<const Frame> frames);
  std::vector<std::uint32_t> absorb(const Frames& other) {
    return absorb(other.modules, other.labels, other.frames);
  }

  Frames copy() const { return {modules_.items(), labels_.items(), frames_.items()}; }
  Frames release();

 private:
  std::shared_mutex mutex_;
  Interner<Module> modules_;
  Interner<Label> labels_;
  Interner<Frame> frames_;
};

}  // namespace sonde::prof
