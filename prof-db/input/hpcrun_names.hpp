// The modules of an hpcrun measurement that are tables of names and not binaries.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "common/mapped_file.hpp"
#include "structure/structure.hpp"

namespace sonde::prof {

// For a file in `kernel_symbols/` or `logical/`, the structure at the sorted `addresses`; for any other,
// nothing. Throws Error.
std::optional<structure::ModuleStructure> read_hpcrun_names(const std::filesystem::path& file,
                                                            std::span<const std::uint64_t> addresses);

// The text of /proc/kallsyms, plain or compressed by xz.
structure::ModuleStructure parse_kernel_symbols(Bytes file, std::span<const std::uint64_t> addresses);
// The functions of interpreted code. An address is a function's id in the high half, and a line in the low.
structure::ModuleStructure parse_logical_names(Bytes file, std::span<const std::uint64_t> addresses);

}  // namespace sonde::prof
