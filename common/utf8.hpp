#pragma once

#include <boost/nowide/utf/utf.hpp>
#include <string_view>

namespace sonde {

struct CodePoint {
  char32_t code = 0;
  std::size_t bytes = 0;  // 0 if the text does not start with valid UTF-8
};

inline CodePoint first_code_point(std::string_view text) {
  namespace utf = boost::nowide::utf;
  const auto* next = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
  if (code == utf::illegal || code == utf::incomplete) return {};
  return {code, static_cast<std::size_t>(next - text.begin())};
}

}  // namespace sonde
