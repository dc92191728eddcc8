// NCCL's profiler plug-in, which is a part of the CUDA one.
//
// Right after NCCL has launched a kernel, it tells on the same thread which operations the kernel runs, as
// the events of one group. CUPTI has the kernel's times. NCCL's own timing would add work to its proxy thread
// and host callbacks to graphs, so Sonde does not ask for that.
#include <algorithm>
#include <cstdlib>
#include <new>
#include <numeric>
#include <string_view>
#include <type_traits>
#include <utility>

#include "hpcrun-like/plugins/gpu/call.hpp"
#include "hpcrun-like/plugins/gpu/collectives.hpp"
#include "hpcrun-like/plugins/nccl/interface.hpp"
#include "hpcrun-like/plugins/support/inside_sonde.hpp"

namespace sonde::nccl {
namespace {

using schema::nccl::Operation;
using schema::nccl::operation_names;

// The group that this thread is being told of. Its address is the group's handle.
struct Group {
  gpu::Collective collective;
  bool is_open = false, has_operation = false;
};

constinit thread_local Group group;

struct Communicator {
  std::uint64_t name = 0;
  int ranks = 0;
  // How many of each operation there have been. Only the thread that launches on it counts.
  std::uint64_t counts[operation_names.size()] = {};
};

Operation operation_of(std::uint8_t function) {
  return function < static_cast<int>(Operation::SendRecv) ? Operation{function} : Operation::Other;
}

Operation operation_of(const char* function) {
  return operation_of(static_cast<std::uint8_t>(
      std::ranges::find(operation_names, function != nullptr ? function : "") - operation_names.begin()));
}

std::uint64_t size_of(std::uint8_t data_type) {
  constexpr std::uint8_t sizes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};
  return data_type < std::size(sizes) ? sizes[data_type] : 1;
}

// The first number in the name is that of the bits, as in ncclBfloat16 and ncclFloat8e4m3. NCCL has no name
// for its unsigned byte.
std::uint64_t size_of(const char* data_type) {
  const std::string_view name = data_type != nullptr ? data_type : "";
  const std::size_t digit = name.find_first_of("123456789");
  return digit != std::string_view::npos ? std::max(std::strtoul(&name[digit], nullptr, 10) / 8, 1UL) : 1;
}

int start(void** context, int* events, std::uint64_t name, int ranks) {
  const runtime::InsideSonde inside;
  *context = new (std::nothrow) Communicator{name, ranks};
  *events = group_event | collective_event | message_event;
  return 0;
}

int start_1(void** context, int* events) { return start(context, events, 0, 0); }

int start_4(void** context, int* events, const char* /*name*/, std::uint64_t communicator, int /*nodes*/,
            int ranks, int /*rank*/, void* /*log*/) {
  return start(context, events, communicator, ranks);
}

int start_5(void** context, std::uint64_t communicator, int* events, const char* /*name*/, int /*nodes*/,
            int ranks, int /*rank*/, void* /*log*/) {
  return start(context, events, communicator, ranks);
}

// A group is called after its first operation, and has the bytes of all.
template <class Event>
void add_to_group(Communicator& communicator, const Event& event, int rank, Operation operation,
                  std::uint64_t number) {
  constexpr std::uint64_t below_sign = INT64_MAX;
  gpu::Collective& collective = group.collective;
  if constexpr (std::is_same_v<decltype(event.naming), Named>) communicator.name = event.naming.communicator;
  if (!std::exchange(group.has_operation, true)) {
    collective = {.communicator = communicator.name & below_sign,
                  .number = number,
                  .ranks = static_cast<std::uint32_t>(communicator.ranks),
                  .rank = static_cast<std::uint32_t>(rank),
                  .operation = operation};
  }
  collective.bytes += event.count * size_of(event.data_type);
  if (operation == Operation::SendRecv) return;
  collective.last_operation = operation;
  communicator.counts[static_cast<int>(operation)] = number + 1;
  collective.made = std::reduce(std::begin(communicator.counts), std::end(communicator.counts));
}

// What a graph runs is told on a thread of the driver's or as it is captured, and has no launch of its own.
template <class Described>
int begin_event(void* context, void** event, const Described* described) {
  auto* communicator = static_cast<Communicator*>(context);
  *event = nullptr;
  if (described->type == group_event) {
    group = {.is_open = communicator != nullptr && gpu::has_just_launched()};
    *event = &group;
  } else if (group.is_open && described->type == collective_event) {
    const auto& collective = described->collective;
    add_to_group(*communicator, collective, described->rank, operation_of(collective.function),
                 collective.number);
  } else if (group.is_open && described->type == message_event) {
    add_to_group(*communicator, described->message, described->rank, Operation::SendRecv, 0);
  }
  return 0;
}

int end_event(void* event) {
  if (event == &group && std::exchange(group.is_open, false) && group.has_operation)
    gpu::describe_launch(group.collective);
  return 0;
}

int note_state(void* /*event*/, int /*state*/, void* /*arguments*/) { return 0; }

int finish(void* context) {
  const runtime::InsideSonde inside;
  delete static_cast<Communicator*>(context);
  return 0;
}

template <class Described, class Start>
constexpr Profiler<Start, Described> profiler(Start* start) {
  return {"Sonde", start, &begin_event<Described>, &end_event, &note_state, &finish};
}

}  // namespace

// NCCL takes the newest that it knows.
// NOLINTBEGIN(readability-identifier-naming)
SONDE_EXPORT const auto ncclProfiler_v1 = profiler<Descriptor1>(&start_1);
SONDE_EXPORT const auto ncclProfiler_v2 = profiler<Descriptor2>(&start_1);
SONDE_EXPORT const auto ncclProfiler_v3 = profiler<Descriptor2>(&start_1);
SONDE_EXPORT const auto ncclProfiler_v4 = profiler<Descriptor4>(&start_4);
SONDE_EXPORT const auto ncclProfiler_v5 = profiler<Descriptor5>(&start_5);
SONDE_EXPORT const auto ncclProfiler_v6 = profiler<Descriptor5>(&start_5);
// NOLINTEND(readability-identifier-naming)

}  // namespace sonde::nccl
