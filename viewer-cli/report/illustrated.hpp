#pragma once

// A report that has room for figures, as an HTML page has. A view that can say something better in a figure
// asks `illustrated(report)`, and gives the figure in place of its words or its drawing.

#include <cstdint>
#include <string>
#include <vector>

#include "viewer-cli/report/report.hpp"

namespace sonde::viewer {

// What a colour stands for. It means the same in every figure.
enum class Tone : std::uint8_t { computing, library, mpi, openmp, io, gpu, blocked, ready, spinning, plain };

// What the elapsed time went to, and what to do first.
struct RunVerdict {
  struct Part {
    std::string name;
    Tone tone = Tone::plain;
    double seconds = 0;
    std::string detail;
  };
  std::string headline;
  bool is_alarming = false;
  std::vector<Part> parts;
  std::string advice;
  std::string first_finding;  // follows the advice, and leads to the first card
};

// An efficiency, and then its factors.
struct Efficiencies {
  struct Factor {
    std::string_view name;
    double share = 0;
    std::string_view meaning;
  };
  std::vector<Factor> factors;
  double acceptable = 0;
  std::string comment;
};

struct Excerpt {
  struct SourceLine {
    std::uint32_t number = 0;
    std::string text;
    double share = 0;  // of the run's cost, with all that the line calls
    bool is_marked = false;
  };
  std::string path;
  std::vector<SourceLine> lines;
};

struct FindingCard {
  std::string amount;
  std::string amount_meaning;
  std::string headline, detail, remedy;
  std::vector<Excerpt> excerpts;
};

// Each layer has a value for each label.
struct Chart {
  struct Layer {
    std::string name;
    Tone tone = Tone::plain;
    std::vector<double> values;
  };
  std::string title;
  Unit unit = Unit::count;
  bool holds_shares = false;
  bool is_stacked = true;  // or else later layers stand in front of earlier ones
  std::vector<std::string> labels;
  std::vector<Layer> layers;
};

// An amount between each two ranks or, in a large job, between blocks of them.
struct RankMatrix {
  RankMatrix(std::uint32_t ranks, Unit unit, std::string_view relation);
  void add(std::uint32_t from, std::uint32_t to, double amount);

  std::uint32_t ranks, block, side;
  Unit unit;
  std::string_view relation;  // as in "rank 1 waits for rank 0"
  std::vector<double> cells;  // by row
};

// A flame graph, and the charts of the run against time in which a stretch is chosen for it.
struct FlameFigure {
  struct Function {
    std::string name, place;
    Tone tone = Tone::plain;
  };
  struct Frame {
    std::size_t parent = 0;  // it comes earlier; the first frame is the root
    std::size_t function = 0;
    double cost = 0;  // inclusive
    double before = 0;
    bool has_changed = false;  // beyond sampling error and noise
  };
  // What was charged to a frame itself.
  struct Charge {
    std::size_t frame = 0;
    double cost = 0;
  };
  std::string metric;
  Unit unit = Unit::count;
  bool compares = false;
  std::vector<Function> functions;
  std::vector<Frame> frames;

  // A slice of time is a column of each chart. Without slices the graph cannot follow a stretch.
  double from = 0, to = 0;
  std::vector<Chart> charts;
  std::vector<std::vector<Charge>> slices;
};

class Illustrated : public Report {
 public:
  enum class Opening : bool { open, on_request };
  // What follows belongs to it. One that stays empty is dropped.
  virtual void chapter(std::string_view title, Opening opening) = 0;

  // Once there are chapters, these two stand before them all. Efficiencies that are there already are
  // dropped.
  virtual void verdict(const RunVerdict& verdict) = 0;
  virtual void efficiencies(const Efficiencies& efficiencies) = 0;

  virtual void finding(const FindingCard& card) = 0;
  virtual void bars(const Chart& chart) = 0;
  virtual void columns(const Chart& chart) = 0;
  virtual void matrix(const RankMatrix& matrix) = 0;
  virtual void flame(const FlameFigure& figure) = 0;
};

// Null for a report of text or data.
inline Illustrated* illustrated(Report& report) { return dynamic_cast<Illustrated*>(&report); }

inline void open_chapter(Report& report, std::string_view title) {
  if (Illustrated* page = illustrated(report)) page->chapter(title, Illustrated::Opening::open);
}

}  // namespace sonde::viewer
