// The metrics and tables of -e KOKKOS. docs/sources.md describes them.
#pragma once

#include <cstdint>
#include <string_view>

namespace sonde::runtime::kokkos {

struct Buffer {
  std::string_view space;
  std::string_view label;
};

void define_records();
// Times count from here.
void begin_records();

// `helper_frames` of Kokkos's own lie between the program and the callback.
void begin_region(std::string_view name, unsigned helper_frames);
void end_region();
void begin_kernel(std::string_view label, std::string_view kind, unsigned helper_frames);
void end_kernel();
void begin_copy(Buffer from, Buffer to, std::uint64_t bytes);
void end_copy();

void allocate(Buffer buffer, const void* address, std::uint64_t bytes);
void deallocate(Buffer buffer, const void* address, std::uint64_t bytes);

}  // namespace sonde::runtime::kokkos
