#include "hpcrun-like/plugins/kokkos/records.hpp"

#include <sys/resource.h>

#include <bit>
#include <memory>
#include <mutex>

#include "common/schema/kokkos.hpp"
#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/base/word_map.hpp"
#include "hpcrun-like/plugins/support/ledger.hpp"
#include "hpcrun-like/plugins/support/recording.hpp"
#include "hpcrun-like/plugins/support/spin_lock.hpp"
#include "hpcrun-like/runtime/device_api.hpp"

namespace sonde::runtime::kokkos {
namespace {

// Without -t the measurement must not grow with the length of the run.
constexpr std::uint64_t most_untraced_events = 100'000;

using namespace schema::kokkos;

struct {
  std::uint32_t launches, allocated, copied;
} metrics;

// The texts of a row, as the file keeps them.
template <class Row>
class Packed {
 public:
  explicit Packed(const typename Row::Texts& texts) {
    constexpr std::size_t longest = 500;
    constexpr char end = 0;
    for (std::string_view text : std::bit_cast<std::array<std::string_view, Row::text_names.size()>>(texts)) {
      text.remove_suffix(text.size() - std::min(text.size(), longest));
      letters_.append(text, std::string_view(&end, 1));
    }
  }
  std::string_view view() const { return letters_.view(); }
  std::uint64_t key() const { return hash_text(view()); }

 private:
  Text<1280> letters_;
};

struct Space {
  Ledger ledger;
  UsageRow* usage;
  std::uint64_t usage_period;
};

struct Label {
  Holder holder;
  LabelRow* row;
  Space* space;
};

struct Allocation {
  Label* label;
  std::uint64_t bytes;
};

// Any thread may change a row, whichever profile holds it.
struct Shared {
  SpinLock lock;
  WordMap<KernelRow*> kernels;
  WordMap<CopyRow*> copies;
  WordMap<Label*> labels;
  WordMap<Space*> spaces;
  WordMap<Allocation> allocations;
  Pool<Label> label_pool;
  Pool<Space> space_pool;
  std::uint64_t events = 0;
};

constinit Shared shared;
std::uint64_t start_ns = 0;
bool is_traced = false;

// The kernels and copies that a thread is in. They nest.
class Timers {
 public:
  void begin(std::uint64_t* total_ns) {
    if (depth_ < std::size(open_)) open_[depth_] = {total_ns, sonde_runtime_active_ns()};
    ++depth_;
  }
  void end() {
    if (depth_ == 0) return;
    if (--depth_ >= std::size(open_)) return;
    const auto [total_ns, since_ns] = open_[depth_];
    if (total_ns != nullptr && sonde_runtime_is_measuring())
      __atomic_fetch_add(total_ns, std::max(since_ns, sonde_runtime_active_ns()) - since_ns,
                         __ATOMIC_RELAXED);
  }

 private:
  struct Open {
    std::uint64_t* total_ns = nullptr;
    std::uint64_t since_ns = 0;
  };
  std::size_t depth_ = 0;
  Open open_[4];  // this library is loaded late, when there is little room for threads' variables
};

constinit thread_local Timers timers;

template <class T, class Make>
T* find_or_make(WordMap<T*>& map, std::uint64_t key, Make make) {
  if (T** known = map.find(key)) return *known;
  T* made = make();
  T** kept = made != nullptr ? map.find_or_add(key) : nullptr;
  return kept != nullptr ? *kept = made : nullptr;
}

std::uint64_t elapsed_ns() { return sonde_runtime_now_ns() - start_ns; }

void add_event(const Recording& recording, std::string_view operation, Buffer buffer,
               const void* address = nullptr, std::uint64_t bytes = 0) {
  if (!is_traced && ++shared.events > most_untraced_events) {
    if (shared.events == most_untraced_events + 1) {
      recording.add_row(EventRow{elapsed_ns()}, Packed<EventRow>({operations::limit, "", ""}).view());
      sonde_runtime_note(
          "Only the first 100,000 Kokkos allocations and regions are listed one by one; -t keeps them all. "
          "Totals are not affected.");
    }
    return;
  }
  rusage usage{};
  if (!buffer.space.empty()) getrusage(RUSAGE_SELF, &usage);
  recording.add_row(
      EventRow{elapsed_ns(), reinterpret_cast<std::uintptr_t>(address), bytes,
               static_cast<std::uint64_t>(usage.ru_maxrss)},
      Packed<EventRow>({.operation = operation, .space = buffer.space, .label = buffer.label}).view());
}

void add_region_event(std::string_view operation, std::string_view name) {
  const Recording recording;
  if (!recording) return;
  const std::lock_guard guard(shared.lock);
  add_event(recording, operation, {"", name});
}

// One row stands for a period of under 1% of the time so far, so their number grows with its logarithm.
void note_usage(const Recording& recording, Space& space, std::string_view name) {
  constexpr int significant_bits = 8;
  constexpr int shortest_bits = 16;
  const std::uint64_t now = elapsed_ns();
  const int dropped = std::max(static_cast<int>(std::bit_width(now)) - significant_bits, shortest_bits);
  const std::uint64_t period = now >> dropped << dropped;
  if (recording && (space.usage == nullptr || period != space.usage_period)) {
    space.usage = recording.add_row(UsageRow{now}, Packed<UsageRow>(UsageRow::Texts{.space = name}).view());
    space.usage_period = period;
  }
  if (space.usage == nullptr) return;
  space.usage->last = space.ledger.live();
  space.usage->highest = std::max(space.usage->highest, space.usage->last);
}

Label* label_for(const Recording& recording, Buffer buffer, Item item) {
  const Packed<LabelRow> texts({.space = buffer.space, .label = buffer.label});
  return find_or_make(shared.labels, texts.key(), [&]() -> Label* {
    Space* space =
        find_or_make(shared.spaces, hash_text(buffer.space), [] { return shared.space_pool.take(); });
    Label* label = space != nullptr ? shared.label_pool.take() : nullptr;
    LabelRow* row = label != nullptr ? recording.add_row(LabelRow{as_number(item)}, texts.view()) : nullptr;
    if (row == nullptr) return nullptr;
    *label = {{&row->live, &row->at_peak}, row, space};
    return label;
  });
}

void start_afresh() {
  std::construct_at(&shared);
  timers = {};
}

}  // namespace

void define_records() {
  const auto define = [](const schema::Metric& metric) {
    return sonde_runtime_define_metric(metric, "KOKKOS", 0);
  };
  metrics = {define(launches), define(bytes_allocated), define(bytes_copied)};
  define_tables<KernelRow, CopyRow, LabelRow, UsageRow, EventRow>();
  is_traced = sonde_runtime_setting(Setting::trace, 0) != nullptr;
  const SondeHooks hooks{.after_fork = &start_afresh};
  sonde_runtime_add_hooks(&hooks);
}

void begin_records() { start_ns = sonde_runtime_now_ns(); }

void begin_region(std::string_view name, unsigned helper_frames) {
  add_region_event(operations::push, name);
  sonde_api_region_begin(name.data(), name.size(), helper_frames);
}

void end_region() {
  sonde_api_region_end();
  add_region_event(operations::pop, "");
}

void begin_kernel(std::string_view label, std::string_view kind, unsigned helper_frames) {
  sonde_api_region_begin(label.data(), label.size(), helper_frames);
  KernelRow* row = nullptr;
  if (const Recording recording; recording) {
    const Item item = recording.innermost_region();
    recording.charge(item, metrics.launches, 1);
    const std::lock_guard guard(shared.lock);
    row = find_or_make(shared.kernels, hash_text(label, hash_text(kind)), [&] {
      return recording.add_row(KernelRow{as_number(item)},
                               Packed<KernelRow>({.kind = kind, .label = label}).view());
    });
    if (row != nullptr) ++row->launches;
  }
  timers.begin(row != nullptr ? &row->ns : nullptr);
}

void end_kernel() {
  timers.end();
  sonde_api_region_end();
}

void begin_copy(Buffer from, Buffer to, std::uint64_t bytes) {
  CopyRow* row = nullptr;
  if (const Recording recording; recording) {
    const Item item = recording.here(nullptr);
    recording.charge(item, metrics.copied, bytes);
    const Packed<CopyRow> texts(
        {.from_space = from.space, .from_label = from.label, .to_space = to.space, .to_label = to.label});
    const std::lock_guard guard(shared.lock);
    row = find_or_make(shared.copies, texts.key(),
                       [&] { return recording.add_row(CopyRow{as_number(item)}, texts.view()); });
    if (row != nullptr) {
      ++row->copies;
      row->bytes += bytes;
    }
  }
  timers.begin(row != nullptr ? &row->ns : nullptr);
}

void end_copy() { timers.end(); }

void allocate(Buffer buffer, const void* address, std::uint64_t bytes) {
  const Recording recording;
  if (!recording) return;
  const Item item = recording.here(nullptr);
  recording.charge(item, metrics.allocated, bytes);
  const std::lock_guard guard(shared.lock);
  add_event(recording, operations::allocate, buffer, address, bytes);
  Label* label = label_for(recording, buffer, item);
  if (label == nullptr) return;
  ++label->row->allocations;
  label->row->bytes += bytes;
  Allocation* allocation = shared.allocations.find_or_add(reinterpret_cast<std::uintptr_t>(address));
  if (allocation == nullptr) return;
  *allocation = {label, bytes};
  label->space->ledger.add(label->holder, bytes);
  label->row->high_water = std::max(label->row->high_water, label->row->live);
  note_usage(recording, *label->space, buffer.space);
}

// A block that was recorded is given back even while measurement is off.
void deallocate(Buffer buffer, const void* address, std::uint64_t bytes) {
  if (!sonde_runtime_is_measuring()) return;
  const Recording recording;
  const std::lock_guard guard(shared.lock);
  if (recording) add_event(recording, operations::deallocate, buffer, address, bytes);
  const auto key = reinterpret_cast<std::uintptr_t>(address);
  const Allocation* allocation = shared.allocations.find(key);
  if (allocation == nullptr) return;
  Label& label = *allocation->label;
  label.space->ledger.remove(label.holder, allocation->bytes);
  shared.allocations.erase(key);
  note_usage(recording, *label.space, buffer.space);
}

}  // namespace sonde::runtime::kokkos
