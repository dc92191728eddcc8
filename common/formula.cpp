#include "common/formula.hpp"

#include <cctype>
#include <charconv>

#include "common/error.hpp"

namespace sonde {
namespace {

constexpr int deepest_nesting = 100;

bool in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == ':' ||
         letter == '.';
}

// Recursive descent, one function for each level of precedence.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  std::vector<FormulaTerm> parse() && {
    sum();
    if (peek() != '\0' || !rest_.empty()) fail("expected an operator");
    return std::move(terms_);
  }

 private:
  using Kind = FormulaTerm::Kind;

  [[noreturn]] void fail(const std::string& cause) const {
    throw Error("bad formula '" + std::string(text_) + "': " + cause + " at " +
                (rest_.empty() ? "the end" : "'" + std::string(rest_) + "'"));
  }

  char peek() {
    while (rest_.starts_with(' ') || rest_.starts_with('\t')) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool accept(char letter) {
    if (peek() != letter) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string take(std::size_t length) {
    std::string taken(rest_.substr(0, length));
    rest_.remove_prefix(length);
    return taken;
  }

  void close() {
    if (!accept(')')) fail("expected ')'");
  }

  void emit(char sign, unsigned operands) { terms_.push_back({Kind::operation, {sign}, operands}); }

  void sum() {
    product();
    for (char sign = peek(); accept('+') || accept('-'); sign = peek()) {
      product();
      emit(sign, 2);
    }
  }

  void product() {
    power();
    for (char sign = peek(); accept('*') || accept('/'); sign = peek()) {
      power();
      emit(sign, 2);
    }
  }

  void power() {
    if (++nesting_ > deepest_nesting) fail("it is nested too deeply");
    if (accept('-')) {
      power();
      emit('-', 1);
    } else {
      operand();
      if (accept('^')) {
        power();
        emit('^', 2);
      }
    }
    --nesting_;
  }

  void operand() {
    if (accept('(')) {
      sum();
      close();
    } else if (std::isdigit(static_cast<unsigned char>(peek())) != 0 || peek() == '.') {
      double number = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
      if (error != std::errc()) fail("expected a number");
      terms_.push_back({Kind::number, take(end - rest_.begin())});
    } else if (const std::string word = name(); accept('(')) {
      unsigned operands = 1;
      for (sum(); accept(','); ++operands) sum();
      close();
      terms_.push_back({Kind::operation, word, operands});
    } else {
      terms_.push_back({Kind::metric, word});
    }
  }

  std::string name() {
    const char open = peek();
    if (open == '[' || open == '"' || open == '\'') {
      const std::size_t end = rest_.find(open == '[' ? ']' : open, 1);
      if (end == rest_.npos) fail("the name is not closed");
      return take(end + 1).substr(1, end - 1);
    }
    std::size_t end = open == '$' || open == '#' ? 1 : 0;
    while (end < rest_.size() && in_name(rest_[end])) ++end;
    if (end == 0) fail("expected a metric or a number");
    return take(end);
  }

  std::string_view text_;
  std::string_view rest_;
  std::vector<FormulaTerm> terms_;
  int nesting_ = 0;
};

}  // namespace

std::vector<FormulaTerm> parse_postfix(std::string_view formula) { return Parser(formula).parse(); }

}  // namespace sonde
