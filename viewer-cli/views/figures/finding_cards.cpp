#include <algorithm>
#include <map>
#include <set>

#include "viewer-cli/findings/findings.hpp"
#include "viewer-cli/topics/hangs/topic.hpp"
#include "viewer-cli/views/figures/figures.hpp"
#include "viewer-cli/views/source.hpp"

namespace sonde::viewer {
namespace {

// The line that a finding names. A function's first line says little, so its costliest comes with it.
std::set<std::uint32_t> lines_to_mark(const CallTree& tree, SiteId id, const CostedFile& file) {
  const Site& site = tree.site(id);
  std::set<std::uint32_t> marked{site.line};
  const auto cost_within = [&](const auto& line) {
    return line.second.function == id ? line.second.cost.inclusive : 0;
  };
  const auto costliest = std::ranges::max_element(file.lines, {}, cost_within);
  if (costliest != file.lines.end() && cost_within(*costliest) > 0) marked.insert(costliest->first);
  return marked;
}

// `places` lie in one file. There are no lines if it is not at hand.
Excerpt excerpt_at(const Analysis& analysis, const SourceCosts& costs, const std::vector<SiteId>& places) {
  constexpr std::uint32_t lines_before = 2, lines_after = 3, lines_of_loop = 6;
  constexpr int longest_line = 240;
  const CallTree& tree = analysis.tree();
  const std::string_view path = tree.site(places.front()).file;
  const Listing listing(analysis, costs.file(path), places.front());
  std::set<std::uint32_t> marked, shown;
  for (const SiteId place : places) {
    const std::uint32_t after = tree.site(place).kind == Kind::loop ? lines_of_loop : lines_after;
    for (const std::uint32_t number : lines_to_mark(tree, place, listing.costs())) {
      if (number > listing.size()) continue;
      marked.insert(number);
      const std::uint32_t last = std::min(number + after, listing.size());
      for (std::uint32_t near = std::max(number, lines_before + 1) - lines_before; near <= last; ++near)
        shown.insert(near);
    }
  }
  Excerpt excerpt{std::string(path)};
  for (const std::uint32_t number : shown) {
    const auto costed = listing.costs().lines.find(number);
    const double cost = costed != listing.costs().lines.end() ? costed->second.cost.inclusive : 0;
    excerpt.lines.push_back({number, Line(without_tabs(listing.text(number))).cut_to(longest_line).plain(),
                             share_of(cost, analysis.total()), marked.contains(number)});
  }
  return excerpt;
}

// A deadlock has a place for each party.
std::vector<Excerpt> excerpts_of(const Analysis& analysis, const SourceCosts& costs, const Finding& finding) {
  constexpr std::size_t most_places = 4;
  std::vector<SiteId> places{finding.site};
  for (const SiteId place : finding.absorbs) {
    if (is_deadlock(finding) && places.size() < most_places && std::ranges::count(places, place) == 0)
      places.push_back(place);
  }
  std::map<std::string_view, std::vector<SiteId>> by_file;
  for (const SiteId place : places) {
    if (const Site& site = analysis.tree().site(place); site.line != 0) by_file[site.file].push_back(place);
  }
  std::vector<Excerpt> excerpts;
  for (const auto& [path, in_file] : by_file) {
    if (Excerpt excerpt = excerpt_at(analysis, costs, in_file); !excerpt.lines.empty())
      excerpts.push_back(std::move(excerpt));
  }
  return excerpts;
}

}  // namespace

void show_findings(const Analysis& analysis, std::span<const Finding> findings, Illustrated& page) {
  if (findings.empty()) return;
  const SourceCosts costs(analysis);
  bool has_source = false;
  for (const Finding& finding : findings) {
    FindingCard card{.headline = finding.headline, .detail = finding.detail, .remedy = finding.remedy};
    if (finding.bytes > 0) {
      card.amount = quantity(finding.bytes, Unit::bytes);
      card.amount_meaning = "of memory";
    } else if (finding.seconds > 0) {
      card.amount = seconds(finding.seconds);
      card.amount_meaning = finding.kind.has_saving ? "could be saved"
                            : is_deadlock(finding)  ? "stuck"
                                                    : "spent there";
    }
    card.excerpts = excerpts_of(analysis, costs, finding);
    has_source = has_source || !card.excerpts.empty();
    page.finding(card);
  }
  if (has_source) {
    page.paragraph({.text = "Beside a source line is its share of " + analysis.metric().name +
                            ", with all that it calls.",
                    .style = Style::faint});
  }
}

}  // namespace sonde::viewer
