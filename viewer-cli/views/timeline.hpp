#pragma once

// Threads and streams against time, coloured by the function at one depth of the stack.

#include <array>
#include <vector>

#include "viewer-cli/model/traces.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/topics/mpi/replayed.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

// The function in each cell of one line; the root where nothing ran.
using Strip = std::vector<SiteId>;

// For each cell, the node that stands for it: what ran at its middle. A vote among several probes would
// favour the commonest function.
std::vector<Node> probe_cells(const Traces& traces, std::size_t lane, Stretch window, int cells);
Strip strip_of(const Traces& traces, const std::vector<Node>& nodes, int depth);

// Many more probes of some lanes than they have cells, for a palette's shares.
std::vector<Strip> survey(const Traces& traces, const std::vector<std::size_t>& lanes, Stretch window,
                          int cells, int depth);

// Gives the functions that fill most cells a colour and a letter each, which they keep while they are on
// show.
class Palette {
 public:
  Palette(const Analysis& analysis, bool has_colour) : tree_(analysis.tree()), has_colour_(has_colour) {}

  // If `wanted` has flags, only those sites get colours.
  void choose(const std::vector<Strip>& strips, const std::vector<bool>& wanted = {});
  // With `colours_all`, functions that were not chosen get some colour too.
  Line draw(const Strip& strip, int cursor = -1, bool colours_all = false) const;
  Lines legend(int width, std::size_t most_lines) const;

 private:
  std::size_t slot_of(SiteId site) const;
  Style style_of(SiteId site, bool colours_all) const;

  const CallTree& tree_;
  bool has_colour_;
  std::array<SiteId, fill_count> slots_{};
  std::vector<std::pair<SiteId, double>> shares_;  // of those that have a slot, the largest first
  double other_share_ = 0;
};

Line time_axis(Stretch window, int cells);
// The rank that the critical path is on, cell by cell; blank where no calls were recorded.
Line critical_ranks(const std::vector<PathLeg>& path, Stretch window, int cells);
inline constexpr std::string_view critical_ranks_label = "critical";
// "rank 3", "rank 3 t1", "rank 0 gpu1 s7": as short as the lanes allow.
std::string lane_label(const Traces& traces, std::size_t lane);

void report_timeline(const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
