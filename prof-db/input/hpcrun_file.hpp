#pragma once

#include <filesystem>
#include <string>

#include "common/mapped_file.hpp"
#include "prof-db/input/input.hpp"

namespace sonde::prof {

// One `.hpcrun` file (format 04.00) and its `.hpctrace` (01.01), which may be empty. `directory` is the
// measurement directory. Damage costs only what it hits; an Error means that nothing can be used.
Measurement parse_hpcrun(Bytes profile, Bytes trace, const std::filesystem::path& directory);

Survey survey_hpcrun(Bytes profile);

}  // namespace sonde::prof
