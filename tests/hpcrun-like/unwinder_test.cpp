// The unwinder on arrays that pose as a module and a stack.
#include "hpcrun-like/unwind/unwinder.hpp"

#include <dwarf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <memory>
#include <vector>

namespace sonde::unwind {
namespace {

using ::testing::ElementsAre;
using Code = std::vector<std::uint8_t>;

constexpr std::uint8_t rbx = 3;
constexpr std::uint8_t rbp = Registers::frame_pointer;
constexpr Address function_size = 0x100;

// Functions, by their link-time addresses.
constexpr Address leaf = 0x1000;
constexpr Address two_words = 0x1100;
constexpr Address with_frame_pointer = 0x1200;
constexpr Address through_rbx = 0x1300;
constexpr Address by_expression = 0x1400;
constexpr Address outermost = 0x1500;
constexpr Address without_rules = 0x1600;

class UnwinderTest : public ::testing::Test, public Host {
 protected:
  UnwinderTest() {
    write_tables({{},
                  {DW_CFA_def_cfa_offset, 16},
                  {DW_CFA_def_cfa, rbp, 16, DW_CFA_offset | rbp, 2},
                  {DW_CFA_def_cfa, rbx, 8},
                  {DW_CFA_def_cfa_expression, 3, DW_OP_breg7, 0, DW_OP_deref},
                  {DW_CFA_undefined, Registers::program_counter}});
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

  void put_code(Address address, const Code& code) {
    std::memcpy(&image_[address], code.data(), code.size());
  }

  void put_call(Address from, Address to) {
    const auto distance = static_cast<std::int32_t>(to - (from + 5));
    image_[from] = 0xe8;
    std::memcpy(&image_[from + 1], &distance, sizeof distance);
  }

  Code image_ = Code(0x2000);
  std::vector<Address> stack_ = std::vector<Address>(4096);
  std::unique_ptr<Unwinder> unwinder_ = std::make_unique<Unwinder>();
  std::unique_ptr<Path> path_ = std::make_unique<Path>();
  int lookups_ = 0;
  int copies_ = 0;

 private:
  bool find_module(Address pc, Module& module) override {
    ++lookups_;
    module = {{at(leaf), at(image_.size())}, at(0), at(0), {at(0), at(leaf)}};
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

  void put(const Code& bytes) {
    next_ = std::ranges::copy(bytes, image_.begin() + next_).out - image_.begin();
  }
  void put_word(std::int64_t value) {
    std::memcpy(&image_[next_], &value, 4);
    next_ += 4;
  }

  void write_tables(const std::vector<Code>& rules) {
    constexpr std::int64_t common = 0x100;
    constexpr std::uint8_t relative = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
    put({1, relative, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4});
    put_word(common - next_);
    put_word(std::ssize(rules));
    for (std::int64_t i = 0; i < std::ssize(rules); ++i) {
      put_word(leaf + i * function_size);
      put_word(common + 0x40 * (i + 1));
    }
    next_ = common;
    put_word(0x40 - 4);
    put({0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, relative, DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1});
    for (std::int64_t i = 0; i < std::ssize(rules); ++i) {
      next_ = common + 0x40 * (i + 1);
      put_word(0x40 - 4);
      put_word(next_ - common);
      put_word(leaf + i * function_size - next_);
      put_word(function_size);
      put({0});
      put(rules[i]);
    }
  }

  std::int64_t next_ = 0;
};

TEST_F(UnwinderTest, ACallerIsFoundAtItsCallAndAnInterruptedFrameWhereItIs) {
  // The call is the last instruction of `two_words`.
  EXPECT_THAT(unwind(leaf, {at(two_words + function_size), 0, at(outermost + 5)}),
              ElementsAre(leaf, two_words + function_size - 1, outermost + 4));
  EXPECT_EQ(path_->stop, Stop::root);
  EXPECT_FALSE(path_->guessed);
}

TEST_F(UnwinderTest, FollowsTheFramePointer) {
  Registers registers;
  registers.set(rbp, slot(2));
  const std::vector<Address> words{0, 0, slot(5), at(with_frame_pointer + 9), 0, 0, at(outermost + 5)};
  EXPECT_THAT(unwind(with_frame_pointer, words, registers),
              ElementsAre(with_frame_pointer, with_frame_pointer + 8, outermost + 4));
}

TEST_F(UnwinderTest, StartsAgainWhenARuleNeedsAnotherRegister) {
  Registers registers;
  registers.set(rbx, slot(3));
  EXPECT_THAT(unwind(leaf, {at(through_rbx + 5), 0, 0, at(outermost + 5)}, registers),
              ElementsAre(leaf, through_rbx + 4, outermost + 4));
}

TEST_F(UnwinderTest, AFunctionMayHaveAnotherCallerThanLastTime) {
  for (const Address call : {5, 5, 9, 5}) {
    EXPECT_THAT(unwind(leaf, {at(two_words + 3), 0, at(leaf + call), at(outermost + 5)}),
                ElementsAre(leaf, two_words + 2, leaf + call - 1, outermost + 4));
  }
}

TEST_F(UnwinderTest, EvaluatesExpressions) {
  EXPECT_THAT(unwind(by_expression, {slot(3), 0, at(outermost + 5)}),
              ElementsAre(by_expression, outermost + 4));
}

TEST_F(UnwinderTest, AWildPointerEndsTheWalk) {
  Registers registers;
  registers.set(rbp, 0x7fff'ffff'f000'0000);
  EXPECT_THAT(unwind(with_frame_pointer, {}, registers), ElementsAre(with_frame_pointer));
  EXPECT_EQ(path_->stop, Stop::unreadable);
}

TEST_F(UnwinderTest, AGuessTakesOnlyAnAddressAfterACall) {
  put_call(outermost, without_rules);
  EXPECT_THAT(unwind(without_rules, {42, at(leaf + 20), at(outermost + 5)}),
              ElementsAre(without_rules, outermost + 4));
  EXPECT_TRUE(path_->guessed);
  EXPECT_THAT(unwind(without_rules, {42, at(leaf + 20), 0}), ElementsAre(without_rules));
  EXPECT_EQ(path_->stop, Stop::no_rule);
}

TEST_F(UnwinderTest, AGuessPassesOverACallToAnotherFunction) {
  put_code(leaf, {0xc3});
  put_call(outermost, leaf);
  put_call(outermost + 5, without_rules);
  EXPECT_THAT(unwind(without_rules, {at(outermost + 5), at(outermost + 10)}),
              ElementsAre(without_rules, outermost + 9));
}

TEST_F(UnwinderTest, WithoutRulesTheWayToTheReturnTellsTheFrame) {
  put_call(outermost, without_rules);
  put_call(outermost + 5, without_rules);
  // 1: jne 1b; mov 8(%rsp), %rsp; pop %rbx; ret
  put_code(without_rules, {0x75, 0xfe, 0x48, 0x8b, 0x64, 0x24, 0x08, 0x5b, 0xc3});
  EXPECT_THAT(unwind(without_rules, {at(outermost + 5), slot(3), 0, 0, at(outermost + 10)}),
              ElementsAre(without_rules, outermost + 9));
}

TEST_F(UnwinderTest, AGuessReadsCodeOnceAndNoticesNewCodeInTime) {
  const auto depth = [&] { return unwind(without_rules, {at(outermost + 5), 0}).size(); };
  EXPECT_EQ(depth(), 1U);
  copies_ = 0;
  for (int i = 0; i < 3; ++i) EXPECT_EQ(depth(), 1U);
  EXPECT_EQ(copies_, 0);
  put_call(outermost, without_rules);
  for (int i = 0; i < 1 << 15; ++i) depth();
  EXPECT_EQ(depth(), 2U);
}

TEST_F(UnwinderTest, ModulesAreLookedUpAgainOnlyAfterForgetting) {
  for (int i = 0; i < 3; ++i) unwind(leaf, {at(outermost + 5)});
  EXPECT_EQ(lookups_, 1);
  unwinder_->forget();
  unwind(leaf, {at(outermost + 5)});
  EXPECT_EQ(lookups_, 2);
}

}  // namespace
}  // namespace sonde::unwind
