#include "viewer-cli/model/experiment.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/error.hpp"
#include "common/text.hpp"
#include "prof-db/format/database.hpp"
#include "viewer-cli/model/comparison.hpp"

namespace sonde::viewer {
namespace {

using database::Scope;

// "perf::Task-Clock" and "CPUTIME (sec)" as people type them: "task_clock" and "cputime".
std::string plain_name(std::string_view name) {
  name = trimmed(name.substr(0, name.find(" (")));
  if (const std::size_t prefix = name.rfind("::"); prefix != name.npos) name.remove_prefix(prefix + 2);
  std::string plain = lower_case(name);
  std::ranges::replace(plain, '-', '_');
  return plain;
}

std::vector<Metric> read_metrics(const database::Database& database) {
  const database::Table& table = database.tables().table("metrics");
  const database::Column names = table.column("name");
  std::vector<Metric> metrics;
  for (const database::Metric& stored : database.metrics()) {
    Metric& metric =
        metrics.emplace_back(Metric{.name = std::string(stored.name), .unit = unit_of(stored.name)});
    if (const auto sum = stored.sum(Scope::execution)) {
      metric.total = database.summary_value(database::ContextId::root, *sum);
    } else if (const auto instance = stored.instance(Scope::execution)) {
      metric.total = database.statistics(database::ContextId::root, *instance).sum;
    }
    // HPCToolkit keeps no count of samples, so its default period is assumed.
    if (metric.is_clock() && metric.unit == Unit::seconds) metric.sample_weight = 0.005;
    for (std::size_t row = 0; row < table.rows; ++row) {
      if (names.text(row) != stored.name) continue;
      metric.event = table.column("event").text(row);
      metric.multiplexed = table.column("multiplexed").integer(row) != 0;
      metric.samples = table.column("sampled").integer(row) != 0 ? table.column("samples").integer(row) : 0;
      if (metric.samples > 0) metric.sample_weight = metric.total / static_cast<double>(metric.samples);
    }
  }
  return metrics;
}

// Larger values would overflow when they are squared.
bool is_sound(double value) { return std::abs(value) < 1e150; }

Error unsound_value(const database::Database& database, std::string_view file) {
  return Error((database.directory() / file).string() + " is damaged: it holds a value that is not a number");
}

std::vector<double> checked(std::vector<double> values, const Experiment& experiment) {
  if (!std::ranges::all_of(values, [](double value) { return is_sound(value); }))
    throw unsound_value(*experiment.database, "profile.db");
  return values;
}

}  // namespace

bool Metric::is_clock() const {
  constexpr std::array<std::string_view, 9> clocks{"cputime",    "realtime",     "wallclock",
                                                   "time",       "task_clock",   "cycles",
                                                   "cpu_cycles", "papi_tot_cyc", "cpu_clock"};
  return std::ranges::find(clocks, plain_name(name)) != clocks.end();
}

bool Experiment::has_trace() const { return !is_comparison() && database->has_traces(); }

std::vector<std::string> Experiment::metric_names() const {
  std::vector<std::string> names;
  names.reserve(metrics.size());
  for (const Metric& metric : metrics) names.push_back(metric.name);
  return names;
}

std::optional<std::size_t> Experiment::metric_named(std::string_view name) const {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  if (found == metrics.end()) return std::nullopt;
  return found - metrics.begin();
}

std::size_t Experiment::find_metric(const std::string& name) const {
  if (const auto exact = metric_named(name)) return *exact;
  const std::vector<std::string> names = metric_names();
  if (const auto alike = std::ranges::find(names, plain_name(name), plain_name); alike != names.end()) {
    return alike - names.begin();
  }
  if (name.starts_with('$')) {
    if (const auto number = parse_unsigned(name.substr(1)); number && *number < names.size()) return *number;
  }
  if (const auto clock = clock_metric(); clock && name == "time") return *clock;
  throw Error("unknown metric '" + name + "'; this database has: " + joined(names, ", "));
}

std::optional<std::size_t> Experiment::clock_metric() const {
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < metrics.size(); ++index) {
    if (!metrics[index].is_clock() || metrics[index].total <= 0) continue;
    if (metrics[index].unit == Unit::seconds) return index;
    if (!found) found = index;
  }
  return found;
}

std::size_t Experiment::default_metric() const {
  if (const auto clock = clock_metric()) return *clock;
  const auto merit = [](const Metric& metric) {
    return metric.total == 0 ? 0 : metric.name == "GPUOP (sec)" ? 3 : metric.unit == Unit::seconds ? 2 : 1;
  };
  return std::ranges::max_element(metrics, {}, merit) - metrics.begin();
}

std::vector<double> Experiment::values(std::size_t metric) const {
  if (is_comparison()) return comparison->values.at(metric);
  if (metric < database->metrics().size()) {
    if (const auto sum = database->metrics()[metric].sum(Scope::execution)) {
      return checked(database->summary_values(*sum), *this);
    }
  }
  std::vector<const Thread*> all;
  all.reserve(run.threads.size());
  for (const Thread& thread : run.threads) all.push_back(&thread);
  return values(metric, all);
}

std::vector<double> Experiment::values(std::size_t metric, std::span<const Thread* const> threads) const {
  std::vector<double> sums(database->contexts().size());
  if (metric >= database->metrics().size()) return sums;
  if (const auto instance = database->metrics()[metric].instance(Scope::execution)) {
    for (const Thread* thread : threads) database->add_values(thread->profile, *instance, sums);
  }
  return checked(std::move(sums), *this);
}

void Experiment::add_by_profile(std::size_t metric, database::ContextId context,
                                std::span<double> sums) const {
  if (is_comparison() || metric >= database->metrics().size()) return;
  const auto instance = database->metrics()[metric].instance(Scope::execution);
  if (!instance) return;
  for (const auto& [profile, value] : database->values_at(context, *instance)) {
    if (!is_sound(value)) throw unsound_value(*database, "cct.db");
    sums[index_of(profile)] += value;
  }
}

std::filesystem::path Experiment::source_path(const Site& site) const {
  std::error_code ignored;
  for (const std::filesystem::path& path :
       {database->copied_source(site.source), std::filesystem::path(site.file)}) {
    if (!path.empty() && is_regular_file(path, ignored)) return path;
  }
  return {};
}

std::shared_ptr<const Experiment> open_experiment(const std::filesystem::path& directory) {
  auto experiment = std::make_shared<Experiment>();
  experiment->database = std::make_shared<database::Database>(directory);
  const database::Database& database = *experiment->database;
  experiment->title = database.title();
  experiment->tree = read_call_tree(database);
  experiment->metrics = read_metrics(database);
  experiment->run = read_run_facts(database);
  // So that a run that measured nothing still has a report, which says why.
  if (experiment->metrics.empty()) experiment->metrics.push_back({.name = "nothing"});
  return experiment;
}

}  // namespace sonde::viewer
