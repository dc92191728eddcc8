#include "prof-db/merge/frame_tree.hpp"

#include <mutex>

namespace sonde::prof {
namespace {

constexpr std::uint32_t unknown = database::no_index;

}  // namespace

FrameTree::FrameTree() { frames_.add({.parent = unknown}); }

std::vector<std::uint32_t> FrameTree::absorb(std::span<const Module> modules, std::span<const Label> labels,
                                             std::span<const Frame> frames) {
  std::vector<std::uint32_t> module_numbers(modules.size(), unknown);
  std::vector<std::uint32_t> label_numbers(labels.size(), unknown);
  std::vector<std::uint32_t> numbers(frames.size(), unknown);
  numbers[0] = 0;

  // `number_in` gives an item's number in an interner, or `unknown`. The result says whether all were known.
  const auto translate = [&](auto number_in) {
    bool complete = true;
    for (std::size_t index = 1; index < frames.size(); ++index) {
      if (numbers[index] != unknown) continue;
      Frame frame = frames[index];
      const bool is_code = frame.kind == FrameKind::code;
      std::uint32_t& reference = (is_code ? module_numbers : label_numbers)[frame.reference];
      if (reference == unknown)
        reference = is_code ? number_in(modules_, modules[frame.reference])
                            : number_in(labels_, labels[frame.reference]);
      frame.reference = reference;
      frame.parent = numbers[frame.parent];
      if (frame.parent != unknown && reference != unknown) numbers[index] = number_in(frames_, frame);
      complete = complete && numbers[index] != unknown;
    }
    return complete;
  };

  // Ranks run the same code, so most profiles bring little that is new, and threads rarely wait for each
  // other.
  {
    const std::shared_lock lock(mutex_);
    if (translate([](const auto& known, const auto& item) { return known.find(item).value_or(unknown); }))
      return numbers;
  }
  const std::unique_lock lock(mutex_);
  translate([](auto& known, const auto& item) { return known.add(item); });
  return numbers;
}

Frames FrameTree::release() {
  return {std::move(modules_).release(), std::move(labels_).release(), std::move(frames_).release()};
}

}  // namespace sonde::prof
