#include "prof-db/input/legacy_file.hpp"

#include <algorithm>
#include <optional>
#include <pugixml.hpp>
#include <set>
#include <unordered_map>

#include "common/input_limits.hpp"
#include "common/interner.hpp"
#include "common/text.hpp"

namespace sonde::prof {
namespace {

constexpr std::size_t most_columns = 1 << 16;

bool remove_suffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.resize(text.size() - suffix.size());
  return true;
}

// From NAME.[RANK,THREAD] or NAME.[RANK].
std::optional<LegacyThread> remove_thread(std::string& name) {
  const std::size_t start = name.rfind(".[");
  if (start == std::string::npos || !name.ends_with(']')) return std::nullopt;
  const std::vector<std::string> words = split(name.substr(start + 2, name.size() - start - 3), ',');
  const auto rank = parse_unsigned(words.front());
  const auto number = words.size() > 1 ? parse_unsigned(words[1]) : 0;
  if (!rank || !number) return std::nullopt;
  name.resize(start);
  return LegacyThread{static_cast<std::uint32_t>(*rank), static_cast<std::uint32_t>(*number)};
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
    result_.file_columns_ = columns_of(header.child("MetricDBTable"));
    result_.xml_columns_ = columns_of(header.child("MetricTable"));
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

  // Exclusive columns follow from the others. Statistics other than the sum do not add up, and are left out.
  static std::vector<Column> columns_of(pugi::xml_node table) {
    std::vector<Column> columns;
    std::set<std::uint32_t> ids;
    std::set<std::string> names;
    std::set<std::pair<std::string, std::optional<LegacyThread>>> series;
    for (const pugi::xml_node metric : table.children()) {
      Column column{metric.attribute("n").value(),
                    metric.attribute("db-id").as_uint(metric.attribute("i").as_uint())};
      if (std::string_view(metric.attribute("t").value()) == "exclusive" || column.name.ends_with("(E)"))
        continue;
      column.is_inclusive = remove_suffix(column.name, " (I)") || remove_suffix(column.name, " (inc)") ||
                            std::string_view(metric.attribute("t").value()) == "inclusive" ||
                            std::string_view(metric.attribute("v").value()) != "raw";
      column.thread = remove_thread(column.name);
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
      if (!ids.insert(column.id).second || !series.emplace(column.name, column.thread).second) continue;
      columns.push_back(column);
      names.insert(column.name);
      if (names.size() > measurement::max_metrics) throw Error("it has more than 1,024 metrics");
      if (columns.size() > most_columns) throw Error("it has more than 65,536 columns");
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
      result_.xml_values_[element.attribute("n").as_uint()].push_back(
          {scope.node, element.attribute("v").as_double()});
    if (tag != "PF" && tag != "Pr" && tag != "L" && tag != "C" && tag != "S") return std::nullopt;
    place(tag, element, scope);
    const auto node = static_cast<std::uint32_t>(result_.nodes_.size());
    if (element.attribute("it")) result_.traced_nodes_[element.attribute("it").as_uint()] = node;
    result_.nodes_.push_back({scope.node, scope.frame, element.attribute("i").as_uint(),
                              tag == "PF" ? node : result_.nodes_[scope.node].procedure});
    scope.node = node;
    scope.next = element.first_child();
    return scope;
  }

  LegacyExperiment& result_;
  std::size_t text_budget_;
  NameTable modules_, files_, procedures_;
  Interner<Label> labels_;
};

LegacyExperiment::LegacyExperiment(Bytes xml) {
  limit_size(xml, 4096);
  if (!may_have_root(xml, "HPCToolkitExperiment")) throw Error("it is not HPCToolkit's experiment.xml");
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size());
  if (parsed.status == pugi::status_out_of_memory) throw std::bad_alloc();
  if (!parsed)
    throw Error("it is not whole XML (" + std::string(parsed.description()) + " at byte " +
                std::to_string(parsed.offset) + ")");
  const pugi::xml_node experiment = document.child("HPCToolkitExperiment");
  if (!experiment) throw Error("it is not HPCToolkit's experiment.xml");
  // HPCToolkit's last releases to write this file called it 4.0, and kept the threads' values elsewhere.
  if (const pugi::xml_attribute version = experiment.attribute("version"); version.as_double() >= 5)
    throw Error("it has format " + std::string(version.value()) + ", and Sonde reads up to 4");
  Parser(*this, xml.size()).parse(experiment);
}

}  // namespace sonde::prof
