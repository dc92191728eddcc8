// An MPI function as a row of the table, and one call of it.
//
// Every parameter of every MPI function is an integer or a pointer, and a handle is one or the other. So one
// signature passes any call on to any MPI library, and only the few constants in library.cpp differ.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>
#include <tuple>

namespace sonde::runtime::mpi {

using Word = std::uintptr_t;
inline constexpr std::size_t most_parameters = 13;
using Words = std::array<Word, most_parameters>;

// What a function does that has to be followed.
enum class Flow : std::uint8_t {
  none,
  // Data moves; transfer.cpp says how much.
  send,
  receive,
  exchange,
  broadcast,
  reduce,
  all_reduce,
  gather,
  scatter,
  all_gather,
  all_to_all,
  reduce_scatter,
  neighbour_gather,
  neighbour_to_all,
  put,
  get,
  fetch,
  swap,
  read,
  write,
  // Requests start and end.
  start,
  complete_all,
  complete_any,
  complete_some,
  free_request,
  // The rest.
  free_group,
  begin,
  end,
  control,
};

// The parameters that matter. Those with `in_` describe the receiving side of a function that has two.
enum class Parameter : std::uint8_t {
  buffer,  // the one that may be MPI_IN_PLACE
  count,
  counts,
  offsets,
  type,
  types,
  in_count,
  in_counts,
  in_offsets,
  in_type,
  in_types,
  other_count,  // it says nothing of the data, but a wide one must fit
  partitions,
  peer,  // destination, target or root
  source,
  comm,
  window,
  operation,
  request,   // a new one
  requests,  // those that the function acts on
  status,
  statuses,
  flag,
  completed,
  indices,
};

inline constexpr std::array<std::string_view, 25> parameter_names{
    "buffer",    "count",      "counts",    "offsets",   "type",        "types",      "in_count",
    "in_counts", "in_offsets", "in_type",   "in_types",  "other_count", "partitions", "peer",
    "source",    "comm",       "window",    "operation", "request",     "requests",   "status",
    "statuses",  "flag",       "completed", "indices"};

struct Function {
  // `texts` is the name and the kind, each with a NUL after it. In `parameters`, `_` is one that does not
  // matter.
  consteval Function(std::string_view texts, Flow flow, std::string_view parameters)
      : texts(texts), flow(flow), is_persistent(texts.find("_init") != texts.npos) {
    positions.fill(-1);
    for (std::int8_t position = 0; !parameters.empty(); ++position) {
      const std::string_view word = parameters.substr(0, parameters.find(' '));
      parameters.remove_prefix(std::min(word.size() + 1, parameters.size()));
      // An unknown word does not compile.
      if (word != "_")
        positions.at(std::ranges::find(parameter_names, word) - parameter_names.begin()) = position;
    }
  }

  std::string_view texts;
  Flow flow;
  bool is_persistent;
  std::array<std::int8_t, parameter_names.size()> positions{};
};

// One of the names by which a function is called.
struct Symbol {
  const Function& function;
  const char* name;
  bool has_wide_counts;
  std::atomic<void*> next = nullptr;
};

struct Call {
  const Function& function;
  bool has_wide_counts;
  Words& words;

  bool has(Parameter parameter) const { return position(parameter) >= 0; }
  Word& operator[](Parameter parameter) const { return words[position(parameter)]; }
  int number(Parameter parameter) const { return static_cast<int>((*this)[parameter]); }
  template <class T>
  T* pointer(Parameter parameter) const {
    return reinterpret_cast<T*>((*this)[parameter]);
  }
  int position(Parameter parameter) const { return function.positions[static_cast<std::size_t>(parameter)]; }
};

inline int pass_on(void* next, const Words& words) {
  return std::apply(
      [next](auto... word) { return reinterpret_cast<int (*)(decltype(word)...)>(next)(word...); }, words);
}

int intercept(Symbol& symbol, Words& words);

}  // namespace sonde::runtime::mpi
