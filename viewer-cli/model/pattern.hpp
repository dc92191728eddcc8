#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace sonde::viewer {

// An extended regular expression, which ignores case unless it has a capital. Text that is found as it
// stands matches too, so that a name such as `operator()` or `f(int*)` can be pasted.
class Pattern {
 public:
  explicit Pattern(std::string text);  // throws Error if it is malformed

  bool matches(std::string_view text) const;
  // Whether the pattern is the whole of `text`, as it stands.
  bool matches_literally(std::string_view text) const { return text == text_; }
  const std::string& text() const { return text_; }

 private:
  struct Compiled;
  std::string text_;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace sonde::viewer
