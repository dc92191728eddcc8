#include "viewer-cli/views/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "common/files.hpp"
#include "common/text.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

constexpr std::uintmax_t largest_source = 32 << 20;
constexpr int wide_listing = 90;

// Empty if the file cannot be read.
std::vector<std::string> read_lines(const std::filesystem::path& path) {
  std::error_code error;
  if (path.empty() || file_size(path, error) > largest_source) return {};
  std::vector<std::string> lines;
  try {
    lines = split(read_file(path), '\n');
  } catch (const Error&) {
    return {};
  }
  if (lines.back().empty()) lines.pop_back();
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
  }
  return lines;
}

std::string without_tabs(std::string_view text) {
  std::string result;
  for (const char letter : text)
    result.append(letter == '\t' ? 8 - result.size() % 8 : 1, letter == '\t' ? ' ' : letter);
  return result;
}

// The lines that a report is about.
class LineChoice {
 public:
  LineChoice(const Analysis& analysis, const ViewOptions& options, double usual_share)
      : least_(options.min_share.value_or(options.all || options.search ? 0 : usual_share) *
               analysis.total()) {
    if (options.search)
      functions_ = analysis.matching_sites(*options.search, Analysis::Match::names_and_paths);
  }

  std::vector<std::uint32_t> in(const CostedFile& file) const {
    std::vector<std::uint32_t> numbers;
    for (const auto& [number, line] : file.lines) {
      if (line.cost.inclusive != 0 && line.cost.inclusive >= least_ &&
          (functions_.empty() || functions_[index_of(line.function)])) {
        numbers.push_back(number);
      }
    }
    return numbers;
  }

 private:
  double least_;
  std::vector<bool> functions_;
};

void print_listing(const Analysis& analysis, const Listing& listing, const std::vector<std::uint32_t>& chosen,
                   bool whole, Page& page) {
  constexpr std::uint32_t context = 2;
  std::set<std::uint32_t> numbers(chosen.begin(), chosen.end());
  for (const std::uint32_t number : chosen) {
    for (std::uint32_t near = std::max(number, context + 1) - context;
         near <= listing.size() && near <= number + context; ++near)
      numbers.insert(near);
  }
  // A mark for one missing line would take as much room as the line.
  for (const std::uint32_t number : numbers) {
    if (number < listing.size() && numbers.contains(number + 2)) numbers.insert(number + 1);
  }
  for (std::uint32_t number = 1; whole && number <= listing.size(); ++number) numbers.insert(number);
  page.add({listing.title().cut_to(page.limit()), Listing::heading(page.width())});
  std::uint32_t previous = 0;
  for (const std::uint32_t number : numbers) {
    if (number != previous + 1 && listing.has_text() && !whole) {
      const CostedLine& next =
          listing.costs().lines.at(*std::ranges::lower_bound(chosen, std::min(number, chosen.back())));
      page.add(Line()
                   .pad_to(Listing::heading(page.width()).width() - 1)
                   .add("⋮ " + analysis.tree().site(next.function).short_name(), Style::faint)
                   .cut_to(page.limit()));
    }
    Line line = listing.row(number, page.width());
    if (!listing.has_text())
      line.add("in " + analysis.tree().site(listing.costs().lines.at(number).function).short_name(),
               Style::faint);
    page.add(line.cut_to(page.limit()));
    previous = number;
  }
  page.add(Line());
}

}  // namespace

std::uint32_t CostedFile::hottest_line() const {
  const auto hottest = std::ranges::max_element(lines, {}, [](const auto& line) {
    return std::pair(line.second.cost.exclusive, line.second.cost.inclusive);
  });
  return hottest == lines.end() ? 1 : hottest->first;
}

void SourceCosts::add_up_sites() {
  constexpr Node lookahead = 24;
  const CallTree& tree = analysis_.tree();
  const Costs& costs = analysis_.costs();
  std::vector<Node> covered(tree.sites.size());
  std::vector<bool> has_line(tree.sites.size());
  for (std::size_t site = 0; site < has_line.size(); ++site) has_line[site] = tree.sites[site].line != 0;
  for (Node node = 1; node < tree.size(); ++node) {
    // In a large program, nearly every site would miss the cache.
    const std::size_t coming = index_of(tree[std::min(node + lookahead, tree.size() - 1)].site);
    __builtin_prefetch(&by_site_[coming]);
    __builtin_prefetch(&covered[coming]);
    const TreeNode& here = tree[node];
    if (costs.inclusive[node] == 0) continue;
    CostedLine& line = by_site_[index_of(here.site)];
    if (line.site == SiteId::root) line = {.site = here.site, .function = tree[here.frame].site};
    // Some costs, such as a GPU kernel's, are charged to a function as a whole. Its first line takes them.
    if (is_frame(here.kind)) line.cost.exclusive += costs.exclusive[node];
    if (here.kind != Kind::line || !has_line[index_of(here.site)]) continue;
    line.cost.exclusive += costs.exclusive[node];
    by_site_[index_of(tree[here.frame].site)].cost.exclusive -= costs.exclusive[node];
    if (node < covered[index_of(here.site)]) continue;
    covered[index_of(here.site)] = here.end;
    line.cost.inclusive += costs.inclusive[node];
  }
}

SourceCosts::SourceCosts(const Analysis& analysis)
    : analysis_(analysis), by_site_(analysis.tree().sites.size()) {
  add_up_sites();
  const CallTree& tree = analysis.tree();
  const Costs& costs = analysis.costs();
  std::unordered_map<database::FileId, File*> by_number;  // quicker, but a path may have several numbers
  double with_source = 0;
  for (CostedLine& line : by_site_) {
    const Site& site = tree.site(line.site);
    if (is_frame(site.kind))
      line.cost.inclusive = line.cost.exclusive = without_residue(line.cost.exclusive, costs.total());
    if (is_frame(site.kind) && line.cost.inclusive == 0) line = {};
    if (line.site == SiteId::root || site.line == 0) continue;
    File*& file = by_number[site.source];
    if (file == nullptr) file = &by_path_[site.file];
    file->sites.push_back(line.site);
    if (line.cost.inclusive == 0) continue;
    file->exclusive = file->exclusive.value_or(0) + line.cost.exclusive;
    with_source += line.cost.exclusive;
  }
  without_source_ = without_residue(costs.total() - with_source, costs.total());
  for (const auto& [path, file] : by_path_) {
    if (file.exclusive) files_.emplace_back(path, *file.exclusive);
  }
  std::ranges::sort(files_, {}, [](const auto& file) { return std::pair(-file.second, file.first); });
}

CostedFile SourceCosts::file(std::string_view path) const {
  CostedFile file{path};
  const auto found = by_path_.find(path);
  if (found == by_path_.end()) return file;
  for (const SiteId id : found->second.sites) {
    const CostedLine& part = by_site_[index_of(id)];
    const Site& site = analysis_.tree().site(id);
    CostedLine& line =
        file.lines.try_emplace(site.line, CostedLine{.site = part.site, .function = part.function})
            .first->second;
    line.starts_loop = line.starts_loop || site.kind == Kind::loop;
    line.cost.inclusive += part.cost.inclusive;
    line.cost.exclusive += part.cost.exclusive;
    file.exclusive += part.cost.exclusive;
  }
  return file;
}

Listing::Listing(const Analysis& analysis, CostedFile costs, SiteId site)
    : costs_(std::move(costs)), unit_(analysis.metric().unit), total_(analysis.total()) {
  if (site == SiteId::root && !costs_.lines.empty()) site = costs_.lines.begin()->second.site;
  text_ = read_lines(analysis.experiment().source_path(analysis.tree().site(site)));
  for (const auto& [number, line] : costs_.lines) hottest_ = std::max(hottest_, line.cost.exclusive);
}

std::string_view Listing::text(std::uint32_t number) const {
  return number >= 1 && number <= size() ? text_[number - 1] : std::string_view();
}

Line Listing::title() const {
  const std::string_view name = base_name(costs_.path);
  return Line(name, Style::heading)
      .add(has_text() ? "" : "  not found", Style::warning)
      .add(fmt::format("  {} {} exclusive  {}", quantity(costs_.exclusive, unit_),
                       percent(share_of(costs_.exclusive, total_)),
                       costs_.path.substr(0, costs_.path.size() - name.size())),
           Style::faint);
}

Line Listing::heading(int width) {
  return Line(width >= wide_listing ? "      inclusive      exclusive         line" : "  incl  excl  line",
              Style::faint);
}

Line Listing::row(std::uint32_t number, int width) const {
  const auto found = costs_.lines.find(number);
  const CostedLine costed = found == costs_.lines.end() ? CostedLine() : found->second;
  const bool is_wide = width >= wide_listing;
  Line line;
  for (const double value : {costed.cost.inclusive, costed.cost.exclusive}) {
    const double share = share_of(value, total_);
    const Style style = share < 0.01 ? Style::faint : Style::plain;
    if (is_wide) line.add_cell(Line(value != 0 ? quantity(value, unit_) : "", style), 9, Align::right);
    line.add_cell(Line(value != 0 ? percent(share) : "", style), 6, Align::right);
  }
  if (is_wide) line.add(" ").add_cell(Line(bar(share_of(costed.cost.exclusive, hottest_), 6), Style::bar), 6);
  line.add_cell(Line(std::to_string(number), costed.starts_loop ? Style::loop : Style::faint), 6,
                Align::right);
  const bool is_hot = costed.cost.exclusive > 0 && costed.cost.exclusive >= hottest_ / 4;
  line.add(costed.starts_loop ? "›" : " ", Style::loop).add(" ");
  return line.add(without_tabs(text(number)), is_hot ? Style::strong : Style::plain).link_to(costed.site);
}

void print_source(const Analysis& analysis, const ViewOptions& options, Page& page) {
  constexpr double usual_share = 0.01;
  const SourceCosts costs(analysis);
  const LineChoice choice(analysis, options, usual_share);
  std::size_t shown = 0;
  for (const auto& [path, exclusive] : costs.files()) {
    if (shown == options.most_rows()) break;
    CostedFile file = costs.file(path);
    const std::vector<std::uint32_t> chosen = choice.in(file);
    if (chosen.empty()) continue;
    const Listing listing(analysis, std::move(file));
    // The C library's callers would otherwise head every report.
    if (!listing.has_text() && !options.all && !options.search && exclusive < usual_share * analysis.total())
      continue;
    print_listing(analysis, listing, chosen, options.all, page);
    ++shown;
  }
  std::vector<std::string> remarks;
  if (costs.without_source() > 0) {
    remarks.push_back(fmt::format("{} ({}) has no source line; compile with -g to see it here.",
                                  quantity(costs.without_source(), analysis.metric().unit),
                                  percent(share_of(costs.without_source(), analysis.total()))));
  }
  if (options.search && shown == 0)
    remarks.push_back("No function with source lines matches '" + options.search->text() + "'.");
  if (shown > 0 && !options.all && !options.search && !options.min_share)
    remarks.emplace_back("Lines below 1% are left out; --all shows whole files.");
  for (const std::string& remark : remarks) page.add(wrap({}, remark, page.width(), Style::faint));
}

void write_source(const Analysis& analysis, const ViewOptions& options, DataWriter& data) {
  const SourceCosts costs(analysis);
  const LineChoice choice(analysis, options, 0);
  data.table("rows", {"file", "line", "function", "loop", "text", "inclusive", "exclusive"});
  for (const auto& [path, exclusive] :
       std::span(costs.files()).first(options.rows_to_show(costs.files().size()))) {
    const Listing listing(analysis, costs.file(path));
    for (const std::uint32_t number : choice.in(listing.costs())) {
      const CostedLine& line = listing.costs().lines.at(number);
      data.row({path, number, analysis.tree().site(line.function).full_name(), line.starts_loop,
                number <= listing.size() ? listing.text(number) : Value(), line.cost.inclusive,
                line.cost.exclusive});
    }
  }
  if (costs.without_source() != 0 && !options.search)
    data.row({{}, {}, {}, false, {}, costs.without_source(), costs.without_source()});
}

}  // namespace sonde::viewer
