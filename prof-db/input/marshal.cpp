#include "prof-db/input/marshal.hpp"

#include <cstdint>
#include <cstdlib>
#include <string>

#include "common/error.hpp"

namespace sonde::prof {
namespace {

constexpr unsigned max_depth = 8;  // a profile has four levels
constexpr std::uint8_t numbered_flag = 0x80;

}  // namespace

Marshal::Marshal(Bytes file) : file_(as_text(file)) { read_object(0); }

void Marshal::fail(std::string_view what) const {
  throw Error("it " + std::string(what) + " at byte " + std::to_string(position_));
}

std::string_view Marshal::take(std::size_t size) {
  if (size > file_.size() - position_) fail("is cut short");
  position_ += size;
  return file_.substr(position_ - size, size);
}

template <class T>
T Marshal::take() {
  T value{};
  take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

double Marshal::read_big_integer() {
  constexpr double base = 1 << 15;
  const std::int64_t digits = take<std::int32_t>();
  double value = 0;
  double weight = digits < 0 ? -1 : 1;
  for (std::int64_t digit = 0; digit < std::abs(digits); ++digit, weight *= base) {
    value += weight * take<std::uint16_t>();
  }
  return value;
}

void Marshal::read_content(char tag, Object& object, unsigned depth) {
  const auto read_items = [&](std::size_t count) {
    while (count-- > 0) object.items.push_back(&read_object(depth + 1));
  };
  switch (tag) {
    case 'i': object = {Kind::number, static_cast<double>(take<std::int32_t>())}; return;
    case 'I': object = {Kind::number, static_cast<double>(take<std::int64_t>())}; return;
    case 'l': object = {Kind::number, read_big_integer()}; return;
    case 'g': object = {Kind::number, take<double>()}; return;
    case 'z':
    case 'Z': object = {.kind = Kind::text, .text = take(take<std::uint8_t>())}; return;
    case 't': interned_.push_back(&object); [[fallthrough]];
    case 'a':
    case 'A':
    case 's':
    case 'u': object = {.kind = Kind::text, .text = take(take<std::uint32_t>())}; return;
    case ')':
    case '(':
      read_items(tag == ')' ? take<std::uint8_t>() : take<std::uint32_t>());
      object.kind = Kind::tuple;
      return;
    case '{':
      while (!file_.substr(position_).starts_with('0')) read_items(2);
      take(1);
      object.kind = Kind::dictionary;
      return;
    case 'c': throw Error("it has a code object, as `python -m profile` writes; use `python -m cProfile`");
    default: fail("has an object that no profile has");
  }
}

const Marshal::Object& Marshal::read_object(unsigned depth) {
  if (depth > max_depth) fail("is nested too deeply");
  const auto first = take<std::uint8_t>();
  const auto tag = static_cast<char>(first & ~numbered_flag);
  if (tag == 'r' || tag == 'R') {
    const auto& earlier = tag == 'r' ? numbered_ : interned_;
    const auto index = take<std::uint32_t>();
    if (index >= earlier.size() || earlier[index]->kind == Kind::unfinished) fail("has a bad reference");
    return *earlier[index];
  }
  Object& object = objects_.emplace_back();
  if ((first & numbered_flag) != 0) numbered_.push_back(&object);
  read_content(tag, object, depth);
  return object;
}

}  // namespace sonde::prof
