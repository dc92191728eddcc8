// From a rank's chunks to its calls, operations and samples. The two ends of a request become one operation.
#include "hpcrun-like/format/mpi_reader.hpp"

#include <numeric>
#include <tuple>

#include "hpcrun-like/format/mpi_layout.hpp"

namespace sonde::measurement {
namespace {

using namespace schema::mpi;

constexpr std::uint64_t end_of_time = ~std::uint64_t{0};

bool is_sound(const MpiWindowsRecord& record) {
  const Strata& strata = record.strata;
  constexpr unsigned most_bits = 60;
  return record.rank < record.size && strata.count > 0 && strata.count <= Strata::most &&
         strata.bits >= least_window_bits && strata.bits <= most_bits &&
         strata.first < (end_of_time >> strata.bits) - strata.count &&
         record.application.from_ns <= record.application.to_ns &&
         std::ranges::all_of(
             std::span(strata.window_bits, strata.count),
             [&](unsigned bits) { return bits >= least_window_bits && bits <= strata.bits; });
}

struct End {
  MpiOperationEntry entry;
  std::uint32_t call;

  auto operation() const {
    return std::tie(entry.posted_ns, entry.communicator, entry.kind, entry.peer, entry.tag, entry.number);
  }
};

class ChunkReader {
 public:
  ChunkReader(StoredProcess& file, MpiRecord& record) : file_(file), record_(record) {}

  // A thread's chunks come together, and in order.
  void read(const MpiChunk& chunk, const PlacedProfile& profile) {
    if (chunk.previous != last_serial_) call_ = no_call;
    last_serial_ = chunk.serial;
    Bytes rest = Bytes(chunk.entries).first(std::min<std::size_t>(chunk.used, MpiChunk::capacity));
    const auto take = [&]<class Entry>(const Entry& entry) {
      if (rest.size() >= sizeof entry) add(entry, profile);
      rest = rest.subspan(std::min(rest.size(), sizeof entry));
    };
    while (!rest.empty()) {
      switch (load<MpiEntryType>(rest)) {
        case MpiEntryType::call: take(load<MpiCallEntry>(rest)); break;
        case MpiEntryType::operation: take(load<MpiOperationEntry>(rest)); break;
        case MpiEntryType::sample: take(load<MpiSampleEntry>(rest)); break;
        default: call_ = no_call; return file_.missing("MPI calls are missing");
      }
    }
  }

  std::vector<End> ends;

 private:
  static std::uint32_t node_at(const PlacedProfile& profile, std::uint32_t item) {
    return item < profile.node_of.size() ? profile.node_of[item] : 0;
  }

  bool is_kept(std::uint64_t from_ns, std::uint64_t last_ns) const {
    const auto next = std::ranges::upper_bound(record_.kept, from_ns, {}, &Span::to_ns);
    return from_ns <= last_ns && next != record_.kept.end() && next->from_ns <= last_ns;
  }

  void add(const MpiCallEntry& entry, const PlacedProfile& profile) {
    call_ = no_call;
    if (entry.kind > CallKind::paused || !is_kept(entry.entry_ns, entry.exit_ns)) return;
    call_ = record_.calls.size();
    record_.calls.push_back(
        {entry.entry_ns, entry.exit_ns, profile.index, node_at(profile, entry.item), entry.kind});
  }

  void add(const MpiOperationEntry& entry, const PlacedProfile& /*profile*/) {
    if (call_ != no_call && entry.kind <= OperationKind::neighbour && entry.step <= MpiStep::cancels)
      ends.push_back({entry, call_});
  }

  void add(const MpiSampleEntry& entry, const PlacedProfile& profile) {
    if (!is_kept(entry.time_ns, entry.time_ns)) return;
    record_.samples.push_back(
        {entry.time_ns, entry.weight_ns, profile.index, node_at(profile, entry.item), entry.is_blocked != 0});
  }

  StoredProcess& file_;
  MpiRecord& record_;
  std::uint64_t last_serial_ = 0;
  std::uint32_t call_ = no_call;
};

// The calls of several threads come one thread after another.
void sort_calls(std::vector<Call>& calls, std::vector<End>& ends) {
  if (std::ranges::is_sorted(calls, {}, &Call::entry_ns)) return;
  std::vector<std::uint32_t> order(calls.size()), place(calls.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t index) { return calls[index].entry_ns; });
  std::vector<Call> sorted;
  sorted.reserve(calls.size());
  for (const std::uint32_t index : order) {
    place[index] = sorted.size();
    sorted.push_back(calls[index]);
  }
  calls = std::move(sorted);
  for (End& end : ends) end.call = place[end.call];
}

std::uint32_t call_entered_at(const std::vector<Call>& calls, std::uint64_t time_ns) {
  const auto found = std::ranges::lower_bound(calls, time_ns, {}, &Call::entry_ns);
  return found != calls.end() && found->entry_ns == time_ns ? found - calls.begin() : no_call;
}

std::vector<Operation> join_ends(std::vector<End>& ends, const std::vector<Call>& calls) {
  std::ranges::stable_sort(ends, {}, &End::operation);
  std::vector<Operation> operations;
  for (auto end = ends.begin(); end != ends.end();) {
    const End& first = *end;
    const MpiOperationEntry& entry = first.entry;
    Operation operation{entry.communicator, entry.posted_ns, entry.peer, entry.tag, entry.number};
    operation.kind = entry.kind;
    bool is_cancelled = false;
    for (; end != ends.end() && end->operation() == first.operation(); ++end) {
      const MpiStep step = end->entry.step;
      if (step == MpiStep::posts || step == MpiStep::posts_and_completes) operation.posted_by = end->call;
      if (step != MpiStep::posts) operation.completed_by = end->call;
      is_cancelled |= step == MpiStep::cancels;
    }
    if (operation.posted_by == no_call) operation.posted_by = call_entered_at(calls, entry.posted_ns);
    if (!is_cancelled) operations.push_back(operation);
  }
  return operations;
}

// A wildcard gets its number when it completes, and a thread when its call returns. MPI matches in the order
// of posting, so the numbers of each peer and tag are dealt out again in that order.
void number_by_posting(std::vector<Operation>& operations) {
  std::vector<Operation*> messages;
  for (Operation& operation : operations) {
    if (operation.kind <= OperationKind::receive && operation.number != unnumbered)
      messages.push_back(&operation);
  }
  const auto channel = [](const Operation* one) {
    return std::tie(one->communicator, one->kind, one->peer, one->tag);
  };
  std::ranges::stable_sort(messages, {}, channel);
  std::vector<std::uint32_t> numbers;
  for (auto first = messages.begin(); first != messages.end();) {
    numbers.clear();
    for (auto next = first; next != messages.end() && channel(*next) == channel(*first); ++next)
      numbers.push_back((*next)->number);
    std::ranges::sort(numbers);
    for (const std::uint32_t number : numbers) (*first++)->number = number;
  }
}

}  // namespace

std::optional<MpiRecord> read_mpi_record(StoredProcess& file,
                                         const std::map<std::uint32_t, PlacedProfile>& profiles) {
  if (!file.mpi_windows) return std::nullopt;
  const auto stored = file.mpi_windows->fixed<MpiWindowsRecord>();
  if (!is_sound(stored)) {
    file.missing("the record of MPI calls is damaged");
    return std::nullopt;
  }
  MpiRecord record{.rank = stored.rank,
                   .size = stored.size,
                   .application = stored.application,
                   .is_finalized = stored.is_finalized != 0,
                   .stratum_bits = stored.strata.bits,
                   .kept = stored.strata.kept<std::vector<Span>>(),
                   .losses = stored.losses};

  std::map<std::pair<std::uint32_t, std::uint64_t>, MpiChunk> chunks;
  for (RecordBody& body : file.mpi_chunks) {
    const auto chunk = body.fixed<MpiChunk>();
    if (chunk.serial != 0 && chunk.serial == chunk.serial_again && profiles.contains(chunk.profile))
      chunks.emplace(std::pair(chunk.profile, chunk.serial), chunk);
  }
  ChunkReader reader(file, record);
  for (const auto& [key, chunk] : chunks) reader.read(chunk, profiles.at(chunk.profile));

  sort_calls(record.calls, reader.ends);
  record.operations = join_ends(reader.ends, record.calls);
  number_by_posting(record.operations);
  std::ranges::stable_sort(record.samples, {}, &Sample::time_ns);
  for (const Call& call : record.calls) {
    if (!record.is_finalized) record.application.to_ns = std::max(record.application.to_ns, call.exit_ns);
  }
  return record;
}

}  // namespace sonde::measurement
