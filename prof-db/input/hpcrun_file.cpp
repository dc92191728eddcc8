#include "prof-db/input/hpcrun_file.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <unordered_map>

#include "common/id.hpp"
#include "common/interner.hpp"
#include "prof-db/input/big_endian.hpp"
#include "prof-db/support/records.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;
using measurement::placeholder_code;

namespace {

constexpr std::string_view profile_magic = "HPCRUN-profile____";
constexpr std::string_view profile_version = "04.00b";
constexpr std::string_view trace_magic = "HPCRUN-trace______01.01b";
constexpr std::size_t footer_size = 112;
constexpr std::size_t section_alignment = 1024;
constexpr std::size_t node_size = 19;

enum class Part { header, load_map, tree, metrics, id_names, values };
constexpr std::array<std::string_view, 6> part_names{"its header",        "its load map",
                                                     "its call tree",     "its metric table",
                                                     "its id dictionary", "its table of values"};

// Finds the sections by the footer. A file that has lost its footer is still read: each section starts on the
// first boundary after the one before it.
class Sections {
 public:
  explicit Sections(Bytes file) : file_(file) {
    const std::string_view text = as_text(file);
    if (text.empty()) throw Error("it is empty, as hpcrun leaves it when a process is killed");
    if (!text.starts_with(profile_magic)) throw Error("it is not a profile of hpcrun's");
    if (const auto version = text.substr(profile_magic.size(), profile_version.size());
        version != profile_version) {
      throw Error("it has hpcrun's format " + std::string(version.substr(0, 5)) +
                  ", and Sonde reads format 04.00");
    }
    if (file.size() < footer_size || !text.ends_with("HPCRUNsm")) return;
    BigEndianReader footer(file.last(footer_size), "its footer");
    for (std::uint64_t& start : starts_) {
      start = footer.u64();
      footer.u64();
    }
    has_footer_ = true;
  }

  bool has_footer() const { return has_footer_; }

  // Without a footer, the sections must be opened in order, each after the one before was read to its end.
  BigEndianReader& open(Part part) {
    const std::uint64_t start = has_footer_ ? starts_.at(index_of(part))
                                            : aligned(file_.size() - current_.remaining(), section_alignment);
    current_ = {file_.subspan(std::min<std::uint64_t>(start, file_.size())), part_names.at(index_of(part))};
    return current_;
  }

 private:
  Bytes file_;
  bool has_footer_ = false;
  std::array<std::uint64_t, part_names.size()> starts_{};
  BigEndianReader current_{file_, ""};
};

struct StoredMetric {
  bool is_real = false;
  bool on_function = false;
  double period = 1;
};

// The binaries that hpcrun saves with the measurements. Their paths may be from before the directory moved.
std::string saved_copy(const fs::path& module, const fs::path& directory) {
  const fs::path folder = module.parent_path().filename();
  if (folder != "vdso" && folder != "gpubins" && folder != "kernel_symbols" && folder != "logical") return {};
  return directory / folder / module.filename();
}

class HpcrunParser {
 public:
  HpcrunParser(Bytes file, const fs::path& directory) : sections_(file), directory_(directory) {}

  Survey survey() {
    read_header(sections_.open(Part::header));
    if (!sections_.has_footer()) read_definitions();
    read_identifiers(sections_.open(Part::values));
    Survey survey{.program = result_.process.program};
    for (const Identifier& identifier : profile_.facts.identifiers) {
      if (identifier.kind == IdKind::rank) survey.rank = identifier.logical;
      if (identifier.kind == IdKind::gpu_context) survey.order[0] = std::uint64_t{identifier.logical} + 1;
    }
    survey.order[1] = profile_.facts.identifiers.back().logical;
    return survey;
  }

  Measurement parse(Bytes trace) && {
    if (!sections_.has_footer()) note("its end is missing");
    read_header(sections_.open(Part::header));
    read_definitions();
    BigEndianReader& values = sections_.open(Part::values);
    read_identifiers(values);
    try {
      read_values(values);
    } catch (const Error& error) {
      note(error.what());
    }
    if (!trace.empty()) read_trace(trace);
    result_.labels = std::move(labels_).release();
    result_.profiles.push_back(std::move(profile_));
    return std::move(result_);
  }

 private:
  void note(std::string_view damage) {
    if (result_.damage.empty()) result_.damage = damage;
  }

  void read_header(BigEndianReader& in) {
    in.take(profile_magic.size() + profile_version.size());
    for (std::uint32_t count = in.u32(); count > 0; --count) {
      const std::string key = in.counted_string();
      const std::string value = in.counted_string();
      if (key == "program-name") result_.process.program = value;
    }
  }

  void read_definitions() {
    read_load_map(sections_.open(Part::load_map));
    read_tree(sections_.open(Part::tree));
    read_metrics(sections_.open(Part::metrics));
    BigEndianReader& in = sections_.open(Part::id_names);
    for (std::uint16_t count = in.u16(); count > 0; --count) {
      in.u16();
      in.counted_string();
    }
  }

  void read_load_map(BigEndianReader& in) {
    for (std::uint32_t count = in.u32(); count > 0; --count) {
      modules_[in.u16()] = static_cast<std::uint32_t>(result_.modules.size());
      const std::string path = in.counted_string();
      result_.modules.push_back({.path = path, .copy = saved_copy(path, directory_)});
      in.u64();
    }
  }

  std::uint32_t add_frame(const Frame& frame) {
    profile_.frames.push_back(frame);
    return static_cast<std::uint32_t>(profile_.frames.size() - 1);
  }

  std::uint32_t add_labelled(std::uint32_t parent, const Label& label) {
    return add_frame({parent, FrameKind::labelled, labels_.add(label)});
  }

  // What hpcrun puts straight under its root belongs under an entry.
  std::uint32_t below_entry(std::uint32_t parent) {
    if (parent != 0) return parent;
    if (unknown_entry_ == 0) unknown_entry_ = add_labelled(0, entry_label(EntryType::unknown));
    return unknown_entry_;
  }

  std::uint32_t add_placeholder(std::uint32_t parent, std::uint64_t code) {
    if (parent == 0) {
      switch (code) {
        case placeholder_code("^Primary"):
        case placeholder_code("NoActvty"): return 0;
        case placeholder_code("^Partial"): return below_entry(0);
        case placeholder_code("| Main  "): return add_labelled(0, entry_label(EntryType::main_thread));
        case placeholder_code("| Thread"): return add_labelled(0, entry_label(EntryType::application_thread));
        default: break;
      }
    }
    return add_labelled(below_entry(parent), placeholder_label(code));
  }

  void read_tree(BigEndianReader& section) {
    BigEndianReader in(section.take_array(section.u64(), node_size), "its call tree");
    frames_.reserve(in.remaining() / node_size);
    while (in.remaining() > 0) {
      const std::uint32_t id = in.u32();
      const std::uint32_t parent_id = in.u32();
      const std::uint16_t module_id = in.u16();
      const std::uint64_t address = in.u64();
      const bool unwound = (in.byte() & 1) != 0;

      const auto known_parent = frame_of(parent_id);
      if (parent_id != 0 && !known_parent) note("a node of its call tree has no parent");
      std::uint32_t parent = known_parent.value_or(0);
      if (module_id == 0) {
        frames_[id] = add_placeholder(parent, address);
      } else if (const auto module = modules_.find(module_id); module == modules_.end()) {
        note("a node of its call tree names a module that it does not list");
        frames_[id] = add_labelled(below_entry(parent), {});
      } else {
        // A GPU's sample has no stack, so its callers are one unknown function.
        parent = unwound ? below_entry(parent) : add_labelled(below_entry(parent), {});
        frames_[id] = add_frame({parent, FrameKind::code, module->second, address});
      }
    }
  }

  std::optional<std::uint32_t> frame_of(std::uint32_t node_id) const {
    const auto found = frames_.find(node_id);
    return node_id == 0 || found == frames_.end() ? std::nullopt : std::optional(found->second);
  }

  void read_metrics(BigEndianReader& in) {
    const std::uint32_t count = in.u32();
    if (count > measurement::max_metrics) throw Error("it has more than 1,024 metrics");
    std::vector<std::string> names;
    std::vector<std::string> formulas;
    for (std::uint32_t position = 0; position < count; ++position) {
      Metric metric{.name = in.counted_string(), .position = position, .description = in.counted_string()};
      if (metric.name.size() > 1000) throw Error("a metric's name is longer than 1,000 bytes");
      const Bytes flags = in.take(16);
      const auto flag = [&](std::size_t index) { return std::to_integer<unsigned>(flags[index]); };
      if (flag(6) <= index_of(Visibility::never)) metric.visibility = id_at<Visibility>(flag(6));
      metric.show_percent = flag(7) != 0;
      stored_.push_back({flag(2) == 2, flag(3) != 0, static_cast<double>(in.u64())});
      formulas.push_back(in.counted_string());
      metric.format = in.counted_string();
      in.u16();
      metric.multiplexed = in.u16() != 0;
      in.f64();
      metric.samples = in.u64();
      const bool is_clock = metric.name.starts_with("CPUTIME (") || metric.name.starts_with("REALTIME (");
      metric.sampled = metric.samples > 0 || is_clock;
      if (is_clock) metric.unit = schema::Unit::seconds;
      // hpcviewer starts sorted by the first column.
      if (!is_clock) metric.position += measurement::max_metrics;
      names.push_back(metric.name);
      result_.metrics.push_back(std::move(metric));
    }
    for (std::size_t index = 0; index < count; ++index) {
      if (formulas[index].empty()) continue;
      if (auto formula = parse_formula(formulas[index], names)) {
        result_.metrics[index].formula = std::move(*formula);
      } else {
        note("the formula of " + names[index] + " cannot be read");
      }
    }
  }

  void read_identifiers(BigEndianReader& in) {
    const std::uint16_t count = in.u16();
    if (count == 0 || count > 16) throw Error("its thread has no valid identity");
    for (std::uint16_t index = 0; index < count; ++index) {
      const std::uint16_t stored_kind = in.u16();
      const unsigned kind = stored_kind & 0x3fff;
      if (kind >= database::id_kind_names.size()) throw Error("its thread has no valid identity");
      const std::uint64_t physical = in.u64();
      const auto logical = static_cast<std::uint32_t>(in.u64());
      profile_.facts.identifiers.push_back(
          {id_at<IdKind>(kind), id_at<Numbering>(stored_kind >> 14), logical, physical});
    }
  }

  void read_values(BigEndianReader& in) {
    constexpr std::size_t value_size = 10;
    const std::uint64_t value_count = in.u64();
    const std::uint32_t node_count = in.u32();
    BigEndianReader values(in.take_array(value_count, value_size), "its table of values");
    std::uint32_t node_id = in.u32();
    std::uint64_t begin = in.u64();
    values.take_array(begin, value_size);
    for (std::uint32_t group = 0; group < node_count; ++group) {
      const std::uint32_t next_id = in.u32();
      const std::uint64_t end = in.u64();
      if (end < begin || end > value_count) throw Error("the index of its values is out of order");
      const auto frame = frame_of(node_id);
      if (!frame) note("a value belongs to no node");
      // A value at the root itself is kept under an entry, so that the entries add up to the total.
      for (; begin < end; ++begin) read_value(values, below_entry(frame.value_or(0)));
      node_id = next_id;
    }
  }

  void read_value(BigEndianReader& in, std::uint32_t frame) {
    const std::uint64_t bits = in.u64();
    const std::uint16_t metric = in.u16();
    if (metric >= stored_.size()) return note("a value belongs to no metric");
    const StoredMetric& stored = stored_[metric];
    const double amount =
        (stored.is_real ? std::bit_cast<double>(bits) : static_cast<double>(bits)) * stored.period;
    profile_.values.push_back({.frame = frame,
                               .metric = metric,
                               .end = stored.on_function ? ChainEnd::first : ChainEnd::last,
                               .amount = amount});
  }

  void read_trace(Bytes trace) {
    constexpr std::uint64_t has_extra_word = 1;
    constexpr std::uint64_t traces_calls = 4;
    if (!as_text(trace).starts_with(trace_magic) || trace.size() < trace_magic.size() + 8)
      return note("its trace is not of format 01.01, and is left out");
    BigEndianReader in(trace.subspan(trace_magic.size()), "its trace");
    const std::uint64_t flags = in.u64();
    if ((flags & has_extra_word) != 0) return;
    if ((flags & traces_calls) != 0) profile_.trace_end = ChainEnd::first;
    if (in.remaining() % sizeof(TracePoint) != 0) note("its trace is cut short");
    std::vector<TracePoint>& points = profile_.trace;
    points.reserve(in.remaining() / sizeof(TracePoint));
    while (in.remaining() >= sizeof(TracePoint)) {
      const std::uint64_t time_ns = in.u64();
      if (const auto frame = frame_of(in.u32())) points.push_back({time_ns, *frame});
    }
    sort_by_time(points);
  }

  Sections sections_;
  const fs::path& directory_;
  Measurement result_;
  Profile profile_;
  Interner<Label> labels_;
  std::map<std::uint16_t, std::uint32_t> modules_;           // by the file's id
  std::unordered_map<std::uint32_t, std::uint32_t> frames_;  // by the file's node id
  std::uint32_t unknown_entry_ = 0;
  std::vector<StoredMetric> stored_;
};

}  // namespace

Measurement parse_hpcrun(Bytes profile, Bytes trace, const fs::path& directory) {
  return HpcrunParser(profile, directory).parse(trace);
}

Survey survey_hpcrun(Bytes profile) {
  Survey survey = HpcrunParser(profile, {}).survey();
  survey.identity = stable_hash(as_text(profile));  // Hosts and pids repeat, as in containers.
  return survey;
}

}  // namespace sonde::prof
