#pragma once

// The tables of the sources that intercept calls, and the places in the program that their calls come from.

#include <optional>
#include <string>
#include <vector>

#include "prof-db/format/tables.hpp"
#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

inline constexpr double seconds_per_ns = 1e-9;

bool has_rows(const Experiment& experiment, std::string_view table);

// The rows of one of a source's tables that belong to the chosen threads, and lie inside any zoom.
class SourceTable {
 public:
  struct Row {
    std::size_t index;
    const Thread* thread;
    Node node;  // of its `context`, or the root
  };

  // A column whose cells are counts. A damaged one never gives a negative number.
  struct Counts {
    database::Column column;
    double operator[](const Row& row) const;
  };
  struct Texts {
    database::Column column;
    std::string_view operator[](const Row& row) const { return column.text(row.index); }
  };

  SourceTable(const Analysis& analysis, std::string_view name);

  const std::vector<Row>& rows() const { return rows_; }
  Counts counts(std::string_view column) const { return {table_.column(column)}; }
  Texts texts(std::string_view column) const { return {table_.column(column)}; }

 private:
  const database::Table& table_;
  std::vector<Row> rows_;
};

// A line of the program's own code.
struct CallSite {
  SiteId function = SiteId::root;
  SiteId line = SiteId::root;

  auto operator<=>(const CallSite&) const = default;

  // The line if it is known, and otherwise the function.
  SiteId best(const CallTree& tree) const { return tree.site(line).line != 0 ? line : function; }
  std::string function_name(const CallTree& tree) const;
  // "halo (solver.c:12)".
  std::string text(const CallTree& tree) const;
};

// Looks outward from a node, past MPI, Kokkos, allocators and the language's own libraries.
class CallSites {
 public:
  explicit CallSites(const CallTree& tree);

  Node node_for(Node node) const { return places_[node]; }
  CallSite operator[](Node node) const;
  // The outermost of the frames that were passed, or the root.
  SiteId callee_for(Node node) const;

 private:
  const CallTree& tree_;
  std::vector<Node> places_;
};

// Several metrics by call site. Programs allocate and write through helpers of their own, so a site is told
// apart by its function's caller too.
struct SiteCosts {
  CallSite site;
  CallSite caller;
  SiteId callee = SiteId::root;  // the library's function that it called
  std::vector<double> values;    // 0 for a metric that was not measured
};
std::vector<SiteCosts> costs_by_call_site(const Analysis& analysis,
                                          std::span<const std::string_view> metrics);

}  // namespace sonde::viewer
