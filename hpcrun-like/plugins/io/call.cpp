#include "hpcrun-like/plugins/io/call.hpp"

#include <gnu/lib-names.h>

#include <algorithm>

#include "hpcrun-like/base/sampling_signal.hpp"
#include "hpcrun-like/base/word_map.hpp"
#include "hpcrun-like/plugins/io/buffers.hpp"
#include "hpcrun-like/plugins/io/descriptors.hpp"
#include "hpcrun-like/plugins/io/tally.hpp"
#include "hpcrun-like/runtime/optional_paths.hpp"

namespace sonde::runtime::io {
namespace {

struct Metrics {
  std::uint32_t bytes, time, calls;
};

Metrics reads, writes;
bool takes_every_path = false;

void charge(const Recording& recording, Item path, const Request& request) {
  const Metrics& metrics = request.operation == Operation::read ? reads : writes;
  recording.charge(path, metrics.bytes, request.bytes);
  recording.charge(path, metrics.time, request.ns);
  recording.charge(path, metrics.calls, request.operation != Operation::sync ? 1 : 0);
}

// A sample that comes during a stay in Sonde is taken at its end, on the caller's stack. Where that may be
// too small, the sample is made to come afterwards.
class SamplesHeldBack {
 public:
  explicit SamplesHeldBack(bool is_needed)
      : has_blocked_(is_needed && (change_signal_mask(SIG_BLOCK, mask) & mask) == 0) {}
  SamplesHeldBack(const SamplesHeldBack&) = delete;
  ~SamplesHeldBack() {
    if (has_blocked_) change_signal_mask(SIG_UNBLOCK, mask);
  }

 private:
  static constexpr SignalMask mask = mask_of(sampling_signal);
  bool has_blocked_;
};

}  // namespace

void start_counting(bool has_metrics) {
  namespace names = schema::io;
  define_tables<names::FileRow, names::RequestRow>();
  watch_stream_buffers();
  takes_every_path = has_metrics;
  if (!has_metrics) return;
  const auto define = [](const schema::Metric& metric) { return define_call_metric(metric, "IO"); };
  reads = {define(names::bytes_read), define(names::read_time), define(names::reads)};
  writes = {define(names::bytes_written), define(names::write_time), define(names::writes)};
}

void* find_in_c_library(const char* name) {
  static void* library = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? find_symbol(library, name) : nullptr;
}

bool is_counted(int descriptor) {
  return sonde_runtime_is_measuring() && (takes_every_path || !is_no_file(descriptor));
}

std::uint64_t Call::elapsed_ns() const { return std::max(start_ns_, sonde_runtime_active_ns()) - start_ns_; }

template <class FindFile>
void Call::record(Operation operation, std::int64_t result, std::uint64_t ns, FindFile find_file) const {
  if (!sonde_runtime_is_measuring()) return;
  const bool has_stack_room = sonde_runtime_has_stack_room();
  const SamplesHeldBack held_back(!has_stack_room);
  const Recording recording;
  if (!recording) return;
  const Request request{counted_ != Counted::in_metrics ? find_file() : FileId::none, operation,
                        static_cast<std::uint64_t>(std::max<std::int64_t>(result, 0)), ns};
  if (takes_every_path) {
    const Item path = recording.here(function_);
    if (counted_ != Counted::by_file) charge(recording, path, request);
    if (request.file != FileId::none) tally(recording, request, path);
  } else if (request.file != FileId::none) {
    const std::uint64_t mark = combine_words(reinterpret_cast<std::uintptr_t>(return_address_) << 16,
                                             reinterpret_cast<std::uintptr_t>(this));
    tally(recording, request, Caller{function_, mark, has_stack_room});
  }
}

void Call::end(Operation operation, int descriptor, std::int64_t result) const {
  record(operation, result, elapsed_ns(), [&] { return file_of(descriptor, result >= 0); });
}

void Call::end_copy(int from, int to, std::int64_t result) const {
  end(Operation::write, to, result);
  record(Operation::read, result, 0, [&] { return file_of(from, result >= 0); });
}

void Call::end_open(int descriptor, int directory, const char* path) const {
  if (descriptor < 0 && errno != ENOENT) return;
  record(Operation::open, 0, elapsed_ns(), [&] {
    return descriptor >= 0 ? name_descriptor(descriptor, directory, path)
                           : file_names.id_of(schema::io::missing_files);
  });
}

void Call::end_close(FileId file) const {
  record(Operation::close, 0, elapsed_ns(), [&] { return file; });
}

}  // namespace sonde::runtime::io
