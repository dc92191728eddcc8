// Symbols bound the functions where there are any, and .eh_frame elsewhere. What neither covers is a gap,
// which is divided by its jumps and returns when an address falls in it. A name never reaches beyond the
// code that its symbol covers.
#include "structure/code_map.hpp"

#include <set>

#include "common/error.hpp"
#include "structure/names.hpp"

namespace sonde::structure {
namespace {

bool is_direct_jump(const Instruction& instruction) {
  return instruction.flow == Flow::jump || instruction.flow == Flow::branch;
}

}  // namespace

CodeMap::CodeMap(const ElfFile& binary, const ElfFile* debug_file)
    : binary_(binary), decoder_(decoder_for(binary)), imports_(read_imports(binary)) {
  try {
    read_frames(binary, frames_);
  } catch (const Error& error) {
    damage_ = error.what();
  }
  std::erase_if(frames_, [&](const Frame& frame) {
    const Range* code = find_range(binary.code(), frame.begin);
    return code == nullptr || frame.end > code->end;
  });
  make_disjoint(frames_);

  const Symbols symbols = read_symbols(binary, debug_file);
  if (symbols.damaged) damage_ = "its symbol table is damaged";
  has_local_symbols_ = symbols.complete;
  add_stubs();
  add_symbols(symbols);
  make_disjoint(regions_);
  add_unnamed_frames();
  name_vdso_bodies();

  for (Region& region : regions_) {
    const Region* hot = find_range(regions_, region.hot_part);
    if (hot == nullptr || hot->begin != region.hot_part || hot->hot_part != 0) region.hot_part = 0;
    if (region.hot_part != 0) cold_parts_.emplace(region.hot_part, region);
  }
}

void CodeMap::add_stubs() {
  if (decoder_ == nullptr) return;
  for (const Section& section : binary_.sections()) {
    if (!section.name.starts_with(".plt") && section.name != ".iplt") continue;
    const Range* code = find_range(binary_.code(), section.address);
    if (code == nullptr) continue;
    const std::uint64_t size = section.entry_size == 8 ? 8 : 16;
    const std::uint64_t end = std::min(code->end, section.address + section.bytes.size());
    for (std::uint64_t address = section.address; address + size <= end; address += size) {
      Region& stub = regions_.emplace_back(Region{{{address, address + size}}});
      decoder_->sweep(binary_, stub, [&](const Instruction& instruction) {
        const auto import =
            instruction.flow == Flow::leave ? imports_.find(instruction.data) : imports_.end();
        if (import == imports_.end()) return true;
        stub.import = &import->second;
        stub.name = import->second.name;
        return false;
      });
    }
  }
}

void CodeMap::add_symbols(const Symbols& symbols) {
  const std::vector<Symbol>& functions = symbols.functions;
  std::uint64_t covered = 0;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    Region region{functions[index]};
    // A second entry, or a label. But a kernel's symbol also covers the device functions that it calls.
    if (region.begin < covered && region.end <= covered && !binary_.is_cubin()) continue;
    if (region.begin == region.end) {
      region.end = find_range(binary_.code(), region.begin)->end;
      if (index + 1 < functions.size()) region.end = std::min(region.end, functions[index + 1].begin);
      const auto frame = first_after(frames_, region.begin);
      const bool has_frame = frame != frames_.end() && frame->contains(region.begin);
      if (frame != frames_.end()) region.end = std::min(region.end, has_frame ? frame->end : frame->begin);
      if (!has_frame && !symbols.complete) {
        const std::vector<Range> pieces = divide(region, 1);
        if (!pieces.empty()) region.end = pieces.front().end;
      }
    }
    if (region.begin < covered) regions_.back().end = region.begin;
    covered = region.end;
    regions_.push_back(region);
  }
}

void CodeMap::add_unnamed_frames() {
  std::vector<Region> unnamed;
  for (const Frame& frame : frames_) {
    std::uint64_t address = frame.begin;
    for (auto next = first_after(regions_, address); address < frame.end; ++next) {
      const std::uint64_t end = next == regions_.end() ? frame.end : std::min(frame.end, next->begin);
      if (address < end) unnamed.push_back({{{address, end}}});
      if (next == regions_.end()) break;
      address = next->end;
    }
  }
  regions_.insert(regions_.end(), unnamed.begin(), unnamed.end());
  sort_by_begin(regions_);
}

// The kernel strips the vDSO, whose `clock_gettime` is often a single jump to the code that does the work.
void CodeMap::name_vdso_bodies() {
  if (decoder_ == nullptr || !binary_.is_vdso()) return;
  for (const Region& region : regions_) {
    constexpr std::uint64_t longest_forwarder = 16;
    if (region.name.empty() || region.end - region.begin > longest_forwarder) continue;
    for (const Region* body : jumped_to(region))
      if (body->name.empty()) regions_[body - regions_.data()].hot_part = region.begin;
  }
}

Range CodeMap::gap_around(std::uint64_t address, const Range& code) const {
  const auto next = first_after(regions_, address);
  return {next == regions_.begin() ? code.begin : std::max(code.begin, std::prev(next)->end),
          next == regions_.end() ? code.end : std::min(code.end, next->begin)};
}

// A function ends at a return or jump that no earlier branch passes over.
std::vector<Range> CodeMap::divide(Range gap, std::size_t most) const {
  if (decoder_ == nullptr) return {gap};
  std::vector<Range> pieces;
  bool is_open = false;
  std::uint64_t reach = 0;
  decoder_->sweep(binary_, gap, [&](const Instruction& instruction) {
    const Flow flow = instruction.flow;
    if (!is_open && (flow == Flow::padding || flow == Flow::stop)) return true;
    if (!is_open) pieces.push_back(instruction);
    pieces.back().end = instruction.end;
    // A long jump is likelier to be a tail call than the way into a loop.
    constexpr std::uint64_t longest_local_jump = 1024;
    const bool is_local = flow == Flow::branch ||
                          (flow == Flow::jump && instruction.target < instruction.end + longest_local_jump);
    if (is_local && gap.contains(instruction.target)) reach = std::max(reach, instruction.target);
    is_open = reach >= instruction.end || (flow != Flow::jump && flow != Flow::leave && flow != Flow::stop);
    return is_open || pieces.size() < most;
  });
  return pieces;
}

std::vector<const CodeMap::Region*> CodeMap::jumped_to(const Region& region) const {
  std::set<const Region*> targets;
  decoder_->sweep(binary_, region, [&](const Instruction& instruction) {
    if (is_direct_jump(instruction) && !region.contains(instruction.target))
      targets.insert(find_range(regions_, instruction.target));
    return true;
  });
  targets.erase(nullptr);
  return {targets.begin(), targets.end()};
}

// Stripping takes the name from a cold part, but it still jumps back into the middle of its function.
const CodeMap::Region* CodeMap::likely_owner(const Region& region) const {
  if (!region.name.empty() || has_local_symbols_ || decoder_ == nullptr) return nullptr;
  const Region* other = nullptr;
  decoder_->sweep(binary_, region, [&](const Instruction& instruction) {
    if (!is_direct_jump(instruction) || region.contains(instruction.target)) return true;
    const Region* target = find_range(regions_, instruction.target);
    if (target != nullptr && target->begin != instruction.target) other = target;
    return other == nullptr;
  });
  if (other == nullptr) return nullptr;

  // The hot part jumps into the middle of the cold one too. Linkers put cold code first.
  const auto coldness = [&](const Region& part) {
    const Frame* frame = find_range(frames_, part.begin);
    return std::tuple(part.name.empty(), frame != nullptr && frame->starts_inside_function, ~part.begin);
  };
  if (coldness(region) < coldness(*other)) return nullptr;
  const auto targets = jumped_to(*other);
  return std::ranges::find(targets, &region) != targets.end() ? other : nullptr;
}

const CodeMap::Region& CodeMap::owner(const Region& region) const {
  if (region.hot_part != 0) return *find_range(regions_, region.hot_part);
  const Region* likely = likely_owner(region);
  return likely != nullptr && likely->hot_part == 0 && likely_owner(*likely) == nullptr ? *likely : region;
}

Function CodeMap::function_of(const Region& region) const {
  Function function{region.begin, {region}, region.name, region.import != nullptr};
  for (auto [part, end] = cold_parts_.equal_range(region.begin); part != end; ++part)
    function.parts.push_back(part->second);
  if (!has_local_symbols_ && decoder_ != nullptr) {
    for (const Region* target : jumped_to(region))
      if (target->hot_part == 0 && &owner(*target) == &region) function.parts.push_back(*target);
  }
  sort_by_begin(function.parts);
  return function;
}

std::vector<Function> CodeMap::functions_at(std::span<const std::uint64_t> addresses) const {
  std::vector<Function> functions;
  std::set<const Region*> owners;
  const auto wanted = [&](const Range& range) {
    const auto address = std::ranges::lower_bound(addresses, range.begin);
    return address != addresses.end() && *address < range.end;
  };
  std::uint64_t done = 0;
  for (const std::uint64_t address : addresses) {
    if (address < done) continue;
    if (const Region* region = find_range(regions_, address)) {
      owners.insert(&owner(*region));
      done = region->end;
    } else if (const Range* code = find_range(binary_.code(), address)) {
      const Range gap = gap_around(address, *code);
      for (const Range& piece : divide(gap, SIZE_MAX))
        if (wanted(piece)) functions.push_back({piece.begin, {piece}});
      done = gap.end;
    }
  }
  for (const Region* region : owners) functions.push_back(function_of(*region));
  std::ranges::sort(functions, {}, &Function::entry);
  return functions;
}

std::vector<Function> CodeMap::all_functions() const {
  std::vector<Function> functions;
  for (const Range& code : binary_.code()) {
    for (std::uint64_t address = code.begin; address < code.end;) {
      if (const Region* region = find_range(regions_, address)) {
        if (region->begin == address && &owner(*region) == region) functions.push_back(function_of(*region));
        address = region->end;
        continue;
      }
      const Range gap = gap_around(address, code);
      for (const Range& piece : divide(gap, SIZE_MAX)) functions.push_back({piece.begin, {piece}});
      address = gap.end;
    }
  }
  return functions;
}

// Whether neither the callee nor anything that it jumps to holds a return.
bool CodeMap::has_no_way_back(const Region& callee) const {
  constexpr std::size_t most_regions = 8;
  std::vector<const Region*> regions{&callee};
  for (std::size_t index = 0; index < regions.size(); ++index) {
    const Region& region = *regions[index];
    if (is_known_never_to_return(region.name)) continue;
    bool may_return = index == most_regions;
    Flow last = Flow::next;
    decoder_->sweep(binary_, region, [&](const Instruction& instruction) {
      if (instruction.flow != Flow::padding) last = instruction.flow;
      if (last == Flow::leave || last == Flow::computed_jump) may_return = true;
      if (is_direct_jump(instruction) && !region.contains(instruction.target)) {
        const Region* target = find_range(regions_, instruction.target);
        if (target == nullptr) may_return = true;
        if (std::ranges::find(regions, target) == regions.end()) regions.push_back(target);
      }
      return !may_return;
    });
    // Assembly may run on into the next function.
    if (may_return || last == Flow::next || last == Flow::branch) return false;
  }
  return true;
}

bool CodeMap::never_returns(const Instruction& call) const {
  const Region* callee = find_range(regions_, call.target);
  const auto slot = imports_.find(call.data);
  if (const Import* import = callee != nullptr        ? callee->import
                             : slot != imports_.end() ? &slot->second
                                                      : nullptr) {
    if (is_known_never_to_return(import->name)) return true;
    callee = find_range(regions_, import->definition);
  }
  if (callee == nullptr) return false;
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = never_returns_.find(callee); known != never_returns_.end()) return known->second;
  }
  const bool result = has_no_way_back(*callee);
  const std::lock_guard lock(mutex_);
  return never_returns_[callee] = result;
}

std::vector<TryRange> CodeMap::try_ranges(const Function& function) const {
  std::vector<TryRange> ranges;
  for (const Range& part : function.parts)
    for (auto frame = first_after(frames_, part.begin); frame != frames_.end() && frame->begin < part.end;
         ++frame)
      read_try_ranges(binary_, *frame, ranges);
  make_disjoint(ranges);
  return ranges;
}

}  // namespace sonde::structure
