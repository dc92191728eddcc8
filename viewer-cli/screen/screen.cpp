#include "viewer-cli/screen/screen.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "viewer-cli/screen/deferred.hpp"
#include "viewer-cli/screen/display.hpp"
#include "viewer-cli/screen/viewer.hpp"

namespace sonde::viewer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Follows a job for as long as one of its processes has not ended.
class JobWatch {
 public:
  JobWatch(Viewer& viewer, Refresh refresh) : viewer_(viewer), refresh_(std::move(refresh)) { describe(); }

  // Whether the viewer has something new to show.
  bool poll() {
    if (!refresh_ || !is_unfinished() || Clock::now() < due_) return false;
    if (!work_.is_busy()) {
      started_ = Clock::now();
      work_.request(refresh_);
    }
    try {
      const auto result = work_.take(0ms);
      if (!result) return false;
      if (*result) viewer_.update(*result);
      describe();
    } catch (const Error& error) {
      viewer_.set_remark(error.what());
    }
    // The job may share this machine, so building its database gets a quarter of the time at most.
    due_ = Clock::now() + std::max<Clock::duration>(3 * (Clock::now() - started_), 1s);
    return true;
  }

 private:
  bool is_unfinished() const {
    const RunFacts& run = viewer_.experiment().run;
    return std::ranges::any_of(run.processes,
                               [](const Process& process) {
                                 return process.ending == schema::run::endings::none &&
                                        process.exit_status == 0 && !process.skipped;
                               }) ||
           (run.is_recorded && run.processes.size() < run.launched_ranks);
  }

  void describe() { viewer_.set_remark(refresh_ && viewer_.experiment().run.seems_to_run() ? "live" : ""); }

  Viewer& viewer_;
  Refresh refresh_;
  Deferred<std::shared_ptr<const Experiment>> work_;
  Clock::time_point started_, due_ = Clock::now() + 1s;
};

}  // namespace

bool has_screen() { return Display::is_possible(); }

void run_screen(std::shared_ptr<const Analysis> analysis, std::span<const View> tabs, const View& first,
                const Terminal& terminal, const Refresh& refresh) {
  const Display display(terminal);
  Viewer viewer(std::move(analysis), display.terminal(), tabs, first);
  JobWatch job(viewer, refresh);
  Size drawn;
  bool is_prepared = false;
  for (bool has_news = true;;) {
    if (job.poll() || has_news || viewer.is_busy() || display.size() != drawn)
      display.show(viewer.draw(drawn = display.size()));
    if (!viewer.is_busy() && !std::exchange(is_prepared, true)) viewer.prepare();
    const Event event = display.read(viewer.is_busy() ? 10ms : 250ms);
    has_news = event.key != key::none;
    if (event.key == key::hang_up || (has_news && !viewer.handle(event))) return;
  }
}

}  // namespace sonde::viewer
