#pragma once

#include <cstddef>

namespace sonde::runtime {

// Zeroed memory that is never given back, aligned for any plain data; null if there is none.
// It takes no lock.
void* keep_memory(std::size_t size);

}  // namespace sonde::runtime
