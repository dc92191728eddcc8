// The stack walker.
//
// Interpreting CFI takes hundreds of nanoseconds a frame, but nearly every row comes down to "the CFA is rsp
// or rbp plus a constant, and rbp is saved at a constant". So each address is interpreted once, and kept in a
// cache as such a compact rule beside its module and offset. A frame then costs one look-up and two loads.
// Rows that do not fit are interpreted every time. Compact rules follow only three registers, so in the rare
// case that a row needs another, the walk starts again and follows them all.
//
// It does no I/O, takes no lock and allocates nothing. All-zero memory is a valid, empty Unwinder.
#pragma once

#include "hpcrun-like/unwind/cfi.hpp"
#include "hpcrun-like/unwind/path.hpp"
#include "hpcrun-like/unwind/witness.hpp"

namespace sonde::unwind {

// Where call paths end, apart from the frames that CFI marks as outermost.
struct Roots {
  Address functions[2] = {};   // Sonde's callers of `main` and of a thread's routine, which paths leave out
  Address coroutine_exit = 0;  // the return address that makecontext plants
  Address first_stack = 0;     // the stack pointer with which the process began, in the loader
};

struct Options {
  Roots roots;
  bool fold_recursion = true;
};

// What a frame's program counter is.
enum class Origin : std::uint8_t { interrupted, return_address };

class Unwinder {
 public:
  // `stack` is the thread's own, which is read without checks.
  void attach(Host& host, const Options& options, Range stack);

  // Call it when a library may have been unloaded.
  void forget();

  // From an interrupted instruction. Appends to the frames that `path` has.
  void unwind(const Registers& start, Path& path);

  // For frames found by other means: appends one, and returns false when the path is over.
  bool append(Address pc, Address sp, Origin origin, Path& path);

  // Notes what a walk from here depends on. False unless compact rules lead to the root on the thread's
  // stack.
  bool witness(Address pc, Address sp, Address bp, Witness& witness);

 private:
  enum class Rule : std::uint8_t { from_stack_pointer, from_frame_pointer, interpreted, missing, outermost };

  struct Site {
    Address key = 0;  // the run-time address
    Address address = 0;
    std::uint32_t module = 0;
    std::uint32_t function = 0;
    std::int32_t cfa_offset = 0;
    std::int16_t frame_pointer_offset = 0;  // from the CFA; 0 if the function leaves it alone
    Rule rule = Rule::from_stack_pointer;
    bool hidden = false;
  };

  struct Position {
    Address pc;
    Address sp;
    Address bp;
    Origin origin;

    // A return address may lie in the next function or line, so its call is looked up instead.
    Address key() const { return origin == Origin::interrupted ? pc : pc - 1; }
  };

  // Sites lie in the order in which they were met, so a walk reads few pages. 0 is no site.
  using SiteNumber = std::uint16_t;

  static constexpr unsigned index_bits = 13;
  static constexpr std::uint32_t index_size = 1U << index_bits;
  static constexpr std::uint32_t max_sites = index_size / 2;
  static constexpr std::uint32_t max_modules = 64;
  static constexpr std::uint32_t max_verdicts = 1024;

  static std::uint32_t slot_of(Address key) { return key * 0x9e3779b97f4a7c15U >> (64 - index_bits); }

  SiteNumber find_site(Address key) {
    for (std::uint32_t slot = slot_of(key);; slot = (slot + 1) % index_size) {
      if (index_[slot] == 0) [[unlikely]] {
        return learn(key);
      }
      if (sites_[index_[slot]].key == key) return index_[slot];
    }
  }

  const Site& site_at(Address key) { return sites_[find_site(key)]; }

  // A site's caller is mostly the same as last time. Trying that first lets the processor run frames ahead,
  // where hashing would have to wait for each return address.
  SiteNumber find_caller(SiteNumber callee, Address key) {
    const SiteNumber expected = last_caller_[callee];
    if (expected - 1U < site_count_ && sites_[expected].key == key) [[likely]] {
      return expected;
    }
    return last_caller_[callee] = find_site(key);
  }

  bool step_compactly(const Site& site, Position& at) {
    const Address cfa = (site.rule == Rule::from_stack_pointer ? at.sp : at.bp) + site.cfa_offset;
    Address pc = 0;
    Address bp = at.bp;
    if (cfa <= at.sp || !memory_.read(cfa - sizeof pc, pc)) return false;
    if (site.frame_pointer_offset != 0 && !memory_.read(cfa + site.frame_pointer_offset, bp)) return false;
    at = {pc, cfa, bp, Origin::return_address};
    return true;
  }

  const Module* module_at(Address pc);
  SiteNumber learn(Address key);
  void make_compact(Site& site) const;
  bool record(const Site& site, Address sp, Path& path) const;
  SiteNumber follow_last_callers(SiteNumber callee, Position& at, Path& path) const;
  bool walk(const Registers& start, bool follow_all, Path& path);
  Step step_fully(Position& at);

  // guess.cpp
  bool guess(bool in_module, Position& at);
  bool guess_by_scan(unsigned first_word, unsigned end_word, Position& at);
  bool guess_by_frame_pointer(Position& at);
  bool follows_call(Address pc);
  bool read_call_before(Address pc);
  void forget_verdicts();
  bool leads_to_root(Position at);

  Host* host_ = nullptr;
  Options options_;
  Range stack_;
  Memory memory_;
  Registers registers_;
  std::uint32_t site_count_ = 0;
  std::uint32_t modules_found_ = 0;
  std::uint32_t verdicts_asked_ = 0;
  FrameDescription description_;
  CfiScratch scratch_;
  Module modules_[max_modules];
  SiteNumber index_[index_size] = {};
  SiteNumber last_caller_[max_sites] = {};
  alignas(64) Site sites_[max_sites];
  Address verdicts_[max_verdicts] = {};  // twice an address, plus 1 if it follows a call
};

}  // namespace sonde::unwind
