#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/format/layout.hpp"

namespace sonde::runtime {

using Texts = std::initializer_list<std::string_view>;

// A record that has not been written anywhere yet. It refers to its parts, so it lasts one expression.
class RecordParts {
 public:
  RecordParts(measurement::RecordTag tag, Texts texts) : tag_(tag), texts_(texts) {}

  template <class Fixed>
  RecordParts(measurement::RecordTag tag, const Fixed& fixed, Texts texts = {})
      : tag_(tag), fixed_(reinterpret_cast<const char*>(&fixed), sizeof fixed), texts_(texts) {}

  std::uint32_t size() const {
    std::size_t size = sizeof(measurement::RecordHeader) + fixed_.size();
    for (const std::string_view text : texts_) size += text.size() + 1;
    return round_up(size, 8);
  }

  // `place` is zeroed memory. Returns where the fixed part went.
  void* write(void* place) const {
    auto* header = static_cast<measurement::RecordHeader*>(place);
    *header = {tag_, size()};
    char* next = reinterpret_cast<char*>(header + 1);
    next = std::copy(fixed_.begin(), fixed_.end(), next);
    for (const std::string_view text : texts_) next = std::copy(text.begin(), text.end(), next) + 1;
    return header + 1;
  }

 private:
  measurement::RecordTag tag_;
  std::string_view fixed_;
  Texts texts_;
};

}  // namespace sonde::runtime
