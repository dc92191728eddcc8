// The terms of a database, which its reader and its builder share.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

namespace sonde::database {

inline constexpr std::uint32_t no_index = std::numeric_limits<std::uint32_t>::max();

// A position in the tree, in preorder.
enum class ContextId : std::uint32_t { root = 0, none = no_index };
enum class FunctionId : std::uint32_t { none = no_index };
enum class FileId : std::uint32_t { none = no_index };
enum class ModuleId : std::uint32_t { none = no_index };
// A position in profile.db.
enum class ProfileId : std::uint32_t { summary = 0 };

// The first four have the format's numbers.
enum class ContextKind : std::uint8_t { function, loop, line, instruction, entry, root };
enum class Relation : std::uint8_t { lexical, call, inlined_call };
enum class EntryType : std::uint16_t { unknown, main_thread, application_thread };

// How far a value reaches up the tree.
//   point      what was charged to the context itself; hpcprof keeps it on instructions that the tree omits
//   function   that, and all that lies lexically inside: exclusive cost, with loops and without inlined calls
//   lex_aware  the same, but a loop leaves out its inner loops; hpcprof applies that rule in summaries only
//   execution  inclusive cost
enum class Scope : std::uint8_t { point, function, lex_aware, execution };
inline constexpr std::array<std::string_view, 4> scope_names{"point", "function", "lex_aware", "execution"};

enum class Combine : std::uint8_t { sum, min, max };

// hpcviewer knows these by number. `other` is a kind that another writer has made up.
enum class IdKind : std::uint8_t {
  summary,
  node,
  rank,
  thread,
  gpu_device,
  gpu_context,
  gpu_stream,
  core,
  other
};
inline constexpr std::array<std::string_view, 8> id_kind_names{
    "SUMMARY", "NODE", "RANK", "THREAD", "GPUDEVICE", "GPUCONTEXT", "GPUSTREAM", "CORE"};

// One part of a profile's identity, such as RANK 3.
struct Identifier {
  IdKind kind = IdKind::other;
  bool is_physical = false;
  std::uint32_t logical = 0;
  std::uint64_t physical = 0;  // a node's is its host id
};

}  // namespace sonde::database
