#include "prof-db/merge/census.hpp"

#include <memory>
#include <mutex>

#include "common/parallel.hpp"
#include "common/progress.hpp"

namespace sonde::prof {
namespace {

// Counters for each context, metric and scope, in stripes of neighbouring contexts. A stripe has a lock of
// its own, and counters only for the metrics that occur in it.
class Tally {
 public:
  Tally(std::size_t contexts, std::size_t metrics) : stripes_(contexts / width + 1), metrics_(metrics) {}

  BlockSize add(std::span<const Costs> all) {
    BlockSize size;
    std::uint32_t last_counted = database::no_index;
    for (auto costs = all.begin(); costs != all.end();) {
      const std::size_t number = costs->context / width;
      Stripe& stripe = stripes_[number];
      const std::scoped_lock lock(stripe.mutex);
      if (stripe.by_metric.empty()) stripe.by_metric.resize(metrics_);
      for (; costs != all.end() && costs->context / width == number; ++costs) {
        std::unique_ptr<Counters>& counters = stripe.by_metric[costs->metric];
        if (!counters) counters = std::make_unique<Counters>();
        unsigned stored = 0;
        for (unsigned scope = 0; scope < scope_count; ++scope) {
          const unsigned is_stored = costs->by_scope[scope] != 0 ? 1 : 0;
          (*counters)[costs->context % width][scope] += is_stored;
          stored += is_stored;
        }
        size.values += stored;
        if (stored > 0 && std::exchange(last_counted, costs->context) != costs->context) ++size.contexts;
      }
    }
    return size;
  }

  std::vector<Series> release() {
    std::vector<Series> series;
    for (std::uint32_t number = 0; number < stripes_.size(); ++number) {
      const auto by_metric = std::move(stripes_[number].by_metric);
      for (std::uint32_t place = 0; place < width; ++place) {
        for (std::uint32_t metric = 0; metric < by_metric.size(); ++metric) {
          for (unsigned scope = 0; by_metric[metric] && scope < scope_count; ++scope) {
            if (const std::uint32_t length = (*by_metric[metric])[place][scope])
              series.push_back({number * width + place, instance_id(metric, scope), length});
          }
        }
      }
    }
    return series;
  }

 private:
  static constexpr std::uint32_t width = 128;
  using Counters = std::array<std::array<std::uint32_t, scope_count>, width>;

  struct Stripe {
    std::mutex mutex;
    std::vector<std::unique_ptr<Counters>> by_metric;
  };

  std::vector<Stripe> stripes_;
  std::size_t metrics_;
};

void add_series(std::vector<Series>& all, const std::vector<Series>& more) {
  const auto key = [](const Series& series) { return std::pair(series.context, series.id); };
  std::vector<Series> sum;
  sum.reserve(std::max(all.size(), more.size()));
  auto known = all.begin();
  for (Series series : more) {
    for (; known != all.end() && key(*known) < key(series); ++known) sum.push_back(*known);
    if (known != all.end() && key(*known) == key(series)) series.length += known++->length;
    sum.push_back(series);
  }
  sum.insert(sum.end(), known, all.end());
  all = std::move(sum);
}

}  // namespace

Census take_census(const Job& job, const Collection& collection, const ContextTree& tree) {
  Census census;
  job.team.together([&] {
    Tally tally(tree.nodes.size(), collection.metrics.measured.size());
    census.profiles.resize(collection.profiles.size());
    std::vector<Propagator> propagators(job.settings.threads, Propagator(collection, tree));
    Progress progress("counting values", census.profiles.size(), job.log.shows_progress());
    parallel_for(census.profiles.size(), job.settings.threads, [&](std::size_t profile, unsigned worker) {
      census.profiles[profile] = tally.add(propagators[worker].costs_of(profile));
      progress.advance();
    });
    census.series = tally.release();
  });
  job.team.gather_to_all(census.profiles);
  job.team.reduce(census.series, add_series);
  job.team.broadcast(census.series);
  return census;
}

}  // namespace sonde::prof
