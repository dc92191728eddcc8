// The modules, names, metrics and tables that profiles refer to by id.
//
// Ids are the process's, and outlive a fork. A definition waits in memory, and goes into the file when a tree
// first uses it, so each file holds just the ones that it needs. All of this is safe in the handler.
#pragma once

#include <atomic>

#include "hpcrun-like/store/record.hpp"

namespace sonde::runtime {

inline constexpr std::uint32_t no_id = measurement::max_reference;

// Where a module was when it was first met, and how to recognise its file.
struct LoadedImage {
  static constexpr std::size_t hashed_bytes = 2048;  // which hold the headers and the build id

  std::uintptr_t header = 0;
  std::uint64_t hash = 0;
};

struct Definition {
  std::uint64_t key;
  LoadedImage image;                            // of a module
  Definition* next;                             // among the new modules
  std::atomic<std::uint32_t> written_to;        // the number of the last file that got it
  alignas(8) measurement::RecordHeader record;  // with its body following
};

// In the child of a fork: the new file has none yet.
void forget_written_definitions();

// These return no_id when there is no more room.
std::uint32_t find_module_id(std::uint64_t key);
std::uint32_t define_module(std::uint64_t key, const RecordParts& record, LoadedImage image = {});
std::uint32_t define_name(std::string_view text, std::string_view file, std::uint32_t line);
// For names without number, such as generated functions': it leaves room for the other definitions.
std::uint32_t define_name_sparingly(std::string_view text, std::string_view file, std::uint32_t line);
std::uint32_t define_metric(const schema::Metric& metric, std::string_view event, std::uint32_t flags);

std::uint32_t define_table(std::string_view name, std::string_view columns);

// The modules that were defined since the last call, as a list.
Definition* take_new_modules();

void mark_multiplexed(std::uint32_t metric);

// What a tree item with this tag refers to, if the file does not have it yet.
Definition* unwritten_definition(std::uint32_t tag);
Definition* unwritten_table(std::uint32_t id);
void mark_written(Definition& definition);

}  // namespace sonde::runtime
