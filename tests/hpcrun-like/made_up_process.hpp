// Arrays that pose as a module and a stack, for the unwinder.
#pragma once

#include <dwarf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <memory>
#include <vector>

#include "hpcrun-like/unwind/unwinder.hpp"

namespace sonde::unwind {

using Bytes = std::vector<std::uint8_t>;

// Link-time addresses. The CFI lies before the first function.
inline constexpr Address first_function = 0x1000;
inline constexpr Address function_size = 0x100;

class MadeUpProcess : public ::testing::Test, public Host {
 protected:
  // The instructions of the CIE, and those of each function's FDE.
  MadeUpProcess(const Bytes& common_part, const std::vector<Bytes>& rules) {
    write_tables(common_part, rules);
    unwinder_->attach(*this, {}, {slot(0), slot(stack_.size())});
  }

  Address at(Address address) const { return reinterpret_cast<Address>(image_.data()) + address; }
  Address slot(std::size_t index) const { return reinterpret_cast<Address>(stack_.data() + index); }

  std::vector<Address> unwind(Address pc, const std::vector<Address>& words, Registers registers = {}) {
    std::ranges::copy(words, stack_.begin());
    registers.set(Registers::program_counter, at(pc));
    registers.set(Registers::stack_pointer, slot(0));
    path_->size = 0;
    unwinder_->unwind(registers, *path_);
    std::vector<Address> addresses(path_->size);
    for (std::uint32_t i = 0; i < path_->size; ++i) addresses[i] = path_->frames[i].address;
    return addresses;
  }

  void put_code(Address address, const Bytes& code) {
    std::memcpy(&image_[address], code.data(), code.size());
  }

  Bytes image_ = Bytes(0x2000);
  std::vector<Address> stack_ = std::vector<Address>(4096);
  std::unique_ptr<Unwinder> unwinder_ = std::make_unique<Unwinder>();
  std::unique_ptr<Path> path_ = std::make_unique<Path>();
  int lookups_ = 0;
  int copies_ = 0;
  unsigned vector_bits_ = 128;

 private:
  bool find_module(Address pc, Module& module) override {
    ++lookups_;
    module = {{at(first_function), at(image_.size())}, at(0), at(0), {at(0), at(first_function)}};
    return module.code.holds(pc);
  }

  bool copy(Address from, void* to, std::size_t size) override {
    ++copies_;
    if (from < at(0) || from + size > at(image_.size())) return false;
    std::memcpy(to, reinterpret_cast<const void*>(from), size);
    return true;
  }

  bool begin_guess() override { return true; }
  void end_guess() override {}
  unsigned vector_bits() override { return vector_bits_; }

  void put(const Bytes& bytes) {
    next_ = std::ranges::copy(bytes, image_.begin() + next_).out - image_.begin();
  }
  void put_word(std::int64_t value) {
    std::memcpy(&image_[next_], &value, 4);
    next_ += 4;
  }

  void write_tables(const Bytes& common_part, const std::vector<Bytes>& rules) {
    constexpr std::int64_t common = 0x100;
    constexpr std::uint8_t return_column =
        arch::has_link_register ? Registers::link : Registers::program_counter;
    constexpr std::uint8_t relative = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
    put({1, relative, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4});
    put_word(common - next_);
    put_word(std::ssize(rules));
    for (std::int64_t i = 0; i < std::ssize(rules); ++i) {
      put_word(first_function + i * function_size);
      put_word(common + 0x40 * (i + 1));
    }
    next_ = common;
    put_word(0x40 - 4);
    put({0, 0, 0, 0, 1, 'z', 'R', 0, arch::shortest_instruction, 0x78, return_column, 1, relative});
    put(common_part);
    for (std::int64_t i = 0; i < std::ssize(rules); ++i) {
      next_ = common + 0x40 * (i + 1);
      put_word(0x40 - 4);
      put_word(next_ - common);
      put_word(first_function + i * function_size - next_);
      put_word(function_size);
      put({0});
      put(rules[i]);
    }
  }

  std::int64_t next_ = 0;
};

}  // namespace sonde::unwind
