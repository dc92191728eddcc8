// Recognising CPython among the binaries that call paths lead through.
//
// The unwinder shows each binary that it meets. So it does not matter how the interpreter came to be in the
// process: as the program, behind a wrapper script, linked in or loaded later.
#pragma once

#include "hpcrun-like/python/exports.hpp"
#include "hpcrun-like/python/layout.hpp"
#include "hpcrun-like/unwind/cfi.hpp"
#include "hpcrun-like/unwind/path.hpp"

namespace sonde::python {

// One for each Walker, so that no thread waits for another. All-zero memory is valid.
class Interpreter {
 public:
  // `name` is that of the binary's file. The first interpreter stays.
  void consider(unwind::Host& host, const unwind::Module& module, std::span<const Elf64_Phdr> segments,
                std::string_view name);

  // Call it when a library may have been unloaded.
  void forget() { layout_ = nullptr; }

  bool is_present() const { return layout_ != nullptr; }
  const Layout& layout() const { return *layout_; }

  // A greenlet's chain of frames starts afresh, while its native stack goes on into that of its creator.
  bool has_greenlets() const { return has_greenlets_; }

  // The calling thread's PyThreadState, or 0.
  unwind::Address thread_state() const { return find_thread_state_(); }

  auto thread_state_finder() const { return find_thread_state_; }

  // Of the flag that it collects garbage, in an interpreter's state; 0 if this version does not publish it.
  unwind::Address collecting_offset() const { return collecting_offset_; }

  // Whether this is the C library's wait on a condition. The interpreter has no use for one but its GIL.
  bool is_condition_wait(const unwind::Frame& frame);

  // Whether this is the interpreter's own code.
  bool owns(const unwind::Frame& frame) {
    return frame.module == module_ && (fills_module_ || is_evaluation(frame) || lies_among_exports(frame));
  }

  bool is_evaluation(const unwind::Frame& frame) const {
    return frame.module == module_ && frame.function != 0 &&
           (frame.function == evaluation_ || frame.function == cold_evaluation_);
  }

 private:
  struct Verdict {
    std::uint32_t function;
    bool is_interpreter;
  };

  std::uint32_t find_cold_part(const unwind::Module& module, unwind::Range function);
  bool lies_among_exports(const unwind::Frame& frame);

  const Layout* layout_;
  std::uint32_t module_;
  bool fills_module_;  // false if it is linked into another program
  bool has_greenlets_;
  std::uint32_t evaluation_;
  std::uint32_t cold_evaluation_;
  unwind::Address (*find_thread_state_)();
  unwind::Address collecting_offset_;
  struct {
    std::uint32_t module;
    unwind::Address bias;
    Exports exports;
    bool is_searched;
    std::uint32_t condition_waits[4];  // with a time limit and without, each in two versions
  } threads_;                          // the library that has pthreads
  Exports exports_;
  unwind::FrameDescription description_;
  unwind::CfiScratch scratch_;
  Verdict verdicts_[512];
};

}  // namespace sonde::python
