// Putting Python's frames in place of the interpreter's.
//
// A thread has two stacks that must be read as one: the native one, and the interpreter's chain of frames.
// They meet in the calls of the evaluation loop. Each call runs a stretch of the chain, which belongs exactly
// there: below the native code that called into Python, and above the native code that Python called.
// From 3.12 each stretch ends in a frame that lies in its call's part of the native stack. Before, the calls
// are counted.
#pragma once

#include "hpcrun-like/python/interpreter.hpp"
#include "hpcrun-like/python/stack.hpp"

namespace sonde::python {

// One for each Walker. All-zero memory is valid.
class Splicer {
 public:
  // A path of the thread whose thread-local storage the caller has. It stays as it is unless that is running
  // Python code.
  void splice(Interpreter& interpreter, int thread_id, bool fold_recursion, unwind::Path& path);

 private:
  unwind::Frame native_[unwind::Path::max_frames];
  Stack stack_;
};

}  // namespace sonde::python
