// From an address to the binary that holds it, without the loader's lock.
#pragma once

#include <atomic>

#include "hpcrun-like/handler/text.hpp"
#include "hpcrun-like/python/interpreter.hpp"
#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::runtime {

// `find_object` is glibc's _dl_find_object, or null before version 2.35: /proc/self/maps serves then.
void prepare_module_lookup(void* find_object, std::uintptr_t vdso, bool loader_was_run_directly);

// Brackets dlclose, after which another library may take the same addresses.
void begin_unloading();
void end_unloading();
std::uint64_t unload_count();

// In the child of a fork, where the threads that were guessing or unloading do not exist.
void forget_other_threads_lookups();

// The unwinder's view of this process. One for each thread.
class ModuleFinder final : public unwind::Host {
 public:
  void attach(int thread_id) { thread_id_ = thread_id; }
  int thread_id() const { return thread_id_; }

  // Whether what this thread has cached about addresses may be out of date. Asking resets it.
  bool libraries_changed();

  // no_id if the code is in no module, or is Sonde's own.
  std::uint32_t id_of_module_at(const void* code);

  // Among the modules that have been found.
  python::Interpreter& python() { return python_; }

  bool find_module(unwind::Address pc, unwind::Module& module) override;
  bool copy(unwind::Address from, void* to, std::size_t size) override;
  bool begin_guess() override;
  void end_guess() override;

 private:
  unwind::Address ask_loader(unwind::Address pc);
  unwind::Address search_maps(unwind::Address pc);
  std::uint32_t identify(unwind::Address header, std::string_view build_id);

  int thread_id_ = 0;
  std::uint64_t seen_unloads_ = 0;
  python::Interpreter python_{};
  PathText path_;
  PathText kept_path_;
  PathText other_path_;
  char lines_[8192] = {};
};

}  // namespace sonde::runtime
