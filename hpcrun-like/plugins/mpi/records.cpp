#include "hpcrun-like/plugins/mpi/records.hpp"

#include <bit>

namespace sonde::runtime::mpi {

struct CallSite::Row {
  std::uint64_t context, calls, ns, min_ns, max_ns, out_bytes, in_bytes, stated_bytes, min_stated, max_stated;
};

namespace {

struct SizeRow {
  std::uint64_t context, up_to, messages, bytes;
};

struct TrafficRow {
  std::uint64_t from, to, messages, bytes;
};

struct RankRow {
  std::uint64_t rank, size, application_ns;
};

struct {
  std::uint32_t time, calls, sent, received, written, read;
} metrics;

struct {
  std::uint32_t calls, sizes, traffic, ranks;
} tables;

std::uint64_t application_start_ns = 0;

void add_traffic(const Recording& recording, int from, int to, std::uint64_t bytes) {
  auto* row = recording.find_row<TrafficRow>(
      tables.traffic, {static_cast<std::uint64_t>(from), static_cast<std::uint64_t>(to)});
  if (row == nullptr) return;
  ++row->messages;
  row->bytes += bytes;
}

}  // namespace

void define_records() {
  metrics = {
      define_call_metric("MPI (sec)", "MPI", ns_per_second), define_call_metric("MPI Calls", "MPI"),
      define_call_metric("MPI Bytes Sent", "MPI"),           define_call_metric("MPI Bytes Received", "MPI"),
      define_call_metric("MPI Bytes Written", "MPI"),        define_call_metric("MPI Bytes Read", "MPI")};
  tables = {
      sonde_runtime_define_table("mpi_calls",
                                 "context:context calls ns min_ns max_ns out_bytes in_bytes stated_bytes "
                                 "min_stated max_stated call:text kind:text"),
      sonde_runtime_define_table("mpi_sizes", "context:context up_to messages bytes"),
      sonde_runtime_define_table("mpi_traffic", "from to messages bytes"),
      sonde_runtime_define_table("mpi_ranks", "rank size application_ns")};
}

void begin_application(std::uint64_t now) { application_start_ns = now; }

// Each thread has its own row, so that they share no cache line.
void note_progress(const Recording& recording, std::uint64_t now) {
  if (application_start_ns == 0 || now < application_start_ns) return;
  const Shape shape = world();
  auto* row = recording.find_row<RankRow>(
      tables.ranks, {static_cast<std::uint64_t>(shape.rank), static_cast<std::uint64_t>(shape.size)});
  if (row != nullptr) row->application_ns = now - application_start_ns;
}

CallSite::CallSite(const Recording& recording, Item item, const Function& function)
    : recording_(recording),
      item_(item),
      function_(function),
      row_(recording.find_row<Row>(tables.calls, {as_number(item)}, function.texts)) {}

void CallSite::add_call(std::uint64_t duration_ns, std::uint64_t stated_bytes) const {
  recording_.charge(item_, metrics.time, duration_ns);
  recording_.charge(item_, metrics.calls, 1);
  if (row_ == nullptr) return;
  const bool is_first = row_->calls++ == 0;
  row_->ns += duration_ns;
  row_->min_ns = is_first ? duration_ns : std::min(row_->min_ns, duration_ns);
  row_->max_ns = std::max(row_->max_ns, duration_ns);
  row_->stated_bytes += stated_bytes;
  row_->min_stated = is_first ? stated_bytes : std::min(row_->min_stated, stated_bytes);
  row_->max_stated = std::max(row_->max_stated, stated_bytes);
}

void CallSite::add_transfer(const Transfer& transfer) const {
  recording_.charge(item_, transfer.is_file ? metrics.written : metrics.sent, transfer.out);
  recording_.charge(item_, transfer.is_file ? metrics.read : metrics.received, transfer.in);
  if (row_ != nullptr) {
    row_->out_bytes += transfer.out;
    row_->in_bytes += transfer.in;
  }
  if (transfer.is_file || (!transfer.is_message && transfer.out == 0)) return;

  // The other rank records what it sends, except for what a one-sided call takes from it.
  const Flow flow = function_.flow;
  const bool takes = flow == Flow::get || flow == Flow::fetch || flow == Flow::swap;
  const bool gives = !takes || transfer.out > 0;
  const std::uint64_t size = gives ? transfer.out : transfer.in;
  if (auto* row = recording_.find_row<SizeRow>(tables.sizes,
                                               {as_number(item_), size > 0 ? std::bit_ceil(size) : 0})) {
    ++row->messages;
    row->bytes += size;
  }
  if (transfer.peer == no_rank) return;
  if (gives) add_traffic(recording_, world().rank, transfer.peer, transfer.out);
  if (takes) add_traffic(recording_, transfer.peer, world().rank, transfer.in);
}

}  // namespace sonde::runtime::mpi
