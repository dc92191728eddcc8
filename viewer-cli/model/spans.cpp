#include "viewer-cli/model/spans.hpp"

#include <algorithm>
#include <mutex>

#include "common/error.hpp"

namespace sonde::viewer {

using schema::TimePart;

struct TimeSpans::PartShares {
  std::once_flag is_known;
  std::vector<std::pair<TimePart, std::vector<double>>> by_context;
};

bool has_history(const Experiment& experiment) {
  return !experiment.run.threads.empty() && (experiment.timelines || experiment.has_trace());
}

std::uint64_t origin_ns(const Experiment& experiment) {
  if (!experiment.timelines) return experiment.database->trace_begin_ns();
  std::uint64_t earliest = UINT64_MAX;
  for (const Process& process : whole_run(experiment).run.processes) {
    if (!process.skipped) earliest = std::min<std::uint64_t>(earliest, process.start_ns);
  }
  return earliest;
}

// A trace's last point only ends the one before it.
std::size_t Track::size() const { return trace_.size() > 0 ? trace_.size() - 1 : points_.size(); }

TimeSpan Track::operator[](std::size_t step) const {
  if (trace_.size() > 0) {
    const database::TracePoint point = trace_[step];
    return {{seconds_since(origin_ns_, point.time_ns), seconds_since(origin_ns_, trace_[step + 1].time_ns)},
            point.context};
  }
  const schema::timeline::Point point = points_[step];
  const auto start_of = [&](std::size_t cell) { return life_.from + static_cast<double>(cell) * cell_; };
  return {life_.within({start_of(step), start_of(step + 1)}),
          id_at<database::ContextId>(point.path() < context_count_ ? point.path() : 0), point.part()};
}

std::size_t Track::count_until(double time) const {
  constexpr double longest_run = 1e9;
  if (size() == 0 || time < 0) return 0;
  if (trace_.size() > 0) {
    const auto time_ns = static_cast<std::uint64_t>(std::min(time, longest_run) * 1e9);
    return std::min(trace_.count_until(origin_ns_ + time_ns), size());
  }
  return static_cast<std::size_t>(
      std::clamp((time - life_.from) / cell_ + 1, 0.0, static_cast<double>(size())));
}

double Track::resolution() const {
  return trace_.size() < 2 ? cell_ : ((*this)[size() - 1].to - (*this)[0].from) / static_cast<double>(size());
}

TimeSpans::TimeSpans(const Experiment& experiment, Preference preference)
    : experiment_(whole_run(experiment)), shares_(std::make_shared<PartShares>()) {
  if (!has_history(experiment_))
    throw Error(
        "this database has no trace and no timeline; `sonde run` records a timeline, and `sonde run -t` "
        "both");
  reads_traces_ = experiment_.has_trace() && (preference == Preference::trace || !experiment_.timelines);
  origin_ns_ = origin_ns(experiment_);
  constexpr double shortest_run = 1e-9;
  duration_ =
      std::max(experiment_.has_trace() ? seconds_since(origin_ns_, experiment_.database->trace_end_ns()) : 0,
               shortest_run);
  for (const Process& process : experiment_.run.processes) {
    if (experiment_.timelines && !process.skipped) duration_ = std::max(duration_, life(process).to);
  }
}

Stretch TimeSpans::life(const Process& process) const {
  const double from = seconds_since(origin_ns_, process.start_ns);
  return {from, from + process.wall_seconds};
}

Track TimeSpans::track(const Thread& thread) const {
  Track track;
  track.origin_ns_ = origin_ns_;
  if (reads_traces_) {
    track.trace_ = experiment_.database->trace(thread.profile);
  } else if (thread.process) {
    const database::Lane lane = experiment_.timelines->lane(thread.profile);
    track.points_ = lane.points;
    track.cell_ = static_cast<double>(lane.cell_ns) * 1e-9;
    track.life_ = life(experiment_.run.processes[*thread.process]);
    track.context_count_ = experiment_.database->contexts().size();
  }
  return track;
}

void TimeSpans::for_each(const Thread& thread, Stretch stretch,
                         const std::function<void(const TimeSpan&)>& visit) const {
  const Track steps = track(thread);
  TimeSpan open{{0, 0}};
  const auto close = [&] {
    const TimeSpan span{open.within(stretch), open.context, open.part};
    if (span.length() > TimeSpan::rounding && span.context != database::ContextId::root) visit(span);
  };
  const std::size_t end = steps.count_until(stretch.to);
  for (std::size_t step = std::max<std::size_t>(steps.count_until(stretch.from), 1) - 1; step < end; ++step) {
    const TimeSpan next = steps[step];
    if (next.context != open.context || next.part != open.part) {
      close();
      open = next;
    }
    open.to = next.to;
  }
  close();
}

void TimeSpans::divide(const TimeSpan& span, const std::function<void(TimePart, double)>& visit) const {
  const std::optional<TimeMetrics>& time = experiment_.time;
  if (span.part || !time || experiment_.default_metric() != time->wall)
    return visit(span.part.value_or(TimePart::cpu), span.length());
  std::call_once(shares_->is_known, [&] {
    const std::vector<double> wall = experiment_.values(time->wall);
    for (std::size_t part = 1; part < time->parts.size(); ++part) {
      if (experiment_.metrics[time->parts.at(part)].total == 0) continue;
      std::vector<double> shares = experiment_.values(time->parts.at(part));
      std::ranges::transform(shares, wall, shares.begin(), share_of);
      shares_->by_context.emplace_back(id_at<TimePart>(part), std::move(shares));
    }
  });
  constexpr double rounding = 1e-9;
  double on_cpu = 1;
  for (const auto& [part, shares] : shares_->by_context) {
    const double share = shares[index_of(span.context)];
    if (share > 0) visit(part, share * span.length());
    on_cpu -= share;
  }
  if (on_cpu > rounding) visit(TimePart::cpu, on_cpu * span.length());
}

}  // namespace sonde::viewer
