#include "viewer-cli/model/stretch_times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "common/error.hpp"
#include "common/parallel.hpp"

namespace sonde::viewer {
namespace {

using database::ContextId;

// Sightings that give a share: over all threads, and on one.
constexpr double sightings_for_share = 8, sightings_for_own_share = 100;

}  // namespace

StretchTimes::StretchTimes(const Experiment& run, Stretch stretch)
    : run_(run),
      spans_(run, TimeSpans::Preference::trace),
      stretch_(stretch.within({0, spans_.duration()})),
      threads_(run.database->profile_count()) {
  if (stretch_.length() <= 0) {
    throw Error(
        fmt::format("--from and --to leave nothing of the run, which lasts {}", seconds(spans_.duration())));
  }
  if (run.has_trace() && run.timelines && run.time && run.default_metric() != run.time->wall)
    timelines_.emplace(run);
  const std::vector<Thread>& threads = run.run.threads;
  parallel_for(threads.size(), allowed_cores(), [&](std::size_t index, unsigned /*worker*/) {
    threads_[index_of(threads[index].profile)] = read(threads[index]);
  });
  share_out();
}

StretchTimes::ThreadEntries StretchTimes::read(const Thread& thread) const {
  std::vector<Entry> entries;
  std::size_t merged = 0;
  const auto merge = [&] {
    const auto key = [](const Entry& entry) { return std::pair(entry.context, entry.part); };
    std::ranges::sort(entries, {}, key);
    merged = 0;
    for (const Entry& entry : entries) {
      if (merged > 0 && key(entries[merged - 1]) == key(entry)) {
        entries[merged - 1].inside += entry.inside;
        entries[merged - 1].all += entry.all;
      } else {
        entries[merged++] = entry;
      }
    }
    entries.resize(merged);
  };
  const auto add = [&](const TimeSpan& span, schema::TimePart part, double time) {
    // A long trace does not fit in memory.
    constexpr std::size_t least_unmerged = 1 << 14;
    const double inside = span.within(stretch_).length();
    entries.push_back(
        {span.context, part, inside > TimeSpan::rounding ? time * inside / span.length() : 0, time});
    if (entries.size() > 2 * merged + least_unmerged) merge();
  };
  double resolution = spans_.resolution(thread);
  if (!timelines_ || thread.is_stream) {
    spans_.for_each(thread, {}, [&](const TimeSpan& span) {
      spans_.divide(span, [&](schema::TimePart part, double time) { add(span, part, time); });
    });
  } else {
    // A trace of CPU time has no waits, and its samples weigh the same however far apart they are.
    double on_cpu = 0, samples = 0;
    timelines_->for_each(thread, {}, [&](const TimeSpan& span) {
      const schema::TimePart part = span.part.value_or(schema::TimePart::cpu);
      if (part != schema::TimePart::cpu) return add(span, part, span.length());
      on_cpu += span.length();
    });
    const Track trace = spans_.track(thread);
    for (std::size_t step = 0; step < trace.size(); ++step)
      samples += trace[step].context != ContextId::root ? 1 : 0;
    resolution = share_of(on_cpu, samples);
    for (std::size_t step = 0; step < trace.size(); ++step) {
      if (trace[step].context != ContextId::root) add(trace[step], schema::TimePart::cpu, resolution);
    }
  }
  merge();
  entries.shrink_to_fit();
  return {std::move(entries), resolution};
}

void StretchTimes::share_out() {
  struct Sums {
    double inside = 0, all = 0, sightings = 0;
  };
  const std::span<const database::Context> contexts = run_.database->contexts();
  std::vector<Sums> sums(contexts.size());
  const auto add = [&](ContextId context, const Sums& more) {
    Sums& sum = sums[index_of(context)];
    sum = {sum.inside + more.inside, sum.all + more.all, sum.sightings + more.sightings};
  };
  for (const auto& [entries, resolution] : threads_) {
    for (const Entry& entry : entries)
      add(entry.context, {entry.inside, entry.all, share_of(entry.all, resolution)});
  }
  for (std::size_t context = contexts.size(); context-- > 1;) add(contexts[context].parent, sums[context]);
  shares_.assign(contexts.size(), stretch_.length() / spans_.duration());
  for (std::size_t context = 0; context < contexts.size(); ++context) {
    if (sums[context].sightings >= sightings_for_share) {
      shares_[context] = sums[context].inside / sums[context].all;
    } else if (context > 0) {
      shares_[context] = share(contexts[context].parent);
    }
  }
}

std::span<const StretchTimes::Entry> StretchTimes::below(const Thread& thread, ContextId context) const {
  const std::vector<Entry>& entries = threads_[index_of(thread.profile)].entries;
  return {std::ranges::lower_bound(entries, context, {}, &Entry::context),
          std::ranges::lower_bound(entries, run_.database->context(context).end, {}, &Entry::context)};
}

void StretchTimes::add_own(const Thread& thread, TimeParts parts, std::span<double> by_context) const {
  for (const Entry& entry : below(thread, ContextId::root)) {
    if (parts[index_of(entry.part)]) by_context[index_of(entry.context)] += entry.inside;
  }
}

double StretchTimes::inclusive(const Thread& thread, TimeParts parts, ContextId context) const {
  double sum = 0;
  for (const Entry& entry : below(thread, context)) sum += parts[index_of(entry.part)] ? entry.inside : 0;
  return sum;
}

double StretchTimes::share(const Thread& thread, ContextId context) const {
  double inside = 0, all = 0;
  for (const Entry& entry : below(thread, context)) {
    inside += entry.inside;
    all += entry.all;
  }
  return all > sightings_for_own_share * resolution(thread) ? inside / all : share(context);
}

}  // namespace sonde::viewer
