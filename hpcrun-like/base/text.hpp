#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace sonde::runtime {

struct Hex {
  std::uint64_t value;
  unsigned digits = 1;  // at least
};

// A string of bounded length that never allocates. What does not fit is left out.
template <std::size_t Capacity>
class Text {
 public:
  template <class... Parts>
  Text& assign(const Parts&... parts) {
    letters_[size_ = 0] = 0;
    return append(parts...);
  }

  template <class... Parts>
  Text& append(const Parts&... parts) {
    (add(parts), ...);
    return *this;
  }

  const char* c_str() const { return letters_; }
  std::string_view view() const { return {letters_, size_}; }

 private:
  [[gnu::noinline]] void add(std::string_view part) {
    const std::size_t count = std::min(part.size(), Capacity - 1 - size_);
    std::copy_n(part.begin(), count, letters_ + size_);
    letters_[size_ += count] = 0;
  }

  void add_number(std::uint64_t value, unsigned base, unsigned least_digits) {
    char digits[20];
    unsigned count = 0;
    for (; value != 0 || count < least_digits; value /= base) {
      digits[sizeof digits - ++count] = "0123456789abcdef"[value % base];
    }
    add(std::string_view(digits + sizeof digits - count, count));
  }

  void add(std::uint64_t value) { add_number(value, 10, 1); }
  void add(Hex number) { add_number(number.value, 16, number.digits); }

  std::size_t size_ = 0;
  char letters_[Capacity] = {};
};

using PathText = Text<4096>;

// Takes from the front of `text` up to the first `separator`, which is dropped.
inline std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field(text.begin(), std::ranges::find(text, separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

// The number at the front of `text`, after any blanks; 0 if there is none.
inline std::uint64_t to_number(std::string_view text, unsigned base = 10) {
  while (text.starts_with(' ') || text.starts_with('\t')) text.remove_prefix(1);
  std::uint64_t value = 0;
  for (const char letter : text) {
    const unsigned digit = letter >= 'a' ? letter - 'a' + 10 : letter <= '9' ? letter - '0' : base;
    if (digit >= base) break;
    value = value * base + digit;
  }
  return value;
}

inline std::string_view base_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

inline std::uint64_t hash_text(std::string_view text, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return (hash ^ hash >> 29) * 0x9e3779b97f4a7c15;
}

}  // namespace sonde::runtime
