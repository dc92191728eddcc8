#pragma once

// Source files with the cost of each line, over all the paths that lead to it.

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/outline.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

struct CostedLine {
  Cost cost;
  double folded = 0;  // the exclusive cost, with that of the libraries which a line of the user's calls
  SiteId site = SiteId::root;
  SiteId function = SiteId::root;
  bool starts_loop = false;
};

struct CostedFile {
  std::string_view path;
  double exclusive = 0;
  double folded = 0;
  std::map<std::uint32_t, CostedLine> lines;

  std::uint32_t hottest_line() const;
};

class SourceCosts {
 public:
  explicit SourceCosts(const Analysis& analysis);

  // The user's and then the libraries', each with the costliest first.
  const std::vector<std::pair<std::string_view, double>>& files() const { return files_; }
  std::size_t own_file_count() const { return own_file_count_; }
  CostedFile file(std::string_view path) const;
  double without_source() const { return without_source_; }
  // What has no line of the user's on its path, and the part of that whose code is the user's.
  double outside_own_lines() const { return outside_own_lines_; }
  double own_without_source() const { return own_without_source_; }

 private:
  struct File {
    std::vector<SiteId> sites;
    std::optional<double> folded;  // none unless a line has a cost
    bool is_own = false;
  };

  void add_up_sites();
  void fold_libraries();

  const Analysis& analysis_;
  std::vector<CostedLine> by_site_;
  std::unordered_map<std::string_view, File> by_path_;
  std::vector<std::pair<std::string_view, double>> files_;
  std::size_t own_file_count_ = 0;
  double without_source_ = 0, outside_own_lines_ = 0, own_without_source_ = 0;
};

// With spaces up to the next multiple of eight in place of each.
std::string without_tabs(std::string_view text);

// A file's text beside its costs.
class Listing {
 public:
  // `site` lies in the file. With the root, any of the file's lines will do.
  Listing(const Analysis& analysis, CostedFile costs, SiteId site = SiteId::root);

  const CostedFile& costs() const { return costs_; }
  bool has_text() const { return !text_.empty(); }
  std::uint32_t size() const { return static_cast<std::uint32_t>(text_.size()); }
  std::string_view text(std::uint32_t number) const;

  Line title() const;
  static Line heading(int width);
  Line row(std::uint32_t number, int width) const;

 private:
  CostedFile costs_;
  Unit unit_;
  double total_;
  bool has_changed_ = false;
  double hottest_ = 0;
  std::vector<std::string> text_;
};

void report_source(const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
