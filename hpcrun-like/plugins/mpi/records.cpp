#include "hpcrun-like/plugins/mpi/records.hpp"

#include <bit>

namespace sonde::runtime::mpi {

namespace {

struct CallRow {
  std::uint64_t context, calls, ns, min_ns, max_ns, out_bytes, in_bytes, stated_bytes, min_stated, max_stated;
};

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

// Each thread has its own, so that they share no cache line. Null before MPI_Init.
RankRow* rank_row(const Recording& recording) {
  const Shape shape = world();
  if (application_start_ns == 0) return nullptr;
  return recording.find_row<RankRow>(
      tables.ranks, {static_cast<std::uint64_t>(shape.rank), static_cast<std::uint64_t>(shape.size)});
}

void advance(RankRow* row, std::uint64_t now) {
  if (row != nullptr && now > application_start_ns) row->application_ns = now - application_start_ns;
}

}  // namespace

// Where the file keeps what this site changed last time, which is mostly what it changes next.
struct CallSite::Shortcuts {
  CallRow* row;
  RankRow* rank;
  SizeRow* size;
  TrafficRow* traffic;
  std::uint64_t *time, *calls, *out, *in;
};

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

void note_progress(const Recording& recording, std::uint64_t now) { advance(rank_row(recording), now); }

CallSite::CallSite(const Recording& recording, Item item, const Function& function)
    : recording_(recording),
      item_(item),
      function_(function),
      shortcuts_(recording.notes_on<Shortcuts>(item)) {
  if (shortcuts_ == nullptr || shortcuts_->row != nullptr) return;
  shortcuts_->row = recording.find_row<CallRow>(tables.calls, {as_number(item)}, function.texts);
  shortcuts_->rank = rank_row(recording);
  if (shortcuts_->row == nullptr) shortcuts_ = nullptr;
}

void CallSite::charge(std::uint64_t*& counter, std::uint32_t metric, std::uint64_t amount) const {
  if (amount == 0) return;
  if (counter == nullptr) counter = recording_.counter(item_, metric);
  if (counter != nullptr) *counter += amount;
}

void CallSite::add_call(std::uint64_t start_ns, std::uint64_t end_ns, std::uint64_t stated_bytes) const {
  if (shortcuts_ == nullptr) return;
  const std::uint64_t duration_ns = end_ns - start_ns;
  charge(shortcuts_->time, metrics.time, duration_ns);
  charge(shortcuts_->calls, metrics.calls, 1);
  advance(shortcuts_->rank, end_ns);
  CallRow& row = *shortcuts_->row;
  const bool is_first = row.calls++ == 0;
  row.ns += duration_ns;
  row.min_ns = is_first ? duration_ns : std::min(row.min_ns, duration_ns);
  row.max_ns = std::max(row.max_ns, duration_ns);
  row.stated_bytes += stated_bytes;
  row.min_stated = is_first ? stated_bytes : std::min(row.min_stated, stated_bytes);
  row.max_stated = std::max(row.max_stated, stated_bytes);
}

void CallSite::add_size(std::uint64_t bytes) const {
  const std::uint64_t up_to = bytes > 0 ? std::bit_ceil(bytes) : 0;
  SizeRow*& row = shortcuts_->size;
  if (row == nullptr || row->up_to != up_to)
    row = recording_.find_row<SizeRow>(tables.sizes, {as_number(item_), up_to});
  if (row == nullptr) return;
  ++row->messages;
  row->bytes += bytes;
}

void CallSite::add_traffic(int from, int to, std::uint64_t bytes) const {
  const std::uint64_t sender = from, receiver = to;
  TrafficRow*& row = shortcuts_->traffic;
  if (row == nullptr || row->from != sender || row->to != receiver)
    row = recording_.find_row<TrafficRow>(tables.traffic, {sender, receiver});
  if (row == nullptr) return;
  ++row->messages;
  row->bytes += bytes;
}

void CallSite::add_transfer(const Transfer& transfer) const {
  if (shortcuts_ == nullptr) return;
  charge(shortcuts_->out, transfer.is_file ? metrics.written : metrics.sent, transfer.out);
  charge(shortcuts_->in, transfer.is_file ? metrics.read : metrics.received, transfer.in);
  shortcuts_->row->out_bytes += transfer.out;
  shortcuts_->row->in_bytes += transfer.in;
  if (transfer.is_file || (!transfer.is_message && transfer.out == 0)) return;

  // The other rank records what it sends, except for what a one-sided call takes from it.
  const Flow flow = function_.flow;
  const bool takes = flow == Flow::get || flow == Flow::fetch || flow == Flow::swap;
  const bool gives = !takes || transfer.out > 0;
  add_size(gives ? transfer.out : transfer.in);
  if (transfer.peer == no_rank) return;
  if (gives) add_traffic(world().rank, transfer.peer, transfer.out);
  if (takes) add_traffic(transfer.peer, world().rank, transfer.in);
}

}  // namespace sonde::runtime::mpi
