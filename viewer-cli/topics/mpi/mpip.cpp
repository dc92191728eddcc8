// The verbose text report of mpiP 3.5, with one level for each call site. Byte counts are written in full
// where mpiP rounds them to four digits: scripts read both.
#include <fmt/format.h>
#include <fmt/printf.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "common/installation.hpp"
#include "common/text.hpp"
#include "viewer-cli/text/names.hpp"
#include "viewer-cli/topics/mpi/topic.hpp"

namespace sonde::viewer {
namespace {

constexpr std::size_t line_width = 75;
constexpr std::size_t top_count = 20;
constexpr double ms_per_second = 1e3;

// Scripts split rows at blanks.
std::string one_word(std::string_view text) {
  std::string word = printable(text);
  std::ranges::replace(word, ' ', '_');
  return word.empty() ? "[unknown]" : word;
}

double percent_of(double part, double whole) { return 100 * share_of(part, whole); }

// mpiP has three sections for bytes.
struct Volume {
  const char* aggregate_title;
  const char* share_heading;
  const char* detail_title;
  bool (*covers)(const MpiSite& site);
};

bool is_sent(const MpiSite& site) {
  constexpr std::array<std::string_view, 6> only_timed{"Alltoallv", "Alltoallw",      "Scatterv",
                                                       "Exscan",    "Reduce_scatter", "Reduce_scatter_block"};
  return site.kind != schema::mpi::kinds::file && site.kind != schema::mpi::kinds::one_sided &&
         std::ranges::count(only_timed, site.call) == 0;
}

constexpr std::array volumes{
    Volume{"Sent Message Size", "Sent%", "Message Sent statistics (all, sent bytes)", is_sent},
    Volume{"I/O Size", "I/O%", "I/O statistics (all, I/O bytes)",
           [](const MpiSite& site) { return site.kind == schema::mpi::kinds::file; }},
    Volume{"RMA Origin Size", "I/O%", "RMA statistics (all, origin bytes)",
           [](const MpiSite& site) { return site.kind == schema::mpi::kinds::one_sided; }}};

class MpipReport {
 public:
  MpipReport(const Analysis& analysis, Output& output)
      : analysis_(analysis), output_(output), mpi_(read_mpi(analysis)) {
    std::erase_if(mpi_.sites, [](const MpiSite& site) { return site.total.count == 0; });
    for (const MpiSite& site : mpi_.sites) by_name_.push_back(&site);
    std::ranges::stable_sort(by_name_, {}, &MpiSite::call);
    for (const auto& [number, rank] : mpi_.ranks) {
      all_.application_seconds += rank.application_seconds;
      all_.calls += rank.calls;
    }
  }

  void write() {
    header();
    rank_times();
    call_sites();
    aggregate_time();
    for (const Volume& volume : volumes) aggregate_bytes(volume);
    detailed_time();
    for (const Volume& volume : volumes) detailed_bytes(volume);
    heading("End of Report");
  }

 private:
  template <class... Arguments>
  void line(const char* format, const Arguments&... arguments) {
    output_.write(fmt::sprintf(format, arguments...) + "\n");
  }

  void heading(const std::string& title) {
    const std::string rule(line_width, '-');
    output_.write(fmt::format("{0}\n{1:-<{2}}\n{0}\n", rule, "@--- " + title + " ", line_width));
  }

  std::ptrdiff_t id_of(const MpiSite& site) const { return &site - mpi_.sites.data() + 1; }

  void header() {
    const RunFacts& run = analysis_.run();
    const Thread* thread = mpi_.ranks.empty() ? nullptr : mpi_.ranks.begin()->second.thread;
    const Process first = thread != nullptr && thread->process ? run.processes[*thread->process] : Process();
    const auto date = [](std::int64_t ns) {
      return local_time(std::max<std::int64_t>(ns, 0), "%Y %m %d %T");
    };
    const auto entry = [&](const char* key, const std::string& value) {
      line("@ %-25s: %s", key, printable(value));
    };
    line("@ mpiP");
    line("@ Command : %s ", printable(first.command));
    entry("Version", "3.5.0");
    entry("MPIP Build date", fmt::format("written by Sonde {}", version()));
    entry("Start time", date(first.start_ns));
    entry("Stop time", date(first.updated_ns));
    entry("Timer Used", "clock_gettime");
    entry("MPIP env var", "[null]");
    entry("Collector Rank", std::to_string(first.rank));
    entry("Collector PID", std::to_string(first.pid));
    entry("Final Output Dir", ".");
    entry("Report generation", "Single collector task");
    for (const auto& [number, rank] : mpi_.ranks)
      entry("MPI Task Assignment", fmt::format("{} {}", number, run.hosts[rank.thread->host]));
    line("");
  }

  void rank_times() {
    const auto row = [&](const std::string& task, const MpiRank& rank) {
      line("%4s %10.3g %10.3g    %5.2f", task, rank.application_seconds, rank.calls.seconds.sum,
           percent_of(rank.calls.seconds.sum, rank.application_seconds));
    };
    heading("MPI Time (seconds)");
    line("Task    AppTime    MPITime     MPI%%");
    for (const auto& [number, rank] : mpi_.ranks) row(std::to_string(number), rank);
    row("*", all_);
  }

  void call_sites() {
    const CallTree& tree = analysis_.tree();
    const auto file_of = [&](const MpiSite& site) {
      const Site& place = tree.site(site.site.best(tree));
      return one_word(base_name(place.file.empty() ? place.module : place.file));
    };
    const auto function_of = [&](const MpiSite& site) { return one_word(site.site.function_name(tree)); };
    std::size_t file_width = 18, function_width = 24;
    for (const MpiSite& site : mpi_.sites) {
      file_width = std::max(file_width, file_of(site).size());
      function_width = std::max(function_width, function_of(site).size());
    }
    heading(fmt::format("Callsites: {}", mpi_.sites.size()));
    line(" ID Lev %-*s  Line %-*s MPI_Call", file_width, "File/Address", function_width, "Parent_Funct");
    for (const MpiSite& site : mpi_.sites) {
      line("%3d %3d %-*s %5d %-*s %s", id_of(site), 0, file_width, file_of(site),
           tree.site(site.site.best(tree)).line, function_width, function_of(site), one_word(site.call));
    }
  }

  static double variation_of(const MpiSite& site) {
    const auto ranks = static_cast<double>(site.by_rank.size());
    const double mean = site.total.seconds.sum / ranks;
    double squares = 0;
    for (const auto& [rank, calls] : site.by_rank) squares += std::pow(calls.seconds.sum - mean, 2);
    return share_of(std::sqrt(share_of(squares, ranks - 1)), mean);
  }

  void aggregate_time() {
    heading("Aggregate Time (top twenty, descending, milliseconds)");
    line("Call                 Site       Time    App%%    MPI%%      Count    COV");
    for (const MpiSite& site : std::span(mpi_.sites).first(std::min(top_count, mpi_.sites.size()))) {
      const double time = site.total.seconds.sum;
      line("%-20s %4d %10.3g  %6.2f  %6.2f %10.0f %6.2f", one_word(site.call), id_of(site),
           time * ms_per_second, percent_of(time, all_.application_seconds),
           percent_of(time, all_.calls.seconds.sum), site.total.count, variation_of(site));
    }
  }

  std::vector<const MpiSite*> sites_with(const Volume& volume) const {
    std::vector<const MpiSite*> sites = by_name_;
    std::erase_if(sites, [&](const MpiSite* site) {
      return !volume.covers(*site) || site->total.stated_bytes.sum == 0;
    });
    return sites;
  }

  void aggregate_bytes(const Volume& volume) {
    std::vector<const MpiSite*> sites = sites_with(volume);
    if (sites.empty()) return;
    const auto bytes_of = [](const MpiSite* site) { return site->total.stated_bytes.sum; };
    double total = 0;
    for (const MpiSite* site : sites) total += bytes_of(site);
    std::ranges::stable_sort(sites, std::greater(), bytes_of);
    heading(fmt::format("Aggregate {} (top twenty, descending, bytes)", volume.aggregate_title));
    line("Call                 Site      Count      Total       Avrg %6s", volume.share_heading);
    for (const MpiSite* site : std::span(sites).first(std::min(top_count, sites.size()))) {
      line("%-20s %4d %10.0f %10.0f %10.3g %6.2f", one_word(site->call), id_of(*site), site->total.count,
           bytes_of(site), bytes_of(site) / site->total.count, percent_of(bytes_of(site), total));
    }
  }

  // `row` gets each rank of a site, and then all of them as `*`.
  template <class WriteRow>
  void by_site_and_rank(const std::vector<const MpiSite*>& sites, WriteRow row) {
    for (const MpiSite* site : sites) {
      if (site != sites.front()) line("");
      for (const auto& [rank, calls] : site->by_rank) {
        if (calls.count > 0) row(*site, std::to_string(rank), calls, mpi_.ranks.at(rank));
      }
      row(*site, "*", site->total, all_);
    }
  }

  void detailed_time() {
    std::size_t pairs = 0;
    for (const MpiSite& site : mpi_.sites) pairs += site.by_rank.size();
    heading(fmt::format("Callsite Time statistics (all, milliseconds): {}", pairs));
    line("Name              Site Rank  Count      Max     Mean      Min   App%%   MPI%%");
    by_site_and_rank(by_name_, [&](const MpiSite& site, const std::string& task, const MpiCalls& calls,
                                   const MpiRank& whole) {
      const Tally& time = calls.seconds;
      line("%-17s %4d %4s %6.0f %8.3g %8.3g %8.3g %6.2f %6.2f", one_word(site.call), id_of(site), task,
           calls.count, time.max * ms_per_second, time.sum / calls.count * ms_per_second,
           time.min * ms_per_second, percent_of(time.sum, whole.application_seconds),
           percent_of(time.sum, whole.calls.seconds.sum));
    });
  }

  void detailed_bytes(const Volume& volume) {
    const std::vector<const MpiSite*> sites = sites_with(volume);
    if (sites.empty()) return;
    heading(fmt::format("Callsite {}", volume.detail_title));
    line("Name              Site Rank   Count       Max      Mean       Min       Sum");
    by_site_and_rank(
        sites, [&](const MpiSite& site, const std::string& task, const MpiCalls& calls, const MpiRank&) {
          const Tally& bytes = calls.stated_bytes;
          if (bytes.sum == 0) return;
          line("%-17s %4d %4s %7.0f %9.0f %9.4g %9.0f %9.0f", one_word(site.call), id_of(site), task,
               calls.count, bytes.max, bytes.sum / calls.count, bytes.min, bytes.sum);
        });
  }

  const Analysis& analysis_;
  Output& output_;
  MpiProfile mpi_;
  std::vector<const MpiSite*> by_name_;
  MpiRank all_;
};

}  // namespace

void write_mpip(const Analysis& analysis, Output& output) { MpipReport(analysis, output).write(); }

}  // namespace sonde::viewer
