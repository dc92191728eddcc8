// Frames that stand for no code. A measurement holds their codes, and a database their names.
#pragma once

#include <cstdint>
#include <string_view>

namespace sonde::schema {

// Eight letters, first in the highest byte. Codes that hpcrun has too mean the same here.
constexpr std::uint64_t placeholder_code(const char (&letters)[9]) {
  std::uint64_t code = 0;
  for (int i = 0; i < 8; ++i) code = code << 8 | static_cast<unsigned char>(letters[i]);
  return code;
}

enum class Placeholder : std::uint64_t {
  none = 0,
  deep_stack = placeholder_code("DeepStck"),
  unsampled = placeholder_code("Unsample"),            // time that no sample stands for
  start_up = placeholder_code("Start-up"),             // CPU time before Sonde's start
  kernel = placeholder_code("InKernel"),               // somewhere below this call
  merged = placeholder_code("  Merged"),               // cold call paths, past the bound on their number
  unmeasured_children = placeholder_code("Children"),  // which only the builder adds
  gpu_kernel = placeholder_code("GPUKernl"),
  gpu_sync = placeholder_code("GPU Sync"),
  gpu_copy = placeholder_code("GPUCp?2?"),
  gpu_copy_in = placeholder_code("GPUCpH2D"),
  gpu_copy_out = placeholder_code("GPUCpD2H"),
  gpu_allocation = placeholder_code("GPUAlloc"),
  gpu_release = placeholder_code("GPUDelte"),
  gpu_fill = placeholder_code("GPUMemst"),
};

struct PlaceholderName {
  Placeholder placeholder;
  std::string_view name;
};

inline constexpr PlaceholderName placeholder_names[] = {
    {Placeholder::deep_stack, "<outer frames omitted>"},
    {Placeholder::unsampled, "<not sampled>"},
    {Placeholder::start_up, "<loader and constructors>"},
    {Placeholder::kernel, "<in the kernel>"},
    {Placeholder::merged, "<merged call paths>"},
    {Placeholder::gpu_kernel, "<gpu kernel>"},
    {Placeholder::gpu_sync, "<gpu sync>"},
    {Placeholder::gpu_copy, "<gpu copy>"},
    {Placeholder::gpu_copy_in, "<gpu copyin>"},
    {Placeholder::gpu_copy_out, "<gpu copyout>"},
    {Placeholder::gpu_allocation, "<gpu alloc>"},
    {Placeholder::gpu_release, "<gpu delete>"},
    {Placeholder::gpu_fill, "<gpu memset>"},
    {Placeholder::unmeasured_children, "<unmeasured child processes>"},
};

// Empty for a code that is none of Sonde's.
constexpr std::string_view name_of(Placeholder placeholder) {
  for (const PlaceholderName& known : placeholder_names) {
    if (known.placeholder == placeholder) return known.name;
  }
  return {};
}

constexpr Placeholder placeholder_named(std::string_view name) {
  if (!name.starts_with('<')) return Placeholder::none;
  for (const PlaceholderName& known : placeholder_names) {
    if (known.name == name) return known.placeholder;
  }
  return Placeholder::none;
}

constexpr bool is_gpu_operation(Placeholder placeholder) { return name_of(placeholder).starts_with("<gpu "); }

}  // namespace sonde::schema
