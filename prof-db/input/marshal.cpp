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

Marshal::Marshal(Bytes file) : in_(file, "it", 0, " is cut short") {
  try {
    read_object(0);
  } catch (const Error& error) {
    throw Error(error.what() + (" at byte " + std::to_string(in_.address())));
  }
}

double Marshal::read_big_integer() {
  constexpr double base = 1 << 15;
  const std::int64_t digits = in_.read<std::int32_t>();
  double value = 0;
  double weight = digits < 0 ? -1 : 1;
  for (std::int64_t digit = 0; digit < std::abs(digits); ++digit, weight *= base) {
    value += weight * in_.read<std::uint16_t>();
  }
  return value;
}

void Marshal::read_content(char tag, Object& object, unsigned depth) {
  const auto read_items = [&](std::size_t count) {
    while (count-- > 0) object.items.push_back(&read_object(depth + 1));
  };
  switch (tag) {
    case 'T': object = {Kind::number, 1}; return;
    case 'i': object = {Kind::number, static_cast<double>(in_.read<std::int32_t>())}; return;
    case 'I': object = {Kind::number, static_cast<double>(in_.read<std::int64_t>())}; return;
    case 'l': object = {Kind::number, read_big_integer()}; return;
    case 'g': object = {Kind::number, in_.read<double>()}; return;
    case 'z':
    case 'Z': object = {.kind = Kind::text, .text = as_text(in_.take(in_.read<std::uint8_t>()))}; return;
    case 't': interned_.push_back(&object); [[fallthrough]];
    case 'a':
    case 'A':
    case 's':
    case 'u': object = {.kind = Kind::text, .text = as_text(in_.take(in_.read<std::uint32_t>()))}; return;
    case ')':
    case '(':
      read_items(tag == ')' ? in_.read<std::uint8_t>() : in_.read<std::uint32_t>());
      object.kind = Kind::tuple;
      return;
    case '{':
      while (Cursor(in_).byte() != '0') read_items(2);
      in_.byte();
      object.kind = Kind::dictionary;
      return;
    case 'c': throw Error("use `python -m cProfile`, since `python -m profile` writes a code object, as");
    default: throw Error("it has an object that no profile has");
  }
}

const Marshal::Object& Marshal::read_object(unsigned depth) {
  if (depth > max_depth) throw Error("it is nested too deeply");
  const auto first = in_.read<std::uint8_t>();
  const auto tag = static_cast<char>(first & ~numbered_flag);
  if (tag == 'r' || tag == 'R') {
    const auto& earlier = tag == 'r' ? numbered_ : interned_;
    const auto index = in_.read<std::uint32_t>();
    if (index >= earlier.size() || earlier[index]->kind == Kind::unfinished)
      throw Error("it has a bad reference");
    return *earlier[index];
  }
  Object& object = objects_.emplace_back();
  if ((first & numbered_flag) != 0) numbered_.push_back(&object);
  read_content(tag, object, depth);
  return object;
}

}  // namespace sonde::prof
