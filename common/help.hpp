// What every command can say about itself, from its table: help, version, manual page and completions.
#pragma once

#include <optional>

#include "common/options.hpp"

namespace sonde {

// The options that ask for these.
std::span<const Option> questions();

// Nothing if the option is none of those.
std::optional<std::string> answer_to(const GivenOption& given, const Syntax& syntax);

std::string help_text(const Syntax& syntax);

// The options' names that the help shows.
std::vector<std::string> listed_names(const Syntax& syntax);

}  // namespace sonde
