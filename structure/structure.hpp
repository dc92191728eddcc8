// The structure of one binary: which function, inlined calls, loops and line each address belongs to.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "structure/machine_code.hpp"

namespace sonde::structure {

enum class FileId : std::uint32_t {};
enum class ScopeId : std::uint32_t { none = std::numeric_limits<std::uint32_t>::max() };

enum class ScopeKind : std::uint8_t { function, inlined_call, loop };

struct SourceLine {
  FileId file{};
  std::uint32_t line = 0;  // 0 if unknown

  bool operator==(const SourceLine&) const = default;
};

struct Scope {
  ScopeKind kind = ScopeKind::function;
  ScopeId parent = ScopeId::none;  // none exactly for functions
  std::string name;                // as shown, with " [module]" where that applies; empty for loops
  std::string linker_name;         // of a function, if it differs
  SourceLine source;               // where the function, the inlined function or the loop begins
  SourceLine call_site;            // of an inlined call
  std::uint64_t address = 0;       // a function's entry, a loop's header; 0 for an inlined call
  std::string producer;            // of a function: its compiler, with the flags that it recorded
};

// Code in [begin, end), in link-time addresses.
struct Statement {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  ScopeId scope{};  // the innermost
  SourceLine source;
};

struct ModuleStructure {
  std::string path;
  std::vector<std::string> files;         // "[module's base name]" stands for an unknown file
  std::vector<Scope> scopes;              // a parent precedes its children
  std::vector<Statement> statements;      // sorted and disjoint
  std::string build_id;                   // hexadecimal; empty if the binary has none, or a file did not say
  std::uint64_t built_ns = 0;             // the binary's time of change, since 1970; 0 if unknown
  std::vector<MachineFunction> hot_code;  // if it was asked for
  // By file, where the compiler recorded them. Units that were compiled from different texts give several.
  std::map<std::string, std::set<std::string>> digests;

  // Null for an address in no statement.
  const Statement* find(std::uint64_t address) const;
};

// "[base name]", which stands for a module's unknown file and ends the names of a library's functions.
std::string module_label(const std::string& path);

}  // namespace sonde::structure
