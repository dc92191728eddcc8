#pragma once

#include <algorithm>

#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::unwind {

// The modules that the host has found most recently.
class ModuleCache {
 public:
  void forget() { found_ = 0; }

  const Module* find(Host& host, Address pc) {
    for (std::uint32_t i = 0; i < std::min(found_, capacity); ++i) {
      if (modules_[i].code.holds(pc)) return &modules_[i];
    }
    Module module;
    if (!host.find_module(pc, module)) return nullptr;
    return &(modules_[found_++ % capacity] = module);
  }

  // Only among those at hand.
  const Module* with_id(std::uint32_t id) const {
    const Module* end = modules_ + std::min(found_, capacity);
    const Module* module =
        std::find_if(modules_, end, [&](const Module& one) { return one.id == id && !one.hidden; });
    return module != end ? module : nullptr;
  }

 private:
  static constexpr std::uint32_t capacity = 64;

  std::uint32_t found_ = 0;
  Module modules_[capacity];
};

}  // namespace sonde::unwind
