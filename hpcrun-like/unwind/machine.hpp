// What the unwinder knows of the machine and of the process around it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "hpcrun-like/arch/abi.hpp"

namespace sonde::unwind {

using Address = std::uint64_t;

// Registers, in DWARF's numbering. Most frames say nothing of most of them.
class Registers {
 public:
  static constexpr unsigned frame_pointer = arch::frame_pointer;
  static constexpr unsigned stack_pointer = arch::stack_pointer;
  static constexpr unsigned program_counter = arch::program_counter;
  static constexpr unsigned link = arch::link_register;  // never known where there is none
  static constexpr unsigned count = arch::register_count;

  bool has(std::uint64_t number) const { return number < count && (known_ >> number & 1) != 0; }
  Address get(unsigned number) const { return values_[number]; }
  void set(unsigned number, Address value) {
    values_[number] = value;
    known_ |= arch::RegisterSet{1} << number;
  }
  void forget(unsigned number) { known_ &= ~(arch::RegisterSet{1} << number); }

  // Forgets all but the three that compact rules follow. A frame pointer of 0 is one that is not known.
  void set_only(Address pc, Address sp, Address bp = 0) {
    known_ = 0;
    set(program_counter, pc);
    set(stack_pointer, sp);
    if (bp != 0) set(frame_pointer, bp);
  }

 private:
  Address values_[count] = {};
  arch::RegisterSet known_ = 0;
};

struct Range {
  Address begin = 0;
  Address end = 0;

  bool holds(Address address) const { return address >= begin && address < end; }
};

struct Module {
  Range code;
  Address bias = 0;         // run-time address less link-time address
  Address frame_index = 0;  // .eh_frame_hdr; 0 if there is none
  Range frame_data;         // readable memory that holds the index and .eh_frame
  std::uint32_t id = 0;
  bool hidden = false;   // Sonde's own code, which call paths leave out
  Address go_table = 0;  // see go.hpp
  Range image;           // all that was loaded from the file, with any gaps
};

class Host {
 public:
  virtual bool find_module(Address pc, Module& module) = 0;

  // Copies memory that may not be mapped. It fails rather than faults.
  virtual bool copy(Address from, void* to, std::size_t size) = 0;

  // A guess follows stale addresses into libraries that nobody is running, so between these two no library
  // may be unloaded. If that cannot be promised, the first returns false.
  virtual bool begin_guess() = 0;
  virtual void end_guess() = 0;

  // The thread's, on which the size of a frame with scalable vectors depends.
  virtual unsigned vector_bits() = 0;

 protected:
  ~Host() = default;
};

// Reads the thread's own stack directly, and anything else (coroutines, alternate stacks) through the host.
class Memory {
 public:
  void reset(Host& host, Range stack) {
    host_ = &host;
    stack_begin_ = stack.begin;
    stack_words_end_ = stack.end >= stack.begin + sizeof(Address) ? stack.end - stack.begin - 7 : 0;
    window_begin_ = no_window;
  }

  Host& host() const { return *host_; }

  bool is_on_stack(Address address) const { return address - stack_begin_ < stack_words_end_; }

  static Address read_stack(Address address) {
    Address word = 0;
    __builtin_memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
    return word;
  }

  bool read(Address address, Address& word) {
    if (!is_on_stack(address)) [[unlikely]] {
      return read_elsewhere(address, word);
    }
    word = read_stack(address);
    return true;
  }

 private:
  static constexpr Address window_size = 512;  // divides a page, so it is readable whole or not at all
  static constexpr Address no_window = 1;

  [[gnu::noinline]] bool read_elsewhere(Address address, Address& word) {
    if (address % sizeof word != 0) return host_->copy(address, &word, sizeof word);
    const Address begin = address / window_size * window_size;
    if (begin != window_begin_) window_begin_ = host_->copy(begin, window_, window_size) ? begin : no_window;
    if (begin != window_begin_) return false;
    word = window_[(address - begin) / sizeof word];
    return true;
  }

  Host* host_ = nullptr;
  Address stack_begin_ = 0;
  Address stack_words_end_ = 0;
  Address window_begin_ = 0;
  Address window_[window_size / sizeof(Address)] = {};
};

}  // namespace sonde::unwind
