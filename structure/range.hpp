// Address ranges. The helpers take any type with `begin` and `end`, in sorted and disjoint sequences.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <vector>

namespace sonde::structure {

struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  bool contains(std::uint64_t address) const { return address >= begin && address < end; }
  bool operator==(const Range&) const = default;
};

// The first element that ends after `address`.
template <class Ranges>
auto first_after(const Ranges& ranges, std::uint64_t address) {
  return std::partition_point(ranges.begin(), ranges.end(),
                              [&](const auto& range) { return range.end <= address; });
}

template <class Ranges>
const typename Ranges::value_type* find_range(const Ranges& ranges, std::uint64_t address) {
  const auto found = first_after(ranges, address);
  return found != ranges.end() && found->begin <= address ? &*found : nullptr;
}

template <class Element>
void sort_by_begin(std::vector<Element>& ranges) {
  std::stable_sort(ranges.begin(), ranges.end(),
                   [](const Element& left, const Element& right) { return left.begin < right.begin; });
}

// Sorts, and takes from each element what an earlier one covers.
template <class Element>
void make_disjoint(std::vector<Element>& ranges) {
  sort_by_begin(ranges);
  std::uint64_t covered = 0;
  for (Element& range : ranges) {
    range.begin = std::max(range.begin, covered);
    if (range.begin < range.end) covered = range.end;
  }
  std::erase_if(ranges, [](const Element& range) { return range.begin >= range.end; });
}

// A number for every address, where a later range covers an earlier one.
class IntervalMap {
 public:
  explicit IntervalMap(std::uint32_t initial) : from_{{0, initial}} {}

  void assign(Range range, std::uint32_t value) {
    if (range.begin >= range.end) return;
    const auto last = from_.insert_or_assign(range.end, at(range.end).value).first;
    from_.erase(from_.lower_bound(range.begin), last);
    from_.emplace_hint(last, range.begin, value);
  }

  struct Interval {
    std::uint32_t value;
    std::uint64_t end;
  };

  Interval at(std::uint64_t address) const {
    const auto next = from_.upper_bound(address);
    return {std::prev(next)->second, next == from_.end() ? UINT64_MAX : next->first};
  }

 private:
  std::map<std::uint64_t, std::uint32_t> from_;
};

}  // namespace sonde::structure
