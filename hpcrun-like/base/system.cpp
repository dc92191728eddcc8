#include "hpcrun-like/base/system.hpp"

#include <elf.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <string_view>

#include "hpcrun-like/arch/abi.hpp"

namespace sonde::runtime {
namespace {

int (*vdso_clock)(clockid_t, timespec*) = nullptr;

}  // namespace

void* map_memory(std::size_t size) {
  const long start = system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start < 0) return nullptr;
  // One touch of a transparent huge page would cost two megabytes.
  constexpr std::size_t sparse_size = 256 << 10;
  if (size >= sparse_size) system_call(SYS_madvise, start, size, MADV_NOHUGEPAGE);
  return reinterpret_cast<void*>(start);
}

void unmap_memory(void* start, std::size_t size) {
  if (start != nullptr) system_call(SYS_munmap, start, size);
}

bool copy_memory(int thread_id, std::uintptr_t from, void* to, std::size_t size) {
  const iovec local{to, size};
  const iovec remote{reinterpret_cast<void*>(from), size};
  return system_call(SYS_process_vm_readv, thread_id, &local, 1, &remote, 1, 0) == static_cast<long>(size);
}

int write_at(int file, const void* data, std::size_t size, std::uint64_t offset) {
  for (std::size_t done = 0; done < size;) {
    const long count =
        system_call(SYS_pwrite64, file, static_cast<const char*>(data) + done, size - done, offset + done);
    if (count <= 0) return count < 0 ? static_cast<int>(-count) : ENOSPC;
    done += count;
  }
  return 0;
}

bool may_grow_file_to(std::uint64_t size) {
  rlimit limit{};
  return system_call(SYS_getrlimit, RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

void use_vdso_clock(std::uintptr_t vdso) {
  if (vdso == 0) return;
  // The vDSO is mapped whole, section headers included, and is linked at address 0.
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(vdso);
  const auto* sections = reinterpret_cast<const Elf64_Shdr*>(vdso + header.e_shoff);
  for (unsigned i = 0; i < header.e_shnum; ++i) {
    if (sections[i].sh_type != SHT_DYNSYM || sections[i].sh_addr != sections[i].sh_offset) continue;
    const auto* symbols = reinterpret_cast<const Elf64_Sym*>(vdso + sections[i].sh_offset);
    const auto* names = reinterpret_cast<const char*>(vdso + sections[sections[i].sh_link].sh_offset);
    for (std::size_t j = 0; j < sections[i].sh_size / sizeof *symbols; ++j) {
      if (std::string_view(names + symbols[j].st_name) != arch::vdso_clock_symbol) continue;
      vdso_clock = reinterpret_cast<decltype(vdso_clock)>(vdso + symbols[j].st_value);
    }
  }
}

std::uint64_t clock_ns(clockid_t clock) {
  timespec now{};
  if (vdso_clock != nullptr) {
    vdso_clock(clock, &now);
  } else {
    system_call(SYS_clock_gettime, clock, &now);
  }
  return as_ns(now);
}

void sleep_while(std::atomic<std::uint32_t>& word, std::uint32_t value, std::uint64_t longest_ns) {
  const timespec limit = to_timespec(longest_ns);
  system_call(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &limit);
}

void wake_sleepers(std::atomic<std::uint32_t>& word) {
  system_call(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void sleep_a_moment() {
  constexpr timespec moment = to_timespec(20'000);
  system_call(SYS_nanosleep, &moment, nullptr);
}

SignalMask change_signal_mask(int how, SignalMask mask) {
  SignalMask before = 0;
  system_call(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
  return before;
}

AllSignalsBlocked::AllSignalsBlocked() : before_(change_signal_mask(SIG_SETMASK, ~SignalMask{0})) {}

AllSignalsBlocked::~AllSignalsBlocked() { change_signal_mask(SIG_SETMASK, before_); }

}  // namespace sonde::runtime
