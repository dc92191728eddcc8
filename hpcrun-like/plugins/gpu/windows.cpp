#include "hpcrun-like/plugins/gpu/windows.hpp"

#include <algorithm>
#include <bit>

namespace sonde::gpu {
namespace {

using schema::mpi::least_window_bits;
using schema::mpi::Span;
using schema::mpi::stratum_at;
using schema::nccl::surviving_part;

constexpr unsigned first_instant_bits = 18, most_bits = 60;
// Few, because a step of training is long, and a window should hold some.
constexpr std::uint64_t most_strata = 16;

std::uint64_t instant_at(std::uint64_t time_ns, unsigned bits) {
  return surviving_part(stratum_at(time_ns, bits), 0).from_ns;
}

}  // namespace

template <class Row>
void Windows::Pool<Row>::add(const Row& row) {
  if (free.empty()) {
    Row* made = make();
    if (made == nullptr) return;
    free.push_back(made);
  }
  *used.emplace_back(free.back()) = row;
  free.pop_back();
}

template <class Row>
template <class Test>
void Windows::Pool<Row>::keep_if(Test test) {
  std::erase_if(used, [&](Row* row) {
    if (test(*row)) return false;
    *free.emplace_back(row) = {};
    return true;
  });
}

Windows::Windows(WindowsRow& row, std::function<PartRow*()> make_part,
                 std::function<InstantRow*()> make_instant)
    : row_(row), parts_{std::move(make_part)}, instants_{std::move(make_instant)} {
  row_.instant_bits = first_instant_bits;
}

bool Windows::keeps(Span span) const {
  if (row_.window_bits == 0) return true;
  for (std::uint64_t time_ns = span.from_ns; time_ns < span.to_ns;) {
    const Span stratum = stratum_at(time_ns, row_.stratum_bits);
    const Span window = surviving_part(stratum, row_.window_bits);
    if (window.from_ns < span.to_ns && span.from_ns < window.to_ns) return true;
    time_ns = stratum.to_ns;
  }
  return false;
}

bool Windows::keeps(const InstantRow& instant) const {
  const std::uint64_t time_ns = instant.time_ns;
  return instant_at(time_ns, row_.instant_bits) == time_ns && keeps(Span{time_ns, time_ns + 1});
}

// Either the windows grow shorter or their strata longer. What survives was kept before.
bool Windows::halve(std::uint64_t now_ns) {
  const std::uint64_t elapsed_ns = now_ns - std::min(now_ns, row_.since_ns);
  if (row_.stratum_bits == most_bits) return false;
  if (row_.window_bits == 0) {
    row_.stratum_bits = std::max<unsigned>(std::bit_width(elapsed_ns / most_strata), least_window_bits + 1);
    row_.window_bits = row_.stratum_bits - 1;
  } else if (elapsed_ns >> row_.stratum_bits >= most_strata || row_.window_bits == least_window_bits) {
    ++row_.stratum_bits;
  } else {
    --row_.window_bits;
  }
  const auto is_kept = [&](const auto& row) { return keeps(row); };
  parts_.keep_if(is_kept);
  instants_.keep_if(is_kept);
  return true;
}

void Windows::add(std::span<const PartRow> parts) {
  if (parts.front().need != static_cast<std::uint64_t>(schema::nccl::Need::paused))
    row_.until_ns = std::max(row_.until_ns, parts.front().exit_ns);
  while (keeps(parts.front()) && parts_.used.size() + parts.size() > most_rows) {
    if (!halve(parts.front().exit_ns)) return;
  }
  if (!keeps(parts.front())) return;
  for (const PartRow& part : parts) parts_.add(part);
}

void Windows::add(const InstantRow& instant) {
  while (instants_.used.size() == most_rows) {
    ++row_.instant_bits;
    instants_.keep_if([&](const InstantRow& row) { return keeps(row); });
  }
  if (keeps(instant)) instants_.add(instant);
}

std::vector<std::uint64_t> Windows::instants_in(Span span) const {
  std::vector<std::uint64_t> instants;
  for (std::uint64_t time_ns = span.from_ns; time_ns < span.to_ns;
       time_ns = stratum_at(time_ns, row_.instant_bits).to_ns) {
    const std::uint64_t instant = instant_at(time_ns, row_.instant_bits);
    if (span.from_ns <= instant && instant < span.to_ns && keeps(Span{instant, instant + 1}))
      instants.push_back(instant);
  }
  return instants;
}

}  // namespace sonde::gpu
