#include "viewer-cli/model/pattern.hpp"

#include <regex.h>

#include <array>

#include "common/error.hpp"
#include "common/text.hpp"

namespace sonde::viewer {

// POSIX's matcher, since std::regex overflows the stack on names as long as C++ makes them.
struct Pattern::Compiled {
  explicit Compiled(const std::string& text)
      : is_lower_case_word(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_:") == text.npos) {
    const int flags = REG_EXTENDED | REG_NOSUB | (text == lower_case(text) ? REG_ICASE : 0);
    if (const int failure = regcomp(&expression, text.c_str(), flags); failure != 0) {
      std::array<char, 200> cause{};
      regerror(failure, &expression, cause.data(), cause.size());
      throw Error("bad regular expression '" + text + "': " + cause.data());
    }
  }
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() { regfree(&expression); }

  bool is_lower_case_word;
  regex_t expression{};
};

Pattern::Pattern(std::string text) : text_(std::move(text)) {
  if (text_.empty()) throw Error("the regular expression is empty");
  compiled_ = std::make_shared<Compiled>(text_);
}

bool Pattern::matches(std::string_view text) const {
  if (text.empty()) return false;
  // Most patterns are plain words, which need no matcher.
  if (compiled_->is_lower_case_word) return lower_case(text).find(text_) != std::string::npos;
  return text.find(text_) != text.npos ||
         regexec(&compiled_->expression, std::string(text).c_str(), 0, nullptr, 0) == 0;
}

}  // namespace sonde::viewer
