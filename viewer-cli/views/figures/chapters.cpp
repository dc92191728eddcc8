// A reader of a page cannot ask for another view, so the summary's page holds them.

#include <array>

#include "common/error.hpp"
#include "viewer-cli/model/spread.hpp"
#include "viewer-cli/text/choice.hpp"
#include "viewer-cli/topics/hangs/topic.hpp"
#include "viewer-cli/views/figures/figures.hpp"
#include "viewer-cli/views/ranks.hpp"
#include "viewer-cli/views/views.hpp"

namespace sonde::viewer {
namespace {

struct TopicChapter {
  std::string_view view;
  std::string_view title;
  Illustrated::Opening opening = Illustrated::Opening::on_request;
};
constexpr std::array topic_chapters{TopicChapter{"waits", "Waits", Illustrated::Opening::open},
                                    TopicChapter{"gpu", "GPUs", Illustrated::Opening::open},
                                    TopicChapter{"mpi", "MPI"},
                                    TopicChapter{"openmp", "OpenMP"},
                                    TopicChapter{"kokkos", "Kokkos"},
                                    TopicChapter{"memory", "Memory"},
                                    TopicChapter{"io", "I/O"},
                                    TopicChapter{"python", "Python"},
                                    TopicChapter{"system", "System"}};

void show_topic(const TopicChapter& chapter, const Analysis& analysis, const ViewOptions& options,
                Illustrated& page) {
  const View& view = choose(all_views(), chapter.view, "view");
  if (!view.is_offered(analysis.experiment())) return;
  page.chapter(chapter.title, chapter.opening);
  // As on the screen, a view that has nothing for these choices says why.
  try {
    view.write(analysis, options, page);
  } catch (const Error& error) {
    page.paragraph({.text = error.what(), .style = Style::faint});
  }
}

}  // namespace

std::unique_ptr<Analysis> preferring(const Analysis& analysis, std::size_t metric) {
  if (analysis.primary() == metric || !analysis.settings().metrics.empty()) return nullptr;
  Settings settings = analysis.settings();
  settings.metrics = {analysis.experiment().metrics[metric].name};
  return std::make_unique<Analysis>(analysis.shared_experiment(), std::move(settings));
}

void show_course(const Analysis& analysis, const ViewOptions& options, Illustrated& page) {
  show_topic({"now", "Last seen", Illustrated::Opening::open}, analysis, options, page);
  const FlameFigure figure = flame_against_time(analysis);
  open_chapter(page, figure.charts.empty() ? "Flame graph" : "Over time");
  page.flame(figure);
}

void show_other_views(const Analysis& analysis, const ViewOptions& options, Illustrated& page) {
  if (has_spread(analysis) && analysis.total() != 0) {
    open_chapter(page, natural_grouping(analysis) == Grouping::rank ? "Ranks" : "Threads");
    // Wall time also shows the ranks that are blocked or have no core.
    const std::optional<TimeMetrics>& time = analysis.experiment().time;
    const std::unique_ptr<Analysis> wall = time ? preferring(analysis, time->wall) : nullptr;
    report_ranks(wall ? *wall : analysis, options, page);
  }
  const bool is_hung = is_deadlocked(analysis);
  for (const TopicChapter& chapter : topic_chapters) {
    // A hang would pass for a poor efficiency, or for idle GPUs.
    if (chapter.opening != Illustrated::Opening::open || !is_hung)
      show_topic(chapter, analysis, options, page);
  }
}

}  // namespace sonde::viewer
