// What a back end tells the core, in no vendor's terms.
#pragma once

#include <array>

#include "hpcrun-like/format/layout.hpp"
#include "hpcrun-like/plugins/gpu/origin.hpp"

namespace sonde::gpu {

// These three are in the order of HPCToolkit's metrics.
enum class Direction : std::uint8_t {
  unknown,
  host_to_device,
  device_to_host,
  host_to_array,
  array_to_host,
  array_to_array,
  array_to_device,
  device_to_array,
  device_to_device,
  host_to_host,
  peer_to_peer,
};
enum class Memory : std::uint8_t {
  unknown,
  pageable,
  pinned,
  device,
  array,
  managed,
  device_static,
  managed_static
};
enum class Sync : std::uint8_t { unknown, event, stream_on_event, stream, context };

// A frame of device code: an address in a saved binary, or failing that a name. A root stands for none.
struct DeviceFrame {
  measurement::NodeKind kind = measurement::NodeKind::root;
  std::uint32_t reference = 0;
  std::uint64_t address = 0;

  auto operator<=>(const DeviceFrame&) const = default;
};

// What a back end does not know is 0.
struct Kernel {
  DeviceFrame frame;
  std::array<std::uint32_t, 3> grid{};   // in blocks; in threads if `block` is not known
  std::array<std::uint32_t, 3> block{};  // in threads
  std::uint32_t registers = 0;           // of a thread
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t dynamic_shared_bytes = 0;
  std::uint64_t local_bytes = 0;
  std::uint32_t active_warps = 0;  // that fit on a multiprocessor; over `most_warps`, the occupancy
  std::uint32_t most_warps = 0;
  bool is_communication = false;  // it is one of NCCL's
};

struct StreamId {
  std::uint32_t device = 0;
  std::uint32_t context = 0;
  std::uint32_t number = 0;  // 0 with context 0: work that belongs to no stream
};

struct Operation {
  enum class Kind : std::uint8_t { kernel, copy, fill, migration };

  Kind kind = Kind::kernel;
  Direction direction = Direction::unknown;  // of a copy or a migration
  Memory memory = Memory::unknown;           // that a fill writes; `pageable` if a copy touches such
  bool is_requested = false;                 // a migration that the program asked for
  StreamId stream;
  std::uint64_t correlation = 0;  // names the call that launched it; a migration has none
  Interval time;                  // all 0 if the device did not tell
  std::uint64_t bytes = 0;
  Kernel kernel;
};

// A hardware counter of a whole device over a short while.
struct CounterSample {
  Interval time;
  std::uint32_t metric = 0;
  // A level holds at every instant, and is charged times the nanoseconds. Any other amount is shared out.
  bool is_level = false;
  std::uint64_t amount = 0;
};

}  // namespace sonde::gpu
