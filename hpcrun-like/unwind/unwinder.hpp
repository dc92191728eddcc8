// The stack walker.
//
// Interpreting CFI takes hundreds of nanoseconds a frame, but nearly every row comes down to "the CFA is the
// stack pointer or the frame pointer (bp) plus a constant, and the return address and bp are saved at
// constants". So each address is interpreted once, and kept in a cache as such a compact rule beside its
// module and offset. A frame then costs one look-up and two loads. Rows that do not fit are interpreted every
// time. Compact rules follow only three registers, so in the rare case that a row needs another, the walk
// starts again and follows them all.
//
// It does no I/O, takes no lock and allocates nothing. All-zero memory is a valid, empty Unwinder.
#pragma once

#include "hpcrun-like/unwind/cfi.hpp"
#include "hpcrun-like/unwind/code.hpp"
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
  // Compilers call an OpenMP runtime by name, so no pointer leads to the functions that it exports.
  bool (*is_called_by_name)(std::uint32_t module) = nullptr;
};

// What a frame's program counter is.
enum class Origin : std::uint8_t { interrupted, return_address };

class Unwinder {
 public:
  // `stack` is the thread's own, which is read without checks. Nothing that is cached depends on it, so one
  // Unwinder can serve several threads in turn.
  // The thread pointer, which is `pthread_self`, leads from Go's system stack back to a goroutine.
  void attach(Host& host, const Options& options, Range stack, Address thread_pointer = 0);

  // Call it when a library may have been unloaded.
  void forget();

  // From an interrupted instruction. Appends to the frames that `path` has. The program counter and the
  // stack pointer are enough: see missing_register.cpp.
  void unwind(const Registers& start, Path& path);

  // For frames found by other means: appends one, and returns false when the path is over.
  bool append(Address pc, Address sp, Origin origin, Path& path);

  // For the path that was found last: see tail_calls.cpp.
  void restore_tail_callers(Path& path);

  // Whether the CFI at this address says that the function signs its return address.
  bool signs_return_address(Address key) { return describe(key) && description_.signs_return_address; }

  // Notes what a walk from here depends on. False unless compact rules lead to the root on the thread's
  // stack.
  bool witness(Address pc, Address sp, Address bp, Witness& witness);

 private:
  // A leaf's CFA is from the stack pointer too, and its return address is in the link register.
  enum class Rule : std::uint8_t {
    from_stack_pointer,
    from_frame_pointer,
    leaf,
    interpreted,
    missing,
    outermost
  };

  struct Site {
    Address key = 0;  // the run-time address
    Address address = 0;
    std::uint32_t module = 0;
    std::uint32_t function = 0;
    std::int32_t cfa_offset = 0;  // without a rule: 0 at first, then `no_epilogue` or its index plus 1
    std::int16_t frame_pointer_offset = 0;  // from the CFA; 0 if the function leaves it alone
    Rule rule = Rule::from_stack_pointer;
    bool hidden = false;
    [[no_unique_address]] arch::ReturnSlot return_slot;
  };

  struct Position {
    Address pc;
    Address sp;
    Address bp;
    Origin origin;

    // A return address may lie in the next function or line, so its call is looked up instead.
    Address key() const { return origin == Origin::interrupted ? pc : pc - 1; }

    // Its caller then has the same stack pointer.
    bool may_have_no_frame() const { return arch::has_link_register && origin == Origin::interrupted; }
  };

  // A frame with all the registers that are known.
  struct State {
    Registers registers;
    Origin origin = Origin::interrupted;

    Position position() const {
      const bool has_bp = registers.has(Registers::frame_pointer);
      return {registers.get(Registers::program_counter), registers.get(Registers::stack_pointer),
              has_bp ? registers.get(Registers::frame_pointer) : 0, origin};
    }
  };

  // Where the frames above a supposed caller lead.
  struct Trail {
    enum class End : std::uint8_t { contradicted, lost, at_root };

    End end = End::contradicted;
    Link first_link = Link::no_call;
    bool has_open_link = false;  // a later call through a pointer, other than the root's
    Address recursion_end = 0;   // the CFA of the callee's outermost frame, if it has more than one

    bool is_viable() const { return end != End::contradicted; }
  };

  struct KnownLink {
    Address return_address = 0;
    std::uint32_t callee = 0;
    Link link = Link::no_call;
  };

  struct KnownTarget {
    Address function = 0;
    PointerCall pointer_call = PointerCall::never;
  };

  struct KnownFrame {
    Address function = 0;
    bool may_grow = false;
  };

  struct KnownTailCall {
    Address return_address = 0;
    std::uint32_t callee = 0;
    Code::TailCall call;
  };

  // Where a function calls a leaf: see link_register.cpp.
  struct CallOfLeaf {
    Address return_address = 0;  // 0 if it does not
    Link link = Link::no_call;
    bool may_leave_unseen = false;  // the function is not known, or jumps through a pointer
    bool has_rival = false;         // another call fits as well
  };

  struct KnownCallOfLeaf {
    Address outer_return_address = 0;
    std::uint32_t leaf = 0;
    std::uint32_t slot_offset = 0;
    CallOfLeaf call;
  };

  // Sites lie in the order in which they were met, so a walk reads few pages. 0 is no site.
  using SiteNumber = std::uint16_t;

  static constexpr unsigned index_bits = 13;
  static constexpr std::uint32_t index_size = 1U << index_bits;
  static constexpr std::uint32_t max_sites = index_size / 2;
  static constexpr std::uint32_t max_links = 1024;
  static constexpr std::uint32_t max_tail_calls = 1024;
  static constexpr std::uint32_t max_calls_of_leaves = arch::has_link_register ? 256 : 1;
  static constexpr std::uint32_t max_targets = 64;
  static constexpr std::uint32_t max_known_frames = 64;
  static constexpr std::uint32_t max_epilogues = 64;
  static constexpr std::int32_t no_epilogue = -1;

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
    if (cfa <= at.sp || !memory_.read(cfa + site.return_slot.offset(), pc)) return false;
    if (site.frame_pointer_offset != 0 && !memory_.read(cfa + site.frame_pointer_offset, bp)) return false;
    at = {arch::strip_signature(pc), cfa, bp, Origin::return_address};
    return true;
  }

  const Module* module_at(Address pc) { return modules_.find(*host_, pc); }
  SiteNumber learn(Address key);
  void make_compact(Site& site) const;
  bool record(const Site& site, Address sp, Path& path) const;
  SiteNumber follow_last_callers(SiteNumber callee, Position& at, Path& path) const;
  bool walk(const Registers& start, bool follow_all, Path& path);
  bool is_root(const Site& site, Address sp) const;
  bool describe(Address key);
  bool describe_signal_return(Address key);
  Step step_by_cfi(State& state);
  Step step_slowly(const Site& site, bool follow_all, Path& path);

  // guess.cpp
  void forget_links();
  std::int32_t learn_epilogue(const Position& at);
  bool is_fragment(Address start);
  Link link(Address return_address, Address callee);
  Step step_by_code(State& state);
  Trail follow_trail(State state, Address callee, bool is_scanned);

  bool guess_by_scan(Address callee, unsigned first_word, unsigned end_word, State& state);
  bool guess_by_frame_pointer(State& state);
  bool guess(bool in_module, State& state);

  // tail_calls.cpp
  const Code::TailCall& tail_call_between(const Frame& callee, const Frame& caller, const Module& module);

  // missing_register.cpp
  struct Need;
  Trail suppose(const Need& need, Address value, bool is_scanned, State& state);
  PointerCall pointer_call_to(Address function);
  bool frame_may_grow(const Need& need);
  bool scan_for_register(const Need& need, Address first, State& state);
  bool step_without_register(State& state);

  // link_register.cpp
  bool step_from_leaf(const Site& site, const Registers& registers, Position& at);
  Address stack_pointer_of(Address pc, Address bp, Address least);
  bool guess_by_link_register(State& state);
  bool keeps_return_address_at(Address pc, Address slot_offset);
  void find_call_of_leaf(Address function, Address leaf, Address slot_offset, unsigned depth,
                         CallOfLeaf& best);
  CallOfLeaf call_of_leaf(Address outer_return_address, Address leaf, Address slot_offset);
  bool step_without_link_register(State& state);
  void move_doubtful_call_to_entry(Path& path, std::uint32_t first);

  Host* host_ = nullptr;
  Options options_;
  Range stack_;
  Address thread_pointer_ = 0;
  Memory memory_;
  State state_;
  Address doubtful_call_ = 0;  // the return address of this walk's `CallOfLeaf`, if it has a rival
  std::uint32_t site_count_ = 0;
  std::uint32_t epilogue_count_ = 0;
  std::uint32_t target_count_ = 0;
  std::uint32_t links_asked_ = 0;
  std::uint32_t links_read_ = 0;
  bool has_tail_calls_ = false;
  bool has_known_frames_ = false;
  FrameDescription description_;
  CfiScratch scratch_;
  ModuleCache modules_;
  SiteNumber index_[index_size] = {};
  SiteNumber last_caller_[max_sites] = {};
  alignas(64) Site sites_[max_sites];
  Code code_;
  KnownLink links_[max_links];
  KnownTailCall tail_calls_[max_tail_calls];
  KnownCallOfLeaf calls_of_leaves_[max_calls_of_leaves];
  KnownTarget targets_[max_targets];
  KnownFrame known_frames_[max_known_frames];
  Epilogue epilogues_[max_epilogues];
};

}  // namespace sonde::unwind
