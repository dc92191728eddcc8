#include "viewer-cli/topics/mpi/efficiency.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/model/rank_sample.hpp"
#include "viewer-cli/report/illustrated.hpp"
#include "viewer-cli/topics/mpi/model.hpp"

namespace sonde::viewer {
namespace {

constexpr double acceptable = 0.8;

std::optional<Efficiency> efficiency_from(const std::map<std::uint32_t, double>& useful, double elapsed) {
  Efficiency efficiency{.elapsed = elapsed};
  for (const auto& [rank, time] : useful) {
    const double bounded = std::clamp(time, 0.0, elapsed);
    efficiency.mean_useful += bounded / static_cast<double>(useful.size());
    if (bounded > efficiency.most_useful)
      std::tie(efficiency.most_useful, efficiency.busiest_rank) = std::pair(bounded, rank);
  }
  return useful.size() > 1 && efficiency.most_useful > 0 ? std::optional(efficiency) : std::nullopt;
}

std::string rounded(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string factors_of(const Efficiency& efficiency) {
  const std::string start = fmt::format("{} = {} load balance × ", rounded(efficiency.parallel()),
                                        rounded(efficiency.load_balance()));
  if (!efficiency.useful_on_path) return start + rounded(efficiency.communication()) + " communication";
  return start + fmt::format("{} serialisation × {} transfer", rounded(*efficiency.serialisation()),
                             rounded(*efficiency.transfer()));
}

std::string what_matters(const Efficiency& efficiency) {
  if (efficiency.parallel() >= acceptable)
    return fmt::format("The ranks work for most of the time, so {} costs little.", efficiency.library);
  const double least =
      std::min({efficiency.load_balance(), efficiency.serialisation().value_or(efficiency.communication()),
                efficiency.transfer().value_or(1)});
  if (least == efficiency.load_balance())
    return fmt::format("Load balance matters most: rank {} works for {}, and the mean is {}.",
                       efficiency.busiest_rank, seconds(efficiency.most_useful),
                       seconds(efficiency.mean_useful));
  if (least == efficiency.serialisation())
    return fmt::format("Serialisation matters most: ranks take turns to hold each other up, for {}.",
                       seconds(*efficiency.useful_on_path - efficiency.most_useful));
  if (least == efficiency.transfer())
    return fmt::format("Transfer matters most: {} takes {} even when no rank is late.", efficiency.library,
                       seconds(efficiency.elapsed - *efficiency.useful_on_path));
  return fmt::format("Communication matters most: even the busiest rank spends {} in MPI.",
                     seconds(efficiency.elapsed - efficiency.most_useful));
}

Efficiencies figure_of(const Efficiency& efficiency) {
  Efficiencies figure{{{"Parallel efficiency", efficiency.parallel(),
                        efficiency.library == "MPI" ? "time outside MPI, after MPI_Init"
                                                    : "time in which NCCL holds up no GPU"},
                       {"Load balance", efficiency.load_balance(), "a mean rank's work, to the busiest's"}},
                      acceptable,
                      what_matters(efficiency)};
  if (efficiency.useful_on_path) {
    figure.factors.push_back({"Serialisation", *efficiency.serialisation(), "falls if ranks take turns"});
    figure.factors.push_back({"Transfer", *efficiency.transfer(), "falls with the time to move data"});
  } else {
    figure.factors.push_back(
        {"Communication", efficiency.communication(), "the busiest rank's time outside MPI"});
  }
  return figure;
}

}  // namespace

std::optional<double> Efficiency::serialisation() const {
  return useful_on_path ? std::optional(share_of(most_useful, *useful_on_path)) : std::nullopt;
}

std::optional<double> Efficiency::transfer() const {
  return useful_on_path ? std::optional(share_of(*useful_on_path, elapsed)) : std::nullopt;
}

std::optional<Efficiency> efficiency_of(const Analysis& analysis) {
  if (const auto job = whole_job(analysis.experiment())) {
    if (job->most_useful_seconds <= 0) return std::nullopt;
    return Efficiency{.elapsed = job->elapsed_seconds,
                      .mean_useful = job->mean_useful_seconds,
                      .most_useful = job->most_useful_seconds,
                      .busiest_rank = job->busiest_rank};
  }
  if (const std::optional<Replayed> replayed = read_replay(analysis); replayed && replayed->path) {
    std::optional<Efficiency> efficiency = efficiency_from(replayed->useful, replayed->elapsed);
    // With free transfers the run would still take as long as its busiest rank.
    if (efficiency) {
      efficiency->library = replayed->library();
      efficiency->useful_on_path =
          std::clamp(replayed->path->useful, efficiency->most_useful, efficiency->elapsed);
    }
    return efficiency;
  }
  // A zoom leaves out calls, and merged runs are not one job.
  if (!has_mpi(analysis.experiment()) || analysis.settings().zoom || analysis.run().runs_merged > 1)
    return std::nullopt;
  std::map<std::uint32_t, double> useful;
  double elapsed = 0;
  for (const auto& [number, rank] : read_mpi(analysis).ranks) {
    useful[number] = rank.application_seconds - rank.seconds;
    elapsed = std::max(elapsed, rank.application_seconds);
  }
  return efficiency_from(useful, elapsed);
}

void report_efficiency(const Analysis& analysis, Report& report) {
  const std::optional<Efficiency> efficiency = efficiency_of(analysis);
  if (!efficiency) return;
  report.facts("efficiency", {{"parallel", efficiency->parallel()},
                              {"load_balance", efficiency->load_balance()},
                              {"communication", efficiency->communication()},
                              {"serialisation", efficiency->serialisation()},
                              {"transfer", efficiency->transfer()},
                              {"elapsed_seconds", efficiency->elapsed},
                              {"comment", what_matters(*efficiency)}});
  if (Illustrated* page = illustrated(report)) return page->efficiencies(figure_of(*efficiency));
  report.gap();
  report.paragraph(
      {Line("Efficiency  ", Style::heading), factors_of(*efficiency), Style::plain, {}, {Need::remark}});
  report.paragraph({Line("  "), what_matters(*efficiency), Style::faint, {}, {Need::side_table}});
}

}  // namespace sonde::viewer
