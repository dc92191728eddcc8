#include "structure/debug_info.hpp"

#include <dwarf.h>

#include <map>

#include "structure/dies.hpp"
#include "structure/file_names.hpp"
#include "structure/line_table.hpp"
#include "structure/names.hpp"

namespace sonde::structure {

class DebugInfo::Handle {
 public:
  explicit Handle(const DebugInfo& info) {
    const std::lock_guard lock(info.opening_);
    main_.reset(dwarf_begin_elf(info.file_.handle(), DWARF_C_READ, nullptr));
    if (!main_) fail_dwarf();
    if (info.shared_ == nullptr) return;
    shared_.reset(dwarf_begin_elf(info.shared_->handle(), DWARF_C_READ, nullptr));
    if (!shared_) fail_dwarf();
    dwarf_setalt(main(), shared());
  }

  Dwarf* main() const { return main_.get(); }
  Dwarf* shared() const { return shared_.get(); }

 private:
  struct Closer {
    void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
  };
  std::unique_ptr<Dwarf, Closer> shared_;
  std::unique_ptr<Dwarf, Closer> main_;
};

DebugInfo::DebugInfo(ElfFile& binary, DebugFiles& files)
    : binary_(binary),
      file_(files.separate ? *files.separate : binary),
      shared_(files.shared.get()),
      lacks_shared_(files.lacks_shared) {
  if (!file_.has_debug_information()) return;
  try {
    file_.unpack_debug_sections();
    if (shared_ != nullptr) shared_->unpack_debug_sections();
    file_.is_cubin() ? index_line_tables() : index_units();
  } catch (const Error& error) {
    damage_ = error.what();
  }
  make_disjoint(units_);
}

// Clang writes no .debug_aranges, and the first entry of each unit says the same at little more cost.
void DebugInfo::index_units() {
  const Handle handle(*this);
  Dwarf_Off next = 0;
  std::size_t header_size = 0;
  for (Dwarf_Off offset = 0; offset < file_.section_bytes(".debug_info").size(); offset = next) {
    Dwarf_Die unit;
    if (dwarf_nextcu(handle.main(), offset, &next, &header_size, nullptr, nullptr, nullptr) != 0 ||
        next <= offset || dwarf_offdie(handle.main(), offset + header_size, &unit) == nullptr)
      fail_dwarf();
    try {
      if (dwarf_tag(&unit) == DW_TAG_invalid) fail_dwarf();
      for (const Range& range : ranges_of(unit))
        if (find_range(binary_.code(), range.begin) != nullptr)
          units_.push_back({range, offset + header_size});
    } catch (const Error& error) {
      damage_ = error.what();
    }
  }
}

// `nvcc -lineinfo` writes line tables that no unit refers to.
void DebugInfo::index_line_tables() {
  for (std::uint64_t offset = 0; offset < file_.section_bytes(".debug_line").size();) {
    const LineTable table(file_, offset, {});
    for (const LineSequence& sequence : table.sequences(binary_.code())) units_.push_back({sequence, offset});
    offset = table.end_offset();
  }
}

std::uint64_t DebugInfo::unit_at(std::uint64_t address) const {
  const UnitRange* range = find_range(units_, address);
  return range != nullptr ? range->unit : no_unit;
}

class DebugReader::State {
 public:
  explicit State(const DebugInfo& info) : info_(info) {}

  FunctionSource read(const Function& function, std::string& problem) {
    FunctionSource source;
    Draft draft{function, source, FileNames(source.files)};
    draft.files.add("");
    source.levels.push_back({.name = parse_symbol(function.symbol).shown()});
    if (function.is_stub) source.levels.front().name += "@plt";
    try {
      // nvcc's helpers lie behind a kernel, whose last line seems to go on through them.
      const bool has_no_source = function.is_stub || function.symbol.starts_with("$__internal");
      select_unit(has_no_source ? DebugInfo::no_unit : info_.unit_at(function.entry));
      if (!unit_.problem.empty()) problem = unit_.problem;
      read_entries(draft);
      if (source.levels.size() == 1) read_calls_of_rows(draft);
    } catch (const Error& error) {
      problem = error.what();
    }
    add_spans(draft);
    std::ranges::sort(source.dead_ends);
    SourceLine& start = source.levels.front().source;
    if (start.line == 0) start = first_line(draft);
    return source;
  }

 private:
  struct Definition : Range {
    Dwarf_Die die;
  };

  struct Unit {
    std::uint64_t offset = DebugInfo::no_unit;
    std::string problem;
    LineTable* lines = nullptr;
    std::vector<LineSequence> sequences;
    std::optional<Dwarf_Die> die;
    std::vector<Definition> definitions;
  };

  struct Draft {
    const Function& function;
    FunctionSource& source;
    FileNames files;
    Painting levels{0};
  };

  void select_unit(std::uint64_t offset) {
    if (offset == unit_.offset) return;
    unit_ = {offset};
    tables_.clear();
    if (offset == DebugInfo::no_unit) return;
    try {
      info_.file_.is_cubin() ? open_line_table(offset) : open_unit(offset);
      if (unit_.lines != nullptr) unit_.sequences = unit_.lines->sequences(info_.binary_.code());
      if (unit_.die) index_definitions();
    } catch (const Error& error) {
      unit_.problem = error.what();
    }
  }

  // With `nvcc -G` a unit refers to the table.
  void open_line_table(std::uint64_t offset) {
    unit_.lines = &tables_.try_emplace(nullptr, info_.file_, offset, "").first->second;
    if (info_.file_.section_bytes(".debug_info").empty()) return;
    if (!handle_) handle_.emplace(info_);
    Dwarf_Die die;
    for (Dwarf_CU* unit = nullptr;
         dwarf_get_units(handle_->main(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
      if (number_of(die, DW_AT_stmt_list) == offset) unit_.die = die;
  }

  void open_unit(std::uint64_t offset) {
    if (!handle_) handle_.emplace(info_);
    Dwarf_Die die;
    if (dwarf_offdie(handle_->main(), offset, &die) == nullptr) fail_dwarf();
    unit_.lines = table_of(die.cu);
    if (info_.lacks_shared_) return;
    std::uint8_t type = 0;
    Dwarf_Die split{};
    if (dwarf_cu_info(die.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr) != 0) fail_dwarf();
    if (type == DW_UT_skeleton && split.addr == nullptr) {
      std::string_view name = text_of(die, DW_AT_dwo_name);
      if (name.empty()) name = text_of(die, DW_AT_GNU_dwo_name);
      unit_.problem =
          "its split debug file " + std::string(name) + " is missing, damaged or from another build";
      return;
    }
    unit_.die = type == DW_UT_skeleton ? split : die;
  }

  // File numbers are those of the unit that holds the attribute, which LTO and dwz make another one.
  LineTable* table_of(Dwarf_CU* unit) {
    const Dwarf* owner = dwarf_cu_getdwarf(unit);
    if (owner != handle_->main() && owner != handle_->shared()) return unit_.lines;  // a .dwo file
    if (const auto known = tables_.find(unit); known != tables_.end()) return &known->second;
    Dwarf_Die die;
    if (dwarf_cu_die(unit, &die, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr)
      fail_dwarf();
    const auto offset = number_of(die, DW_AT_stmt_list);
    if (!offset && dwarf_hasattr(&die, DW_AT_stmt_list) != 0) fail_dwarf();
    if (!offset) return nullptr;
    // Looking for a string of the missing shared file would have libdw open whatever stands in its place.
    Dwarf_Attribute value;
    const bool is_lost = info_.lacks_shared_ &&
                         dwarf_whatform(dwarf_attr(&die, DW_AT_comp_dir, &value)) == DW_FORM_GNU_strp_alt;
    const char* directory = is_lost ? nullptr : dwarf_formstring(dwarf_attr(&die, DW_AT_comp_dir, &value));
    const ElfFile& file = owner == handle_->main() ? info_.file_ : *info_.shared_;
    return &tables_.try_emplace(unit, file, *offset, directory != nullptr ? directory : "").first->second;
  }

  SourceLine position(Draft& draft, Dwarf_Die die, unsigned file_attribute, unsigned line_attribute) {
    Dwarf_Attribute value;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    dwarf_formudata(dwarf_attr_integrate(&die, line_attribute, &value), &line);
    if (dwarf_formudata(dwarf_attr_integrate(&die, file_attribute, &value), &file) != 0) return {};
    LineTable* table = table_of(value.cu);
    if (table == nullptr) return {};
    return {draft.files.add(table->path(file)), static_cast<std::uint32_t>(line)};
  }

  void index_definitions() {
    names_.set_default_language(dwarf_srclang(&*unit_.die));
    std::vector<Definition> definitions;
    for (Dwarf_Die die : names_.outline_around(*unit_.die).functions()) {
      if (dwarf_hasattr(&die, DW_AT_low_pc) == 0 && dwarf_hasattr(&die, DW_AT_ranges) == 0) continue;
      for (const Range& range : ranges_of(die))
        if (find_range(info_.binary_.code(), range.begin) != nullptr) definitions.push_back({range, die});
    }
    make_disjoint(definitions);
    unit_.definitions = std::move(definitions);
  }

  std::optional<Dwarf_Die> definition_at(std::uint64_t address) const {
    const Definition* found = find_range(unit_.definitions, address);
    return found != nullptr ? std::optional(found->die) : std::nullopt;
  }

  void read_entries(Draft& draft) {
    const auto definition = definition_at(draft.function.entry);
    if (!definition) return;
    draft.source.levels.front().source = position(draft, *definition, DW_AT_decl_file, DW_AT_decl_line);
    draft.source.levels.front().name = function_name(draft, *definition);
    read_inlined_calls(draft, *definition, 0, 0);
    // Clang's cold parts are functions of their own.
    for (const Range& part : draft.function.parts)
      if (const auto other = definition_at(part.begin); other && other->addr != definition->addr)
        read_inlined_calls(draft, *other, 0, 0);
  }

  // The symbol is preferred: among aliases it is the well-known one, and in C++ it has the parameters.
  std::string function_name(Draft& draft, Dwarf_Die definition) {
    const std::string_view symbol = draft.function.symbol;
    FunctionName name = parse_symbol(symbol.empty() ? text_of(definition, DW_AT_name) : symbol);
    const bool is_poor =
        symbol.empty() || name.base.empty() || is_mangled(name.base) || names_.is_fortran(definition);
    if (!is_poor) return name.shown();
    std::optional<Dwarf_Die> named = definition;
    if (!name.region.empty())
      named = name.base.empty() ? function_above(draft, definition) : names_.enclosing_function(definition);
    if (named && !names_.name(*named).empty()) name.base = names_.name(*named);
    return name.shown();
  }

  // Before version 17, Clang does not say which function an OpenMP body came from. It is the last one that
  // begins above the body in the same file.
  std::optional<Dwarf_Die> function_above(Draft& draft, Dwarf_Die body) {
    const auto file = number_of(body, DW_AT_decl_file);
    std::optional<Dwarf_Die> found;
    int found_line = 0;
    for (Dwarf_Die die : names_.outline_around(body).functions()) {
      Dwarf_Attribute value;
      Dwarf_Word other_file = 0;
      int line = 0;
      if (dwarf_decl_line(&die, &line) != 0) continue;
      if (line <= found_line || std::cmp_greater(line, draft.source.levels.front().source.line)) continue;
      if (dwarf_formudata(dwarf_attr_integrate(&die, DW_AT_decl_file, &value), &other_file) != 0) continue;
      if (other_file != file || flag_of(die, DW_AT_artificial) || text_of(die, DW_AT_name).starts_with('.'))
        continue;
      found = die;
      found_line = line;
    }
    return found;
  }

  void read_inlined_calls(Draft& draft, Dwarf_Die scope, std::uint32_t level, unsigned depth) {
    if (depth > deepest_entry) fail_dwarf();
    for_each_child(scope, [&](Dwarf_Die child) {
      switch (dwarf_tag(&child)) {
        case DW_TAG_inlined_subroutine:
          read_inlined_calls(draft, child, add_level(draft, child, level), depth + 1);
          break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block: read_inlined_calls(draft, child, level, depth + 1); break;
        case DW_TAG_call_site: note_call(draft, child, DW_AT_call_origin, DW_AT_call_return_pc); break;
        case DW_TAG_GNU_call_site: note_call(draft, child, DW_AT_abstract_origin, DW_AT_low_pc); break;
        case DW_TAG_invalid: fail_dwarf();
        default: break;
      }
    });
  }

  std::uint32_t add_level(Draft& draft, Dwarf_Die call, std::uint32_t parent) {
    // Clang inlines an OpenMP body into a wrapper, and the two are one region.
    const std::string_view plain_name = text_of(call, DW_AT_name);
    if (parent == 0 && plain_name.find(".omp_outlined") != std::string_view::npos) return parent;
    const std::vector<Range> ranges = ranges_of(call);
    if (ranges.empty()) return parent;
    const std::string& name = names_.name(call);
    auto& levels = draft.source.levels;
    levels.push_back({parent, name.empty() ? "<unknown procedure>" : name,
                      position(draft, call, DW_AT_decl_file, DW_AT_decl_line),
                      position(draft, call, DW_AT_call_file, DW_AT_call_line)});
    for (const Range& range : ranges) draft.levels.paint(range, levels.size() - 1);
    return levels.size() - 1;
  }

  void read_calls_of_rows(Draft& draft) {
    const LineSequence* sequence = find_range(unit_.sequences, draft.function.entry);
    if (sequence == nullptr || sequence->calls.empty()) return;
    const auto& rows = sequence->rows;
    const auto line_of = [&](const LineRow& row) {
      return SourceLine{draft.files.add(unit_.lines->path(row.file)), row.line};
    };
    std::map<std::pair<std::uint64_t, std::string_view>, std::uint32_t> levels_by_call;
    std::map<std::string_view, std::pair<std::string, SourceLine>> callees;
    std::vector<std::uint32_t> levels(rows.size());
    std::vector<unsigned> depths(rows.size());
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const auto [site, symbol] = sequence->calls[index];
      if (site == 0) continue;
      depths[index] = depths[site - 1] + 1;
      if (depths[index] > deepest_entry) throw Error(".debug_line is damaged");
      if (!callees.contains(symbol)) callees[symbol] = {parse_symbol(symbol).shown(), line_of(rows[index])};
      const auto [level, is_new] = levels_by_call.try_emplace({site, symbol}, draft.source.levels.size());
      const auto& [name, start] = callees[symbol];
      if (is_new) draft.source.levels.push_back({levels[site - 1], name, start, line_of(rows[site - 1])});
      levels[index] = level->second;
      const std::uint64_t end = index + 1 < rows.size() ? rows[index + 1].address : sequence->end;
      draft.levels.paint({rows[index].address, end}, levels[index]);
    }
  }

  static void note_call(Draft& draft, Dwarf_Die call, unsigned callee_attribute, unsigned address_attribute) {
    const auto callee = reference_of(call, callee_attribute);
    if (!callee || !flag_of(*callee, DW_AT_noreturn)) return;
    if (const auto address = number_of(call, address_attribute)) draft.source.dead_ends.push_back(*address);
  }

  // Cuts the function wherever its line or its inlined call changes.
  void add_spans(Draft& draft) {
    std::unordered_map<std::uint32_t, FileId> files;
    for (const Range& part : draft.function.parts) {
      for (std::uint64_t address = part.begin; address < part.end;) {
        const auto [level, level_end] = draft.levels.at(address);
        SourceSpan span{{address, std::min(part.end, level_end)}, level};
        const auto sequence = first_after(unit_.sequences, address);
        if (sequence != unit_.sequences.end() && sequence->contains(address)) {
          const auto next = std::ranges::upper_bound(sequence->rows, address, {}, &LineRow::address);
          span.end =
              std::min({span.end, sequence->end, next != sequence->rows.end() ? next->address : UINT64_MAX});
          const LineRow& row = *std::prev(next);
          const auto [file, is_new] = files.try_emplace(row.file);
          if (is_new) file->second = draft.files.add(unit_.lines->path(row.file));
          span.source = {file->second, row.line};
        } else if (sequence != unit_.sequences.end()) {
          span.end = std::min(span.end, sequence->begin);
        }
        draft.source.spans.push_back(span);
        address = span.end;
      }
    }
  }

  // For a function whose entry gives no line: assembly, and GCC's OpenMP bodies.
  SourceLine first_line(Draft& draft) {
    const std::uint64_t entry = draft.function.entry;
    const LineSequence* sequence = find_range(unit_.sequences, entry);
    if (sequence == nullptr) return {};
    auto row = std::ranges::lower_bound(sequence->rows, entry, {}, &LineRow::address);
    if (row == sequence->rows.end() || row->address != entry) --row;
    return {draft.files.add(unit_.lines->path(row->file)), row->line};
  }

  const DebugInfo& info_;
  std::optional<DebugInfo::Handle> handle_;
  Unit unit_;
  std::map<const Dwarf_CU*, LineTable> tables_;
  DieNames names_;
};

DebugReader::DebugReader(const DebugInfo& info) : state_(std::make_unique<State>(info)) {}

DebugReader::~DebugReader() = default;

FunctionSource DebugReader::read(const Function& function, std::string& problem) {
  return state_->read(function, problem);
}

}  // namespace sonde::structure
