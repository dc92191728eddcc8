#include "common/options.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "common/error.hpp"
#include "common/help.hpp"
#include "common/text.hpp"

namespace sonde {
namespace {

using Words = std::span<const std::string>;

bool has_word(std::string_view words, char separator, std::string_view word) {
  for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = words.find(separator, start);
    if (words.substr(start, end - start) == word) return true;
  }
  return false;
}

// Takes the words apart. An abbreviation is not allowed, since it would break when an option is added.
class Splitter {
 public:
  Splitter(const Syntax& syntax, Words words) : syntax_(syntax), rest_(words) {}

  CommandLine split_all() && {
    while (!rest_.empty()) {
      const bool is_option = rest_.front().starts_with('-') && rest_.front() != "-";
      if (!is_option && syntax_.ends_at_operand) break;
      const std::string& word = next();
      if (word == "--") break;
      is_option ? read_option(word) : line_.operands.push_back(word);
    }
    line_.operands.insert(line_.operands.end(), rest_.begin(), rest_.end());
    return std::move(line_);
  }

 private:
  const std::string& next() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  const Option* find(std::string_view name) const {
    for (const std::span<const Option> table : {std::span(syntax_.options), questions()}) {
      for (const Option& option : table) {
        if (has_word(option.names, ' ', name)) return &option;
      }
    }
    return nullptr;
  }

  void read_option(const std::string& word) {
    const std::size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
    const std::string name = word.substr(0, equals);
    if (const Option* option = find(name)) {
      if (equals == std::string::npos) return add(*option, name, value_after(*option, name));
      if (option->value.empty()) throw Error(name + " takes no value");
      return add(*option, name, word.substr(equals + 1));
    }
    // `-output` is a slip, and not `-o utput`.
    if (word.starts_with("--") || find("-" + word.substr(0, word.find('='))) != nullptr) refuse(name);
    read_letters(word);
  }

  // As in `-qj4`.
  void read_letters(const std::string& word) {
    for (std::size_t at = 1; at < word.size(); ++at) {
      const std::string name{'-', word[at]};
      const Option* option = find(name);
      if (option == nullptr) refuse(word);
      if (!option->value.empty() && at + 1 < word.size()) return add(*option, name, word.substr(at + 1));
      add(*option, name, value_after(*option, name));
    }
  }

  std::string value_after(const Option& option, const std::string& name) {
    if (option.value.empty()) return "";
    if (option.value.starts_with('[')) return !rest_.empty() && parse_unsigned(rest_.front()) ? next() : "";
    if (rest_.empty() || find(rest_.front()) != nullptr)
      throw Error(name + " needs a value: " + std::string(option.value));
    return next();
  }

  void add(const Option& option, const std::string& name, const std::string& value) {
    if (option.value.find('|') != std::string_view::npos && !has_word(option.value, '|', value))
      throw Error(name + " takes " + std::string(option.value) + ", not '" + value + "'");
    line_.options.push_back({&option, name, value});
  }

  [[noreturn]] void refuse(const std::string& name) const {
    const auto guess = nearest(name, listed_names(syntax_));
    throw Error("unknown option '" + name + "'; " +
                (guess ? "did you mean '" + *guess + "'?" : "--help lists the options"));
  }

  const Syntax& syntax_;
  Words rest_;
  CommandLine line_;
};

}  // namespace

Option::Take set_to(bool& target, bool value) {
  return [&target, value](Option::Value) { target = value; };
}

Option::Take store_in(std::string& target) {
  return [&target](Option::Value value) { target = value; };
}

Option::Take add_to(std::vector<std::string>& target) {
  return [&target](Option::Value value) { target.push_back(value); };
}

Option idle_option(std::string_view names, std::string_view value, const char* why) {
  return {.names = names, .value = value, .why_idle = [why](Option::Value) { return why; }};
}

CommandLine read_command_line(const Syntax& syntax, Words words) {
  CommandLine line = Splitter(syntax, words).split_all();
  for (const GivenOption& given : line.options) {
    if (auto answer = answer_to(given, syntax)) return {.is_question = true, .answer = std::move(*answer)};
  }
  for (const GivenOption& given : line.options) {
    if (given.option->take) given.option->take(given.value);
  }
  return line;
}

std::vector<std::string> check_effects(const CommandLine& line, bool is_stand_in) {
  std::vector<std::string> notes;
  for (const GivenOption& given : line.options) {
    const std::string why = given.option->why_idle ? given.option->why_idle(given.value) : "";
    if (why.empty()) continue;
    notes.push_back(given.name + " has no effect: " + why);
    if (!is_stand_in) throw Error(notes.back() + "; leave it out");
  }
  return notes;
}

void pass_on(const GivenOption& given, std::vector<std::string>& words) {
  words.push_back(given.name);
  if (given.option->value.empty()) return;
  if (given.name.starts_with("--")) {
    words.back() += "=" + given.value;
  } else {
    words.push_back(given.value);
  }
}

unsigned parse_thread_count(const std::string& text) {
  constexpr std::uint64_t most_threads = 4096;
  const std::uint64_t count = parse_unsigned(text).value_or(0);
  if (count == 0 || count > most_threads)
    throw Error("-j needs a number of threads from 1 to 4096, not '" + text + "'");
  return count;
}

}  // namespace sonde
