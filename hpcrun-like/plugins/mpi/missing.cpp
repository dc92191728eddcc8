#include "hpcrun-like/plugins/mpi/missing.hpp"

#include <cstdlib>
#include <mutex>
#include <utility>

#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/base/word_map.hpp"
#include "hpcrun-like/plugins/mpi/emulated.hpp"
#include "hpcrun-like/plugins/mpi/groups.hpp"
#include "hpcrun-like/plugins/support/spin_lock.hpp"
#include "hpcrun-like/runtime/plugin_api.hpp"

namespace sonde::runtime::mpi {
namespace {

using enum Parameter;

constinit SpinLock lock;
constinit WordMap<int*> narrowed_by_request;

// The lengths of the call's arrays for the sending and the receiving side: 0 for those that this rank need
// not give.
std::pair<int, int> array_lengths(const Abi& abi, const Call& call) {
  if (!call.has(counts) && !call.has(in_counts)) return {0, 0};
  const Flow flow = call.function.flow;
  if (flow == Flow::neighbour_gather || flow == Flow::neighbour_to_all) {
    const Neighbours neighbours = neighbours_in(abi, call[comm]);
    return {neighbours.destinations, neighbours.sources};
  }
  const Shape shape = shape_of(call[comm]);
  if (call.has(peer) && call.number(peer) != (shape.is_inter ? abi.root : shape.rank)) return {0, 0};
  if (flow == Flow::reduce_scatter) return {shape.size, 0};
  return {flow == Flow::all_to_all && call[buffer] == abi.in_place ? 0 : shape.peers, shape.peers};
}

bool fits(Word word) { return static_cast<std::int64_t>(word) == static_cast<int>(word); }

// `room` holds all four arrays. False if a number is too large.
bool narrow(const Call& call, std::pair<int, int> lengths, int* room) {
  for (const Parameter scalar : {count, in_count, other_count}) {
    if (call.has(scalar) && !fits(call[scalar])) return false;
  }
  for (const Parameter array : {counts, offsets, in_counts, in_offsets}) {
    if (!call.has(array)) continue;
    const bool sends = array == counts || (array == offsets && call.has(counts));
    const std::span wide(call.pointer<Word>(array), sends ? lengths.first : lengths.second);
    if (!std::ranges::all_of(wide, fits)) return false;
    call[array] = reinterpret_cast<Word>(room);
    room = std::ranges::transform(wide, room, [](Word word) { return static_cast<int>(word); }).out;
  }
  return true;
}

// Returns what the request had before.
int* keep_for_request(Word handle, int* arrays) {
  const std::lock_guard guard(lock);
  int** kept = narrowed_by_request.find_or_add(handle);
  return kept != nullptr ? std::exchange(*kept, arrays) : nullptr;
}

int refuse(const Symbol& symbol, const Abi* abi, const char* reason) {
  static std::atomic<bool> warned = false;
  Text<200> message;
  if (!warned.exchange(true)) sonde_runtime_warn(message.assign(symbol.name, " fails: ", reason).c_str());
  return abi != nullptr ? abi->other_error : 1;
}

}  // namespace

int stand_in_for(Symbol& symbol, Words& words) {
  const Abi* abi = find_abi();
  if (symbol.narrow_next == nullptr && abi != nullptr) {
    if (const std::optional<int> result = emulate(*abi, symbol, words)) return *result;
    const std::string_view name = symbol.name;
    Text<64> narrow_name;
    if (symbol.has_wide_counts)
      symbol.narrow_next = find_function(narrow_name.assign(name.substr(0, name.size() - 2)).c_str());
  }
  void* next = symbol.narrow_next;
  if (next == nullptr || abi == nullptr) return refuse(symbol, abi, "the MPI library has no such function");

  const Call call{symbol.function, true, words};
  const auto lengths = array_lengths(*abi, call);
  const std::size_t numbers = 2 * (static_cast<std::size_t>(lengths.first) + lengths.second);
  int* arrays = numbers > 0 ? static_cast<int*>(std::malloc(numbers * sizeof(int))) : nullptr;
  Symbol narrow_symbol{symbol.function, symbol.name, false, next};
  const int result = (numbers == 0 || arrays != nullptr) && narrow(call, lengths, arrays)
                         ? intercept(narrow_symbol, words, SONDE_CALLER)
                         : refuse(symbol, abi, "the MPI library takes no count that large");
  // The arrays must last as long as the request. That has ended when the library uses its handle again.
  if (result == 0 && arrays != nullptr && call.has(request))
    arrays = keep_for_request(abi->handle_at(call[request], 0), arrays);
  std::free(arrays);
  return result;
}

}  // namespace sonde::runtime::mpi
