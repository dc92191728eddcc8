#pragma once

// Source files with the cost of each line, over all the paths that lead to it.

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "viewer-cli/text/data.hpp"
#include "viewer-cli/views/outline.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

struct CostedLine {
  Cost cost;
  SiteId site = SiteId::root;
  SiteId function = SiteId::root;
  bool starts_loop = false;
};

struct CostedFile {
  std::string_view path;
  double exclusive = 0;
  std::map<std::uint32_t, CostedLine> lines;

  std::uint32_t hottest_line() const;
};

class SourceCosts {
 public:
  explicit SourceCosts(const Analysis& analysis);

  // The costliest first.
  const std::vector<std::pair<std::string_view, double>>& files() const { return files_; }
  CostedFile file(std::string_view path) const;
  double without_source() const { return without_source_; }

 private:
  struct File {
    std::vector<SiteId> sites;
    std::optional<double> exclusive;  // none unless a line has a cost
  };

  void add_up_sites();

  const Analysis& analysis_;
  std::vector<CostedLine> by_site_;
  std::unordered_map<std::string_view, File> by_path_;
  std::vector<std::pair<std::string_view, double>> files_;
  double without_source_ = 0;
};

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
  double hottest_ = 0;
  std::vector<std::string> text_;
};

void print_source(const Analysis& analysis, const ViewOptions& options, Page& page);
void write_source(const Analysis& analysis, const ViewOptions& options, DataWriter& data);

}  // namespace sonde::viewer
