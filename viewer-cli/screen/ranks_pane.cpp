#include <algorithm>
#include <array>

#include "viewer-cli/report/renderers.hpp"
#include "viewer-cli/screen/deferred.hpp"
#include "viewer-cli/screen/panes.hpp"
#include "viewer-cli/views/ranks.hpp"

namespace sonde::viewer {
namespace {

constexpr std::array ranks_keys{
    KeyHelp{"b", "by rank/thread/node", "group by rank, by thread or by node"},
    KeyHelp{"s", "sort", "plot and sort by the next column, or list in order"},
    KeyHelp{"a", "whole program", "the whole program, or the code selected in the last tab"},
    KeyHelp{"e", "", "inclusive or exclusive cost"},
    KeyHelp{"Enter", "only this one", "limit every view to the selected rank, thread or node"},
};

class RanksPane final : public Pane {
 public:
  RanksPane(Session& session, Placement placement) : session_(session), placement_(placement) {}

  void load() override {
    focus_ = {};
    is_current_ = false;
  }

  void show(const Focus& focus) override {
    if (focus.row == focus_.row) return;
    focus_ = focus;
    if (focus && !keeps_scope_) scope_ = focus.outline->order().scope;
    // What has no cost of its own is of interest for its callees.
    if (focus && focus.row->costs[0].exclusive == 0) scope_ = Scope::inclusive;
    is_current_ = false;
  }

  bool follows() const override { return true; }

  Lines draw(Size size) override {
    if (!is_current_) request();
    if (auto result = work_.take(brief_wait)) {
      shown_ = std::move(*result);
      if (sort_key_) sort();
    }
    Lines lines{work_.is_busy() ? title().add("  working …", Style::faint) : title()};
    if (!shown_ || work_.is_busy()) return lines;
    const Distribution& distribution = shown_->distribution;
    append(lines, text_lines({.width = size.width},
                             [&](Report& report) { distribution.report_statistics(report); }));
    const int left = size.height - static_cast<int>(lines.size());
    // The list of a few members is a plot in itself, so it is the plots that give way.
    const int list_height =
        static_cast<int>(std::min<std::size_t>(distribution.size(), placement_ == Placement::tab ? 6 : 0)) +
        2;
    const int plot_height = std::min(left - list_height - (left > 12 ? 1 : 0), std::max(left / 2, 8));
    if (plot_height >= 4 && distribution.size() > (placement_ == Placement::tab ? 1 : 4)) {
      if (left > 12) lines.emplace_back();
      append(lines, draw_plots(distribution.plots(size.width), size.width, std::min(plot_height, 14)));
    }
    if (left > 12) lines.emplace_back();
    lines.push_back(distribution.list_heading(size.width));
    list_top_ = static_cast<int>(lines.size());
    scroller_.fit(static_cast<int>(distribution.size()), size.height - list_top_);
    for (int position = scroller_.top; position < scroller_.end(); ++position) {
      Line line = distribution.list_row(position, size.width);
      lines.push_back(position == scroller_.cursor && placement_ == Placement::tab
                          ? line.pad_to(size.width).select()
                          : line);
    }
    return lines;
  }

  void handle(const Event& event) override {
    if (scroller_.handle({event.key, event.x, event.y - list_top_})) return;
    switch (event.key) {
      case 'b': grouping_ = id_at<Grouping>((index_of(grouping()) + 1) % 3); break;
      case 'a': is_whole_ = !is_whole_; break;
      case 'e':
        scope_ = scope_ == Scope::inclusive ? Scope::exclusive : Scope::inclusive;
        keeps_scope_ = true;
        break;
      case 's':
        if (!shown_) return;
        sort_key_ = sort_key_.value_or(shown_->distribution.plotted()) + 1;
        return sort();
      case key::enter: return limit_to_selected();
      default: return;
    }
    is_current_ = false;
  }

  std::span<const KeyHelp> keys() const override { return ranks_keys; }
  Focus focus() override { return is_whole_ ? Focus() : focus_; }
  bool is_busy() const override { return work_.is_busy(); }

  bool find(Direction direction) override {
    if (!shown_) return false;
    const Distribution& distribution = shown_->distribution;
    const auto found =
        next_match(scroller_.cursor, static_cast<int>(distribution.size()), direction, [&](int position) {
          return session_.search->matches(distribution.label(distribution.member_at(position)));
        });
    if (found) scroller_.centre(*found);
    return found.has_value();
  }

 private:
  struct Shown {
    SharedAnalysis analysis;
    Distribution distribution;
  };

  Grouping grouping() const { return grouping_.value_or(natural_grouping(*session_.analysis)); }

  Line title() {
    const Focus code = focus();
    if (!code) return Line("The whole program", Style::heading);
    return Line(code.outline->name(*code.row), Style::heading)
        .add(scope_ == Scope::inclusive ? "  inclusive" : "  exclusive", Style::faint);
  }

  void request() {
    is_current_ = true;
    work_.request([analysis = session_.analysis, code = focus(), scope = scope_, by = grouping()] {
      const Extent extent = code ? code.outline->extent(*code.row, scope) : analysis->tree().whole();
      return Shown{analysis, Distribution(*analysis, extent, by)};
    });
  }

  // The key after the last measure stands for the order of numbers.
  void sort() {
    Distribution& distribution = shown_->distribution;
    const std::size_t measures = distribution.measures().size();
    sort_key_ = *sort_key_ % (measures + 1);
    distribution.sort(*sort_key_ < measures ? *sort_key_ : distribution.plotted(), *sort_key_ == measures);
  }

  void limit_to_selected() {
    if (!shown_ || shown_->distribution.size() == 0) return;
    const Spread& spread = shown_->distribution.measures().front().spread;
    const Thread& chosen = *spread.members.at(shown_->distribution.member_at(scroller_.cursor)).first;
    Numbers ranks;
    for (const Thread* thread : shown_->analysis->threads()) {
      const bool belongs =
          spread.grouping == Grouping::node ? thread->host == chosen.host : thread == &chosen;
      if (belongs && (ranks.empty() || ranks.back() != thread->rank)) ranks.push_back(thread->rank);
    }
    Settings settings = session_.analysis->settings();
    settings.ranks = NumberSet(ranges_text(ranks));
    if (spread.grouping == Grouping::thread && !chosen.is_stream) {
      settings.threads = NumberSet(std::to_string(chosen.number));
      if (shown_->analysis->run().is_child(chosen))
        settings.processes = NumberSet(std::to_string(*chosen.process));
    }
    session_.next_settings = std::move(settings);
  }

  Session& session_;
  Placement placement_;
  Focus focus_;
  bool is_whole_ = false;
  Scope scope_ = Scope::inclusive;
  bool keeps_scope_ = false;  // since the user chose it
  std::optional<Grouping> grouping_;
  std::optional<std::size_t> sort_key_;
  bool is_current_ = false;
  Deferred<Shown> work_;
  std::optional<Shown> shown_;
  Scroller scroller_;
  int list_top_ = 0;
};

}  // namespace

std::unique_ptr<Pane> ranks_pane(Session& session, Placement placement) {
  return std::make_unique<RanksPane>(session, placement);
}

}  // namespace sonde::viewer
