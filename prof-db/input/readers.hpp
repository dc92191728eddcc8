// The readers of each kind of input. A new kind is one more file here and one more row in readers.cpp.
#pragma once

#include <filesystem>
#include <memory>

#include "common/mapped_file.hpp"
#include "hpcrun-like/format/measurement.hpp"
#include "prof-db/input/input.hpp"

namespace sonde::prof {

enum class Accept { measurements, anything };

// Throws an Error that says what `path` is instead.
std::unique_ptr<Input> open_input(const std::filesystem::path& path, Accept accept);

// Each gives null if `path` is not of its kind.
std::unique_ptr<Input> open_sonde(const std::filesystem::path& path);
std::unique_ptr<Input> open_hpcrun(const std::filesystem::path& path);
std::unique_ptr<Input> open_legacy(const std::filesystem::path& path);
std::unique_ptr<Input> open_python(const std::filesystem::path& path);

// `file` is the process's, beside which its perf map may lie.
Measurement convert_process(measurement::Process process, const std::filesystem::path& file);

}  // namespace sonde::prof
