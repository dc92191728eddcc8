// The unwinder on arrays that pose as a module and a stack.
#include "tests/hpcrun-like/made_up_process.hpp"

namespace sonde::unwind {
namespace {

using ::testing::ElementsAre;

constexpr std::uint8_t rbx = 3;
constexpr std::uint8_t rbp = Registers::frame_pointer;

// Functions, by their link-time addresses.
constexpr Address leaf = 0x1000;
constexpr Address two_words = 0x1100;
constexpr Address with_frame_pointer = 0x1200;
constexpr Address through_rbx = 0x1300;
constexpr Address by_expression = 0x1400;
constexpr Address outermost = 0x1500;
constexpr Address without_rules = 0x1600;

class UnwinderTest : public MadeUpProcess {
 protected:
  UnwinderTest()
      : MadeUpProcess({DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1},
                      {{},
                       {DW_CFA_def_cfa_offset, 16},
                       {DW_CFA_def_cfa, rbp, 16, DW_CFA_offset | rbp, 2},
                       {DW_CFA_def_cfa, rbx, 8},
                       {DW_CFA_def_cfa_expression, 3, DW_OP_breg7, 0, DW_OP_deref},
                       {DW_CFA_undefined, Registers::program_counter}}) {}

  void put_call(Address from, Address to) {
    const auto distance = static_cast<std::int32_t>(to - (from + 5));
    image_[from] = 0xe8;
    std::memcpy(&image_[from + 1], &distance, sizeof distance);
  }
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
