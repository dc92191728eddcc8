// From an address to the binary that holds it, without the loader's lock.
#pragma once

#include <atomic>

#include "hpcrun-like/base/text.hpp"
#include "hpcrun-like/format/layout.hpp"
#include "hpcrun-like/python/interpreter.hpp"
#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::runtime {

struct LoaderFacts {
  void* find_object;          // glibc's _dl_find_object, or null before version 2.35
  std::uintptr_t first_link;  // of the loader's list of libraries, which serves then
  std::uintptr_t program_header;
  std::uintptr_t vdso;
  bool was_run_directly;
};

void prepare_module_lookup(const LoaderFacts& facts);

// The kernel's own library, which is in no file.
std::string_view vdso_image();

// Brackets dlclose, after which another library may take the same addresses.
void begin_unloading();
void end_unloading();
std::uint64_t unload_count();

// Between these two no library is unloaded. If that cannot be promised, the first returns false.
bool hold_libraries();
void release_libraries();

// In the child of a fork, where the threads that were holding or unloading libraries do not exist.
void forget_other_threads_lookups();

// The unwinder's view of this process. One for each Walker.
class ModuleFinder final : public unwind::Host {
 public:
  void attach(int thread_id) { thread_id_ = thread_id; }
  int thread_id() const { return thread_id_; }

  // Whether what has been cached about addresses may be out of date. Asking resets it.
  bool libraries_changed();

  // no_id if the code is in no module, or is Sonde's own.
  std::uint32_t id_of_module_at(const void* code);

  // Among the modules that have been found.
  python::Interpreter& python() { return python_; }

  bool find_module(unwind::Address pc, unwind::Module& module) override;
  bool copy(unwind::Address from, void* to, std::size_t size) override;
  bool begin_guess() override { return hold_libraries(); }
  void end_guess() override { release_libraries(); }
  unsigned vector_bits() override;

 private:
  unwind::Address ask_loader(unwind::Address pc);
  unwind::Address search_links(unwind::Address pc);
  bool holds_code(unwind::Address header, unwind::Address pc);
  void copy_path(unwind::Address name);
  void complete_path(unwind::Range code);
  std::uint32_t identify(unwind::Address header, std::string_view build_id);

  int thread_id_ = 0;
  std::uint64_t seen_unloads_ = 0;
  python::Interpreter python_{};
  PathText path_;
  PathText kept_path_;
  alignas(8) char buffer_[measurement::page_size] = {};
};

}  // namespace sonde::runtime
