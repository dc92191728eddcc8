#include "hpcrun-like/plugins/io/operation.hpp"

#include <gnu/lib-names.h>

#include <algorithm>

#include "hpcrun-like/plugins/support/recording.hpp"

namespace sonde::runtime::io {
namespace {

struct Metrics {
  std::uint32_t bytes, time, calls;
};

Metrics reads, writes;

template <class Charge>
void record(const void* function, std::uint64_t start_ns, Charge charge) {
  const std::uint64_t end_ns = std::max(start_ns, sonde_runtime_active_ns());
  if (const Recording recording; recording) charge(recording, recording.here(function), end_ns - start_ns);
}

void add(const Recording& recording, Item item, const Metrics& metrics, std::int64_t bytes,
         std::uint64_t ns) {
  recording.charge(item, metrics.bytes, std::max<std::int64_t>(bytes, 0));
  recording.charge(item, metrics.time, ns);
  recording.charge(item, metrics.calls, 1);
}

}  // namespace

void* find_in_c_library(const char* name) {
  static void* library = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? find_symbol(library, name) : nullptr;
}

void Operation::moved(Direction direction, std::int64_t bytes) const {
  record(function_, start_ns_, [&](const Recording& recording, Item item, std::uint64_t ns) {
    add(recording, item, direction == Direction::in ? reads : writes, bytes, ns);
  });
}

void Operation::copied(std::int64_t bytes) const {
  record(function_, start_ns_, [&](const Recording& recording, Item item, std::uint64_t ns) {
    add(recording, item, reads, bytes, 0);
    add(recording, item, writes, bytes, ns);
  });
}

void Operation::flushed() const {
  record(function_, start_ns_, [](const Recording& recording, Item item, std::uint64_t ns) {
    recording.charge(item, writes.time, ns);
  });
}

}  // namespace sonde::runtime::io

void sonde_plugin_start() {
  using namespace sonde::runtime;
  io::reads = {define_call_metric("IO Bytes Read", "IO"),
               define_call_metric("IO Read (sec)", "IO", ns_per_second),
               define_call_metric("IO Reads", "IO")};
  io::writes = {define_call_metric("IO Bytes Written", "IO"),
                define_call_metric("IO Write (sec)", "IO", ns_per_second),
                define_call_metric("IO Writes", "IO")};
}
