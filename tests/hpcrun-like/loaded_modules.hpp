// The test's own process, as the unwinder's host.
#pragma once

#include <link.h>
#include <unistd.h>

#include <span>
#include <vector>

#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::unwind {

class LoadedModules final : public Host {
 public:
  LoadedModules() {
    if (pipe(pipe_) == 0) dl_iterate_phdr(&add, &modules);
  }
  LoadedModules(const LoadedModules&) = delete;
  ~LoadedModules() {
    for (const int end : pipe_) close(end);
  }

  bool find_module(Address pc, Module& module) override {
    for (const Module& known : modules) {
      if (!known.code.holds(pc)) continue;
      module = known;
      return true;
    }
    return false;
  }

  // Through a pipe, since qemu-user has no process_vm_readv.
  bool copy(Address from, void* to, std::size_t size) override {
    const ssize_t written = write(pipe_[1], reinterpret_cast<void*>(from), size);
    return written > 0 && read(pipe_[0], to, written) == static_cast<ssize_t>(size);
  }

  bool begin_guess() override { return true; }
  void end_guess() override {}
  unsigned vector_bits() override { return 128; }

  std::vector<Module> modules;

 private:
  static int add(dl_phdr_info* info, std::size_t /*size*/, void* list) {
    auto& all = *static_cast<std::vector<Module>*>(list);
    Module module{.bias = info->dlpi_addr, .id = static_cast<std::uint32_t>(all.size())};
    for (const Elf64_Phdr& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
      const Range range{module.bias + segment.p_vaddr, module.bias + segment.p_vaddr + segment.p_filesz};
      if (segment.p_type == PT_LOAD) module.image = module.frame_data = {module.bias, range.end};
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) module.code = range;
      if (segment.p_type == PT_GNU_EH_FRAME) module.frame_index = range.begin;
    }
    all.push_back(module);
    return 0;
  }

  int pipe_[2] = {-1, -1};
};

}  // namespace sonde::unwind
