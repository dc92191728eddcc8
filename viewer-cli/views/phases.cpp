#include "viewer-cli/views/phases.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/model/census.hpp"
#include "viewer-cli/model/phases.hpp"
#include "viewer-cli/model/sums.hpp"
#include "viewer-cli/report/illustrated.hpp"
#include "viewer-cli/views/site_table.hpp"

namespace sonde::viewer {
namespace {

// Of the elapsed time: the waits that call for a look at other threads, and the work there that is shown.
constexpr double notable_wait = 0.1;
constexpr double notable_work = 0.05;

// "81% formatting text, 9% I/O", or "MPI" for one that is nothing else.
std::string composition(const Phase& phase, int room = INT32_MAX) {
  constexpr double nearly_all = 0.95, least = 0.1;
  constexpr std::size_t most = 3;
  std::vector<std::string> parts;
  for (const auto& [ingredient, seconds] : phase.ingredients) {
    const double share = share_of(seconds, phase.seconds);
    if (share >= nearly_all) return std::string(ingredient.name);
    if (!parts.empty() && (share < least || parts.size() == most)) break;
    parts.push_back(fmt::format("{:.0f}% {}", 100 * share, ingredient.name));
  }
  while (parts.size() > 1 && std::ssize(joined(parts, ", ")) > room) parts.pop_back();
  return joined(parts, ", ");
}

// "train  train.py:20 → DataLoader.__next__". What follows the arrow gives way first.
Line place_of(const CallTree& tree, const Phase& phase, int room) {
  constexpr int shortest_call = 12;
  if (phase.is_rest()) return Line("the rest", Style::faint);
  const Site& site = tree.site(phase.site.best(tree));
  const std::string name = phase.name(tree);
  const std::string place = is_unnamed(site) ? fmt::format("+{:#x}", site.offset)
                            : site.line != 0 ? site.location()
                                             : "";
  const int place_room = place.empty() ? 0 : static_cast<int>(place.size()) + 2;
  const int name_room = std::max(room - place_room, room / 2);
  // A script's top level has no name of its own.
  Line line = name == "<module>" ? Line(place, Style::strong)
                                 : Line(fitted_name(name, name_room), Style::strong)
                                       .cut_to(name_room)
                                       .add(place.empty() ? "" : "  " + place, Style::loop);
  const SiteId next = phase.inner.function != SiteId::root ? phase.inner.function : phase.callee;
  const Site& call = tree.site(next);
  const int call_room = room - line.width() - 3;
  const bool is_import = call.file.starts_with("<frozen importlib");
  if (next != SiteId::root && phase.site.is_known(tree) && !is_unnamed(call) && !is_import &&
      call_room >= shortest_call)
    line.add(" › ", Style::faint).add(fitted_name(call.short_name(), call_room));
  return line.cut_to(room).link_to(phase.site.best(tree));
}

// A place and what it consists of, in two columns where there is room.
class Labels {
 public:
  Labels(const CallTree& tree, const std::vector<Phase>& phases) : tree_(tree), phases_(phases) {}

  Line of(const Phase& phase, int room) const {
    int places = 0, compositions = 0;
    for (const Phase& other : phases_) {
      places = std::max(places, place_of(tree_, other, room).width());
      compositions = std::max(compositions, static_cast<int>(composition(other, room * 2 / 5).size()));
    }
    const int place_room = std::max(std::min(places, room - compositions - 2), room / 2);
    return place_of(tree_, phase, place_room)
        .pad_to(place_room + 2)
        .add(composition(phase, room - place_room - 2))
        .cut_to(room);
  }

 private:
  const CallTree& tree_;
  const std::vector<Phase>& phases_;
};

Table phases_table(std::string_view key, const CallTree& tree, const std::vector<Phase>& phases,
                   double elapsed) {
  const auto describe = [&tree, &phases, elapsed](const Phase& phase) {
    const Site& place = tree.site(phase.site.best(tree));
    const auto library =
        std::ranges::find_if(phase.ingredients, [](const auto& part) { return part.first.is_library; });
    const bool has_library = library != phase.ingredients.end();
    return Values{phase.name(tree),
                  text_or_nothing(place.file),
                  number_or_nothing(place.line),
                  phase.seconds,
                  share_of(phase.seconds, elapsed),
                  text_or_nothing(tree.site(phase.site.function).module),
                  full_name_of(tree, phase.callee),
                  full_name_of(tree, phase.inner.function),
                  phase.seconds_of(Use::computing),
                  phase.seconds_of(Use::mpi),
                  phase.seconds_of(Use::io),
                  phase.seconds_of(Use::waiting),
                  phase.seconds_of(Use::no_core),
                  has_library ? library->first.name : Value(),
                  has_library ? library->second : Value(),
                  composition(phase),
                  Fitted([&](int room) { return Labels(tree, phases).of(phase, room); }),
                  Fitted([&](int room) { return place_of(tree, phase, room); })};
  };
  return {key,
          {"name",
           "file",
           {"line", Type::number},
           {"seconds", Type::seconds},
           {"share", Type::share},
           "module",
           "call",
           "mostly_in",
           {"computing", Type::seconds},
           {"mpi", Type::seconds},
           {"io", Type::seconds},
           {"waiting", Type::seconds},
           {"ready", Type::seconds},
           "library",
           {"library_seconds", Type::seconds},
           "consists_of",
           derived("label"),
           derived("place")},
          rows_of(phases, all_rows, describe)};
}

Layout phases_layout(Report& report, std::function<Priority(std::size_t)> priority) {
  Layout layout{.columns = {{"", "seconds", Show::value, 9},
                            {"", "share", Show::value, 7},
                            {"", "label", Show::fill, report.width()}},
                .is_compact = true,
                .priority = std::move(priority)};
  if (illustrated(report) != nullptr) {
    layout.columns.back() = {"", "share", Show::bar, 1, Style::bar};
    layout.columns.insert(layout.columns.end(),
                          {{"", "place", Show::fill, report.width() * 2 / 3}, {"", "consists_of"}});
  }
  return layout;
}

// What the leading threads may be waiting for.
std::vector<Phase> work_beside(const Analysis& analysis, const Elapsed& elapsed,
                               const std::vector<Phase>& phases, std::size_t most) {
  double waits = 0;
  for (const Phase& phase : phases) {
    for (const auto& [ingredient, seconds] : phase.ingredients)
      waits += ingredient == ingredients::waiting ? seconds : 0;
  }
  if (waits < notable_wait * elapsed.seconds()) return {};
  std::vector<Phase> beside = phases_beside(analysis, elapsed, most);
  std::erase_if(beside, [&](const Phase& phase) {
    return phase.is_rest() || phase.seconds < notable_work * elapsed.seconds();
  });
  return beside;
}

}  // namespace

std::string meaning_of_elapsed(const Experiment& experiment) {
  if (experiment.time) return "elapsed";
  return fmt::format("sampled on {}", has_only_sums(experiment) ? summed_threads : "the main thread");
}

void report_phases(const Analysis& analysis, const ViewOptions& options, Report& report) {
  constexpr double least_rest = 0.001;
  constexpr std::size_t first_rows = 2, main_rows = 4, usual_beside = 3;
  const CallTree& tree = analysis.tree();
  const Elapsed elapsed(analysis);
  std::vector<Phase> phases = phases_of(analysis, elapsed, options.most_rows(usual_phase_count));
  if (phases.size() > 1 && phases.back().is_rest() && phases.back().seconds < least_rest * elapsed.seconds())
    phases.pop_back();
  if (!phases.empty()) {
    report.heading(fmt::format("Phases of the {} {}{}", seconds(elapsed.seconds()),
                               meaning_of_elapsed(analysis.experiment()),
                               take_census(analysis).ranks > 1 ? ", on a mean rank" : ""));
  }
  report.table(phases_table("phases", tree, phases, elapsed.seconds()),
               phases_layout(report, [](std::size_t row) {
                 return Priority{row < first_rows  ? Need::always
                                 : row < main_rows ? Need::main_row
                                                   : Need::early_row,
                                 row};
               }));

  const std::vector<Phase> beside = work_beside(analysis, elapsed, phases, options.most_rows(usual_beside));
  if (!beside.empty()) {
    report.paragraph({Line("  "),
                      "Meanwhile, on a CPU in other threads and processes:",
                      Style::faint,
                      {},
                      {Need::main_row}});
  }
  report.table(phases_table("meanwhile", tree, beside, elapsed.seconds()),
               phases_layout(report, [](std::size_t row) {
                 return Priority{row == 0 ? Need::main_row : Need::later_row, row};
               }));
}

}  // namespace sonde::viewer
