#include "prof-db/input/legacy_file.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <pugixml.hpp>
#include <unordered_map>

#include "prof-db/input/big_endian.hpp"
#include "prof-db/support/interner.hpp"

namespace sonde::prof {
namespace {

bool remove_suffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.resize(text.size() - suffix.size());
  return true;
}

std::optional<EntryType> entry_named(std::string_view name) {
  if (name == "<program root>") return EntryType::main_thread;
  if (name == "<thread root>") return EntryType::application_thread;
  if (name == "<partial call paths>") return EntryType::unknown;
  return std::nullopt;
}

class NameTable {
 public:
  NameTable() = default;
  explicit NameTable(pugi::xml_node table) {
    for (const pugi::xml_node entry : table.children()) {
      const std::string_view name = entry.attribute("n").value();
      if (name.size() > 1 << 16) throw Error("a name is longer than 64 KiB");
      names_.emplace(entry.attribute("i").value(), name);
    }
  }

  // An attribute is an id in the table, or else the name itself.
  std::string_view operator[](pugi::xml_attribute attribute) const {
    const auto found = names_.find(attribute.value());
    return found != names_.end() ? found->second : attribute.value();
  }

 private:
  std::unordered_map<std::string_view, std::string_view> names_;
};

}  // namespace

class LegacyExperiment::Parser {
 public:
  Parser(LegacyExperiment& result, std::size_t size) : result_(result), text_budget_(size * 100) {}

  void parse(pugi::xml_node experiment) {
    const pugi::xml_node section = experiment.child("SecCallPathProfile");
    const pugi::xml_node header = section.child("SecHeader");
    const pugi::xml_node data = section.child("SecCallPathProfileData");
    if (!data) throw Error("it holds no call path profile");
    result_.title_ = experiment.child("Header").attribute("n").value();
    result_.columns_ = inclusive_columns(header.child("MetricDBTable"));
    result_.sum_columns_ = inclusive_columns(header.child("MetricTable"));
    if (const double ticks = header.child("TraceDBTable").first_child().attribute("u").as_double();
        ticks >= 1)
      result_.ticks_per_second_ = ticks;
    modules_ = NameTable(header.child("LoadModuleTable"));
    files_ = NameTable(header.child("FileTable"));
    procedures_ = NameTable(header.child("ProcedureTable"));

    std::vector<Scope> path{{.next = data.first_child()}};
    while (!path.empty()) {
      const pugi::xml_node element = path.back().next;
      if (!element) {
        path.pop_back();
        continue;
      }
      path.back().next = element.next_sibling();
      if (const auto scope = enter(element, path.back())) path.push_back(*scope);
    }
    result_.labels_ = std::move(labels_).release();
  }

 private:
  struct Scope {
    pugi::xml_node next;
    std::uint32_t node = 0;
    std::uint32_t frame = 0;
    std::string_view file, module;
    bool is_entry = false;
  };

  // Exclusive values follow from these. Statistics other than the sum do not add up, and are left out.
  static std::vector<Column> inclusive_columns(pugi::xml_node table) {
    std::vector<Column> columns;
    for (const pugi::xml_node metric : table.children()) {
      Column column{metric.attribute("n").value(),
                    metric.attribute("db-id").as_uint(metric.attribute("i").as_uint())};
      if (std::string_view(metric.attribute("t").value()) == "exclusive" || column.name.ends_with("(E)"))
        continue;
      if (!remove_suffix(column.name, " (I)")) remove_suffix(column.name, " (inc)");
      constexpr std::array statistics{":Mean", ":StdDev", ":CfVar",  ":Min",
                                      ":Max",  ":%",      ":accum2", ":num-src"};
      if (std::any_of(statistics.begin(), statistics.end(),
                      [&](const char* end) { return column.name.ends_with(end); }))
        continue;
      remove_suffix(column.name, ":Sum");
      if (remove_suffix(column.name, " (usec)") || remove_suffix(column.name, " (us)")) {
        column.name += " (sec)";
        column.scale = 1e-6;
      }
      const auto same = [&](const Column& other) {
        return other.id == column.id || other.name == column.name;
      };
      if (std::none_of(columns.begin(), columns.end(), same)) columns.push_back(column);
      if (columns.size() > measurement::max_metrics) throw Error("it has more than 1,024 metrics");
    }
    return columns;
  }

  std::uint32_t add_frame(std::uint32_t parent, const Label& label) {
    // Labels hold copies of the tables' names.
    const std::size_t text = label.name.size() + label.file.size() + label.module.size();
    if (text > text_budget_) throw Error("its names are too long for a file of its size");
    text_budget_ -= text;
    result_.frames_.push_back({parent, FrameKind::labelled, labels_.add(label)});
    return result_.frames_.size() - 1;
  }

  void place(std::string_view tag, pugi::xml_node element, Scope& scope) {
    const bool follows_entry = std::exchange(scope.is_entry, false);
    const std::uint32_t line = element.attribute("l").as_uint();
    const std::string name(tag == "PF" || tag == "Pr" ? procedures_[element.attribute("n")] : "");
    if (scope.frame == 0) {
      const auto entry = entry_named(name);
      scope.frame = add_frame(0, entry_label(entry.value_or(EntryType::main_thread)));
      scope.is_entry = entry.has_value();
      if (entry) return;
    }
    if (element.attribute("f")) scope.file = files_[element.attribute("f")];
    if (element.attribute("lm")) scope.module = modules_[element.attribute("lm")];
    // The copy of /a/b.c is ./src/a/b.c.
    const std::string file(scope.file.starts_with("./src/") ? scope.file.substr(5) : scope.file);
    Label label{.name = name, .file = file, .line = line, .module = std::string(scope.module)};
    if (tag == "L") {
      label.kind = ContextKind::loop;
      label.relation = Relation::lexical;
    } else if (tag == "Pr" && !name.empty()) {
      if (name == "<inline>") return;  // It only changes the file.
      label.relation = Relation::inlined_call;
    } else if (tag != "PF") {
      if (follows_entry) return;
      label = line_label(file, line);
    }
    scope.frame = add_frame(scope.frame, label);
  }

  std::optional<Scope> enter(pugi::xml_node element, Scope scope) {
    const std::string_view tag = element.name();
    if (tag == "M")
      result_.sums_[element.attribute("n").as_uint()].push_back(
          {scope.node, element.attribute("v").as_double()});
    if (tag != "PF" && tag != "Pr" && tag != "L" && tag != "C" && tag != "S") return std::nullopt;
    place(tag, element, scope);
    if (element.attribute("it")) result_.traced_frames_[element.attribute("it").as_uint()] = scope.frame;
    result_.nodes_.push_back({scope.node, scope.frame, element.attribute("i").as_uint()});
    scope.node = result_.nodes_.size() - 1;
    scope.next = element.first_child();
    return scope;
  }

  LegacyExperiment& result_;
  std::size_t text_budget_;
  NameTable modules_, files_, procedures_;
  Interner<Label> labels_;
};

LegacyExperiment::LegacyExperiment(Bytes xml) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size()); !parsed)
    throw Error("it is not whole XML (" + std::string(parsed.description()) + " at byte " +
                std::to_string(parsed.offset) + ")");
  const pugi::xml_node experiment = document.child("HPCToolkitExperiment");
  if (!experiment) throw Error("it is not HPCToolkit's experiment.xml");
  // HPCToolkit's last releases to write this file called it 4.0, and kept the threads' values elsewhere.
  if (const pugi::xml_attribute version = experiment.attribute("version"); version.as_double() >= 5)
    throw Error("it has format " + std::string(version.value()) + ", and Sonde reads up to 4");
  Parser(*this, xml.size()).parse(experiment);
}

Measurement LegacyExperiment::without_values(const std::vector<Column>& columns) const {
  Measurement result{.process = {.program = title_}, .labels = labels_, .profiles = {{.frames = frames_}}};
  for (const Column& column : columns)
    result.metrics.push_back(
        {.name = column.name, .position = static_cast<std::uint32_t>(result.metrics.size())});
  return result;
}

// A node's own cost is what its children leave of its inclusive cost, if that is more than rounding can
// explain.
void LegacyExperiment::add_values(Profile& profile, std::uint16_t metric,
                                  const std::vector<double>& inclusive, double precision) const {
  std::vector<double> own = inclusive;
  for (std::size_t node = 1; node < nodes_.size(); ++node) own[nodes_[node].parent] -= inclusive[node];
  for (std::size_t node = 1; node < nodes_.size(); ++node) {
    if (own[node] > std::abs(inclusive[node]) * precision || !std::isfinite(inclusive[node]))
      profile.values.push_back({.frame = nodes_[node].frame, .metric = metric, .amount = own[node]});
  }
}

Measurement LegacyExperiment::thread(Bytes metric_db, Bytes trace) const {
  constexpr std::string_view magic = "HPCPROF-metricdb__00.10b";
  if (!as_text(metric_db).starts_with(magic)) throw Error("it is not a .metric-db file of format 00.10");
  BigEndianReader header(metric_db.subspan(magic.size()), "header");
  const std::uint64_t rows = header.u32(), width = header.u32();
  const Bytes cells = header.take(header.remaining());
  const std::uint64_t whole_rows = width == 0 ? 0 : std::min(rows, cells.size() / sizeof(double) / width);

  Measurement result = without_values(columns_);
  if (whole_rows < rows) result.damage = "it is cut short";
  std::vector<double> inclusive(nodes_.size());
  for (std::size_t metric = 0; metric < columns_.size(); ++metric) {
    const Column& column = columns_[metric];
    if (column.id >= width) {
      result.damage = "it lacks a metric";
      continue;
    }
    for (std::size_t node = 1; node < nodes_.size(); ++node) {
      const std::uint64_t row = std::uint64_t{nodes_[node].id} - 1;
      inclusive[node] =
          row >= whole_rows
              ? 0
              : BigEndianReader(cells.subspan((row * width + column.id) * sizeof(double)), "").f64() *
                    column.scale;
    }
    add_values(result.profiles.front(), metric, inclusive, 1e-12);
    // Nodes that share a row could otherwise make a small file fill the memory.
    if (result.profiles.front().values.size() > cells.size() / sizeof(double))
      throw Error("it does not fit its experiment.xml");
  }
  if (!trace.empty()) read_trace(trace, result);
  return result;
}

void LegacyExperiment::read_trace(Bytes trace, Measurement& measurement) const {
  constexpr std::size_t header_size = 32;
  if (!as_text(trace).starts_with("HPCRUN-trace") || trace.size() < header_size) {
    measurement.damage = "its trace has an unknown format, and is left out";
    return;
  }
  std::vector<TracePoint>& points = measurement.profiles.front().trace;
  const auto tick_ns = static_cast<std::uint64_t>(std::max(1.0, std::round(1e9 / ticks_per_second_)));
  for (BigEndianReader in(trace.subspan(header_size), "trace"); in.remaining() >= sizeof(TracePoint);) {
    const std::uint64_t time_ns = in.u64() * tick_ns;
    const auto frame = traced_frames_.find(in.u32());
    points.push_back({time_ns, frame != traced_frames_.end() ? frame->second : 0});
  }
  sort_by_time(points);
}

Measurement LegacyExperiment::sum() const {
  Measurement result = without_values(sum_columns_);
  for (std::size_t metric = 0; metric < sum_columns_.size(); ++metric) {
    const auto stored = sums_.find(sum_columns_[metric].id);
    if (stored == sums_.end()) continue;
    std::vector<double> inclusive(nodes_.size());
    for (const auto& [node, value] : stored->second) inclusive[node] = value * sum_columns_[metric].scale;
    add_values(result.profiles.front(), metric, inclusive, 2e-5);  // They have six digits.
  }
  return result;
}

}  // namespace sonde::prof
