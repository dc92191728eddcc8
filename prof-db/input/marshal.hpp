// The part of Python's `marshal` format that profiles use: numbers, strings, tuples and dictionaries.
#pragma once

#include <deque>
#include <string_view>
#include <vector>

#include "common/cursor.hpp"

namespace sonde::prof {

class Marshal {
 public:
  enum class Kind { unfinished, number, text, tuple, dictionary };

  // An object may be part of several others, and never of itself.
  struct Object {
    Kind kind = Kind::unfinished;
    double number = 0;
    std::string_view text;
    std::vector<const Object*> items;  // of a dictionary: key, value, key, ...
  };

  // The texts lie in `file`. Throws Error.
  explicit Marshal(Bytes file);
  Marshal(const Marshal&) = delete;

  const Object& root() const { return objects_.front(); }

 private:
  const Object& read_object(unsigned depth);
  void read_content(char tag, Object& object, unsigned depth);
  double read_big_integer();

  Cursor in_;
  std::deque<Object> objects_;
  std::vector<const Object*> numbered_;
  std::vector<const Object*> interned_;  // Python 2 numbers these strings instead
};

}  // namespace sonde::prof
