#include "hpcrun-like/handler/openmp.hpp"

#include "common/schema/openmp.hpp"
#include "hpcrun-like/store/definitions.hpp"

namespace sonde::runtime {
namespace {

using unwind::Frame;

// A few numbers, each with a state. What does not fit is dropped.
template <std::size_t Size>
class SmallTable {
 public:
  void add(std::uint32_t key, OpenMpState state = OpenMpState::overhead) {
    const std::uint64_t entry = std::uint64_t{key} << 8 | static_cast<std::uint8_t>(state);
    for (std::atomic<std::uint64_t>& slot : slots_) {
      std::uint64_t occupant = 0;
      if (slot.compare_exchange_strong(occupant, entry) || occupant >> 8 == key) return;
    }
  }

  // `working` if the key is not there.
  OpenMpState find(std::uint32_t key) const {
    for (const std::atomic<std::uint64_t>& slot : slots_) {
      const std::uint64_t entry = slot.load(std::memory_order_relaxed);
      if (entry == 0 || entry >> 8 == key) return static_cast<OpenMpState>(entry & 0xff);
    }
    return OpenMpState::working;
  }

  bool has(std::uint32_t key) const { return find(key) != OpenMpState::working; }

 private:
  std::atomic<std::uint64_t> slots_[Size] = {};
};

constinit SmallTable<16> runtimes;
constinit SmallTable<4> c_libraries;
constinit SmallTable<256> waiting_functions;

// `working` if it is not waiting.
OpenMpState wait_in(const OpenMpThread& thread, std::span<const Frame> runtime_frames) {
  if (thread.awaits_lock) return OpenMpState::lock_wait;
  if (thread.waits != 0) return static_cast<OpenMpState>(thread.waits & 0xff);
  // The outermost says why: a barrier takes locks.
  OpenMpState wait = OpenMpState::working;
  for (const Frame& frame : runtime_frames) {
    if (waiting_functions.has(frame.function)) wait = waiting_functions.find(frame.function);
  }
  return wait;
}

// LLVM's runtime leaves a worker in the barrier until the next region. libgomp's go on to wait elsewhere.
bool is_in_team(const OpenMpThread& thread, OpenMpState wait) {
  if (const Team* team = thread.team)
    return team->closings.load(std::memory_order_relaxed) == thread.closings;
  return thread.parent.profile != 0 && (thread.is_in_body || wait != OpenMpState::working);
}

}  // namespace

void add_openmp_module(std::uint32_t module) {
  runtimes.add(module);
  uses_openmp = true;
}

bool is_openmp_module(std::uint32_t module) { return runtimes.has(module); }

void add_c_library_module(std::uint32_t module) { c_libraries.add(module); }

void add_waiting_function(std::uint32_t function, OpenMpState state) {
  waiting_functions.add(function, state);
}

OpenMpState leave_out_openmp(const OpenMpThread& thread, bool may_be_worker, unwind::Path& path) {
  const auto is_runtime = [](const Frame& frame) { return runtimes.has(frame.module); };
  Frame* const begin = path.frames;
  Frame* const end = begin + path.size;
  Frame* const innermost = std::find_if(begin, end, is_runtime);
  OpenMpState found = OpenMpState::working;
  if (innermost == end) return found;

  // The runtime runs the program's code, as in a task at a barrier, and also calls the C library for itself.
  Frame* const caller = std::find_if_not(innermost, end, is_runtime);
  if (innermost == begin || c_libraries.has(innermost[-1].module)) {
    found = wait_in(thread, {innermost, caller});
    if (may_be_worker && caller == end && !is_in_team(thread, found)) found = OpenMpState::idle;
    if (found == OpenMpState::working && innermost == begin) found = OpenMpState::overhead;
  }
  Frame* const kept_end = found == OpenMpState::working ? innermost : begin;
  path.size = std::remove_copy_if(caller, end, kept_end, is_runtime) - begin;
  return found;
}

Item place_openmp_state(OpenMpState found, Profile& profile, Item item) {
  using namespace schema::openmp;
  constexpr std::string_view names[] = {
      "", overhead_frame, idle_frame, barrier_frame, task_wait_frame, lock_wait_frame};
  return profile.child(item, measurement::NodeKind::named,
                       define_name(names[static_cast<std::size_t>(found)], "", 0));
}

}  // namespace sonde::runtime
