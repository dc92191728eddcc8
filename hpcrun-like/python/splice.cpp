#include "hpcrun-like/python/splice.hpp"

#include <algorithm>

#include "common/schema/python.hpp"
#include "hpcrun-like/python/tied_regions.hpp"
#include "hpcrun-like/store/definitions.hpp"

namespace sonde::python {
namespace {

using NativeFrames = std::span<const unwind::Frame>;

// How many calls of the evaluation loop a frame stands for. Where the loop calls itself directly, the
// unwinder has folded the frames between two, and their size tells how many there were.
std::size_t evaluations_at(const Interpreter& interpreter, NativeFrames native, std::size_t index) {
  if (!interpreter.is_evaluation(native[index])) return 0;
  if (index + 2 >= native.size() || native[index + 1].function != native[index].function) return 1;
  const Address each = native[index + 2].stack - native[index + 1].stack;
  const Address all = native[index + 1].stack - native[index].stack;
  return each != 0 ? std::max<Address>((all + each - 1) / each, 1) : 1;
}

// Builds the mixed path, from the inside out.
class Merger {
 public:
  Merger(std::span<const Frame> python, bool fold_recursion, unwind::Path& path)
      : python_(python), fold_recursion_(fold_recursion), path_(path) {
    path_.size = 0;
  }

  void add(const unwind::Frame& frame) {
    if (!is_full_ && !path_.append(frame, fold_recursion_)) {
      is_full_ = true;
      path_.stop = unwind::Stop::too_deep;
    }
  }

  void add_label(std::string_view name, Address stack) {
    if (const std::uint32_t id = runtime::define_name(name, "", 0); id != runtime::no_id)
      add(unwind::named_frame(id, 0, stack));
  }

  void add_stretches(std::size_t count, Address stack) {
    for (; count > 0 && !python_.empty(); python_ = python_.subspan(1)) {
      const Frame& frame = python_.front();
      if (frame.is_shown && frame.name != runtime::no_id) add_with_regions(frame, stack);
      if (frame.is_entry) --count;
      next_shim_ = 0;
    }
  }

  void add_stretches_within(unwind::Range native) {
    while (!python_.empty() && native.holds(next_shim())) add_stretches(1, native.begin);
  }

  void add_rest(Address stack) { add_stretches(python_.size(), stack); }

 private:
  // As in handler/regions.hpp, a region hangs under the line that opened it.
  void add_with_regions(const Frame& frame, Address stack) {
    add(unwind::named_frame(frame.name, frame.line, stack));
    if (frame.address == 0) return;
    TiedRegion room[most_regions_per_frame] = {};
    for (const TiedRegion& region : regions_tied_to(frame.address, room)) {
      add(unwind::named_frame(region.name, 0, stack));
      add(unwind::named_frame(frame.name, region.line, stack));
    }
  }

  Address next_shim() {
    if (next_shim_ == 0) {
      const auto entry = std::ranges::find_if(python_, &Frame::is_entry);
      next_shim_ = entry != python_.end() && entry->shim != 0 ? entry->shim : ~Address{0};
    }
    return next_shim_;
  }

  std::span<const Frame> python_;  // those that are still to be added
  bool fold_recursion_;
  unwind::Path& path_;
  Address next_shim_ = 0;
  bool is_full_ = false;
};

// The innermost call has no frame in the chain while it is starting or ending.
bool has_idle_evaluation(const Interpreter& interpreter, NativeFrames native, std::span<const Frame> python) {
  if (interpreter.has_greenlets()) return false;
  std::size_t calls = 0;
  for (std::size_t index = 0; index < native.size(); ++index)
    calls += evaluations_at(interpreter, native, index);
  return calls == 1 + static_cast<std::size_t>(std::ranges::count_if(python, &Frame::is_entry));
}

}  // namespace

void Splicer::splice(Interpreter& interpreter, int thread_id, bool fold_recursion, unwind::Path& path) {
  // A walk that broke off may have missed the interpreter, whose frames can be had all the same.
  const bool is_whole = path.stop == unwind::Stop::root;
  std::uint32_t outside = path.size;  // from here on, the frames are not the interpreter's
  while (is_whole && outside > 0 && !interpreter.owns(path.frames[outside - 1])) --outside;
  const Address thread_state = outside > 0 ? interpreter.thread_state() : 0;
  if (thread_state == 0) return;
  const auto python = stack_.read(interpreter.layout(), thread_id, thread_state, fold_recursion);
  if (python.empty()) return;

  const NativeFrames native(native_, std::copy_n(path.frames, path.size, native_));
  const bool has_shims = interpreter.layout().has_shims();
  bool skips_one = !has_shims && is_whole && has_idle_evaluation(interpreter, native, python);
  Merger merger(python, fold_recursion, path);
  for (std::size_t index = 0; index < native.size(); ++index) {
    const unwind::Frame& frame = native[index];
    // `python -X perf` calls the loop through a generated stub for each function.
    const bool is_stub =
        frame.module == unwind::no_module && index > 0 && interpreter.is_evaluation(native[index - 1]);
    if (!is_stub && !interpreter.owns(frame)) {
      merger.add(frame);
    } else if (index == 0 && stack_.is_collecting(thread_state, interpreter.collecting_offset())) {
      // Only the thread that has the GIL runs the interpreter's code, so that is the one which collects.
      merger.add_label(schema::python::garbage_collection, frame.stack);
    } else if (index > 0 && interpreter.is_condition_wait(native[index - 1])) {
      merger.add_label(schema::python::waiting_for_gil, frame.stack);
    }
    if (has_shims) {
      // The frame of a function that is about to be called has no stack yet.
      if (index + 1 < native.size() && frame.stack != 0)
        merger.add_stretches_within({frame.stack, native[index + 1].stack});
    } else if (const std::size_t calls = evaluations_at(interpreter, native, index); calls > 0) {
      merger.add_stretches(calls - (skips_one ? 1 : 0), frame.stack);
      skips_one = false;
    }
    if (index + 1 < outside) continue;
    merger.add_rest(frame.stack);
    if (stack_.is_too_deep()) {
      path.stop = unwind::Stop::too_deep;
      return;
    }
  }
}

}  // namespace sonde::python
