#pragma once

#include <string_view>

#include "structure/arch/aarch64_words.hpp"
#include "structure/arch/semantics.hpp"

namespace sonde::structure::aarch64 {

// `text` is that of `word`.
Semantics semantics_of(std::string_view text, Word word);

}  // namespace sonde::structure::aarch64
