// The structures of HPCToolkit's database, format 4.0, as they lie in its files. Sonde runs on little-endian
// machines only, so they are copied in and out whole. A `Pointer` is a file offset, and 0 means none.
#pragma once

#include <cstdint>
#include <string_view>

namespace sonde::database::layout {

using Pointer = std::uint64_t;

inline constexpr std::string_view magic = "HPCTOOLKIT";
inline constexpr std::uint8_t major_version = 4;

struct FileKind {
  std::string_view name;
  std::string_view tag;
  std::string_view footer;
};

inline constexpr FileKind meta_file{"meta.db", "meta", "_meta.db"};
inline constexpr FileKind profile_file{"profile.db", "prof", "_prof.db"};
inline constexpr FileKind cct_file{"cct.db", "ctxt", "__ctx.db"};
inline constexpr FileKind trace_file{"trace.db", "trce", "trace.db"};

// One Section for each of the file's sections follows it.
struct FileHeader {
  char magic[10];
  char tag[4];
  std::uint8_t major;
  std::uint8_t minor;
};

struct Section {
  std::uint64_t size;
  Pointer start;
};

enum class MetaSection { general, id_names, metrics, contexts, strings, modules, files, functions, count };

// Padding is spelled out, so that every byte that is written has a value.

struct General {
  Pointer title;
  Pointer description;
};

struct IdNames {
  Pointer names;
  std::uint8_t count;
  std::uint8_t padding[7];
};

struct Metrics {
  Pointer metrics;
  std::uint32_t count;
  std::uint8_t metric_stride;
  std::uint8_t instance_stride;
  std::uint8_t summary_stride;
  std::uint8_t padding;
  Pointer scopes;
  std::uint16_t scope_count;
  std::uint8_t scope_stride;
  std::uint8_t more_padding[5];
};

struct Metric {
  Pointer name;
  Pointer instances;
  Pointer summaries;
  std::uint16_t instance_count;
  std::uint16_t summary_count;
  std::uint32_t padding;
};

enum class ScopeType : std::uint8_t { custom, point, execution, transitive };

struct Scope {
  Pointer name;
  ScopeType type;
  std::uint8_t propagation_bit;
  std::uint8_t padding[6];
};

struct Instance {
  Pointer scope;
  std::uint16_t id;
  std::uint8_t padding[6];
};

struct Summary {
  Pointer scope;
  Pointer formula;
  std::uint8_t combine;
  std::uint8_t padding;
  std::uint16_t id;
  std::uint32_t more_padding;
};

// Heads the modules, the files and the functions.
struct WideArray {
  Pointer first;
  std::uint32_t count;
  std::uint16_t stride;
  std::uint16_t padding;
};

// Heads the profiles and cct.db's contexts.
struct Array {
  Pointer first;
  std::uint32_t count;
  std::uint8_t stride;
  std::uint8_t padding[3];
};

// A module or a source file.
struct Path {
  std::uint32_t flags;
  std::uint32_t padding;
  Pointer path;
};
inline constexpr std::uint32_t file_is_copied = 1;

struct Function {
  Pointer name;
  Pointer module;
  std::uint64_t offset;
  Pointer file;
  std::uint32_t line;
  std::uint32_t flags;
};

struct Entries {
  Pointer first;
  std::uint16_t count;
  std::uint8_t stride;
  std::uint8_t padding[5];
};

struct Entry {
  Section children;
  std::uint32_t id;
  std::uint16_t type;
  std::uint16_t padding;
  Pointer name;
};

// The flags say which extra words follow: a function; a file and a line; a module and an offset.
enum ContextFlag : std::uint8_t { has_function = 1, has_source = 2, has_point = 4 };

struct Context {
  Section children;
  std::uint32_t id;
  std::uint8_t flags;
  std::uint8_t relation;
  std::uint8_t kind;
  std::uint8_t extra_words;
  std::uint16_t propagation;
  std::uint8_t padding[6];
};

// Sparse values in groups: a profile's by context, or a context's by metric. A context's `group_count` has 16
// bits only.
struct Block {
  std::uint64_t value_count;
  Pointer values;
  std::uint32_t group_count;
  std::uint32_t padding;
  Pointer groups;
};

struct Profile {
  Block block;
  Pointer identifiers;
  std::uint32_t flags;
  std::uint32_t padding;
};
inline constexpr std::uint32_t profile_is_summary = 1;

struct IdTuple {
  std::uint16_t count;
  std::uint8_t padding[6];
};

struct Identifier {
  std::uint8_t kind;
  std::uint8_t padding;
  std::uint16_t flags;
  std::uint32_t logical;
  std::uint64_t physical;
};
inline constexpr std::uint16_t identifier_is_physical = 1;

template <class Key, class Content>
struct [[gnu::packed]] Pair {
  Key key;
  Content content;
};
using ProfileValue = Pair<std::uint16_t, double>;         // metric id, value
using ProfileGroup = Pair<std::uint32_t, std::uint64_t>;  // context id, first value
using ContextValue = Pair<std::uint32_t, double>;         // profile index, value
using ContextGroup = Pair<std::uint16_t, std::uint64_t>;  // metric id, first value

struct Traces {
  Array traces;
  std::uint64_t earliest_ns;
  std::uint64_t latest_ns;
};

struct Trace {
  std::uint32_t profile;
  std::uint32_t padding;
  Pointer begin;
  Pointer end;
};

struct [[gnu::packed]] TraceRecord {
  std::uint64_t time_ns;
  std::uint32_t context;
};

static_assert(sizeof(Metrics) == 32 && sizeof(Metric) == 32 && sizeof(Summary) == 24 &&
              sizeof(Function) == 40);
static_assert(sizeof(Entry) == 32 && sizeof(Context) == 32 && sizeof(Profile) == 48 && sizeof(Trace) == 24);
static_assert(sizeof(ProfileValue) == 10 && sizeof(ContextValue) == 12 && sizeof(TraceRecord) == 12);

}  // namespace sonde::database::layout
