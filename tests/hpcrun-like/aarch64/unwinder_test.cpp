// The unwinder on arrays that pose as a module and a stack.
#include <sys/auxv.h>

#include "tests/hpcrun-like/made_up_process.hpp"

namespace sonde::unwind {
namespace {

using ::testing::ElementsAre;

constexpr std::uint8_t x29 = Registers::frame_pointer;
constexpr std::uint8_t x30 = Registers::link;
constexpr std::uint8_t vg = 46;
constexpr std::uint8_t negate_ra_state = 0x2d;

constexpr std::uint32_t ret = 0xd65f03c0;
constexpr std::uint32_t blr_x0 = 0xd63f0000;
constexpr std::uint32_t br_x0 = 0xd61f0000;
constexpr std::uint32_t endless_loop = 0x14000000;

// Functions, by their link-time addresses.
constexpr Address leaf = 0x1000;
constexpr Address by_gcc = 0x1100;    // after its first instruction six words, with the record at the bottom
constexpr Address by_clang = 0x1200;  // the record is at the top, and the CFA is from x29
constexpr Address signing = 0x1300;   // two words
constexpr Address scalable = 0x1400;  // a vector, and above it the record
constexpr Address in_x15 = 0x1500;
constexpr Address outermost = 0x1600;
constexpr Address resolver = 0x1700;  // as in glibc, the return address lies above the CFA
constexpr Address without_rules = 0x1800;
constexpr Address stub = 0x1900;
constexpr Address offset_table = 0x1a00;

class UnwinderTest : public MadeUpProcess {
 protected:
  UnwinderTest()
      : MadeUpProcess({DW_CFA_def_cfa, Registers::stack_pointer, 0},
                      {{},
                       {DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 48, DW_CFA_offset | x29, 6,
                        DW_CFA_offset | x30, 5},
                       {DW_CFA_def_cfa, x29, 16, DW_CFA_offset | x29, 2, DW_CFA_offset | x30, 1},
                       {negate_ra_state, DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16,
                        DW_CFA_offset | x29, 2, DW_CFA_offset | x30, 1},
                       {DW_CFA_def_cfa_expression, 8, DW_OP_breg31, 16, DW_OP_bregx, vg, 0, DW_OP_lit8,
                        DW_OP_mul, DW_OP_plus, DW_CFA_offset | x29, 2, DW_CFA_offset | x30, 1},
                       {DW_CFA_register, x30, 15},
                       {DW_CFA_undefined, x30},
                       {DW_CFA_offset_extended_sf, x30, 0x7f}}) {}

  static Registers with(std::initializer_list<std::pair<unsigned, Address>> values) {
    Registers registers;
    for (const auto& [number, value] : values) registers.set(number, value);
    return registers;
  }

  void put_words(Address address, const std::vector<std::uint32_t>& words) {
    std::memcpy(&image_[address], words.data(), words.size() * sizeof words[0]);
  }

  static std::uint32_t jump(Address from, Address to) { return 0x14000000 | ((to - from) / 4 & 0x3ffffff); }
  void put_call(Address from, Address to) { put_words(from, {jump(from, to) | 1U << 31}); }

  // adrp x16; ldr x17, [x16, #offset]; add x16, x16, #offset; br x17
  void put_stub_for(Address function) {
    const Address entry = at(offset_table), target = at(function);
    const auto pages = static_cast<std::uint32_t>((entry >> 12) - (at(stub) >> 12));
    const auto offset = static_cast<std::uint32_t>(entry & 0xfff);
    put_words(stub, {0x90000010 | pages << 29, 0xf9400211 | offset / 8 << 10, 0x91000210 | offset << 10,
                     0xd61f0220});
    std::memcpy(&image_[offset_table], &target, sizeof target);
  }
};

TEST_F(UnwinderTest, ALeafsCallerIsInTheLinkRegister) {
  EXPECT_THAT(unwind(leaf + 8, {0, at(outermost + 4)}, with({{x30, at(by_gcc + 12)}})),
              ElementsAre(leaf + 8, by_gcc + 11, outermost + 3));
  EXPECT_EQ(path_->stop, Stop::root);
  EXPECT_FALSE(path_->guessed);
}

TEST_F(UnwinderTest, TheLinkRegisterCountsOnlyUntilThePrologueHasSavedIt) {
  const Registers registers = with({{x30, at(outermost + 4)}});
  EXPECT_THAT(unwind(by_gcc, {0, at(outermost + 8)}, registers), ElementsAre(by_gcc, outermost + 3));
  EXPECT_THAT(unwind(by_gcc + 4, {0, at(outermost + 8)}, registers), ElementsAre(by_gcc + 4, outermost + 7));
}

TEST_F(UnwinderTest, ACallerCannotHaveItsReturnAddressInTheLinkRegister) {
  EXPECT_THAT(unwind(leaf, {}, with({{x30, at(leaf + 8)}})), ElementsAre(leaf, leaf + 7));
  EXPECT_NE(path_->stop, Stop::root);
}

TEST_F(UnwinderTest, FindsTheRecordAtEitherEndOfAFrameAlsoFromItsCache) {
  const std::vector<Address> words{slot(8), at(by_clang + 8), 0, 0, 0, 0, 0, 0, 0, at(by_gcc + 8),
                                   0,       at(outermost + 4)};
  for (int time = 0; time < 3; ++time)
    EXPECT_THAT(unwind(by_gcc + 4, words), ElementsAre(by_gcc + 4, by_clang + 7, by_gcc + 7, outermost + 3));
}

TEST_F(UnwinderTest, AReturnAddressMayBeInAnotherRegister) {
  EXPECT_THAT(unwind(leaf, {}, with({{x30, at(in_x15 + 8)}, {15, at(outermost + 4)}})),
              ElementsAre(leaf, in_x15 + 7, outermost + 3));
}

TEST_F(UnwinderTest, CorrectsTheRulesOfTheLoadersResolver) {
  EXPECT_THAT(unwind(resolver, {0, at(by_gcc + 8), 0, at(outermost + 4)}),
              ElementsAre(resolver, by_gcc + 7, outermost + 3));
}

TEST_F(UnwinderTest, StripsSignatures) {
  if ((getauxval(AT_HWCAP) & HWCAP_PACA) == 0) GTEST_SKIP() << "this processor cannot sign pointers";
  const auto signed_at = [&](Address address) { return at(address) | Address{3} << 53; };
  const std::vector<Address> words{0, signed_at(by_gcc + 8), 0, signed_at(outermost + 4)};
  for (int time = 0; time < 3; ++time) {
    EXPECT_THAT(unwind(signing, words, with({{x30, signed_at(signing + 8)}})),
                ElementsAre(signing, signing + 7, by_gcc + 7, outermost + 3));
  }
  EXPECT_THAT(unwind(leaf, words, with({{x30, at(in_x15 + 8)}, {15, signed_at(outermost + 4)}})),
              ElementsAre(leaf, in_x15 + 7, outermost + 3));

  Witness witness;
  ASSERT_TRUE(unwinder_->witness(at(signing + 4), slot(0), 0, witness));
  EXPECT_TRUE(witness.holds(slot(0), 0));
  stack_[3] = signed_at(outermost + 8);
  EXPECT_FALSE(witness.holds(slot(0), 0));
}

TEST_F(UnwinderTest, TheSizeOfAFrameMayFollowTheLengthOfVectors) {
  const std::vector<Address> words{0, 0, 0, at(outermost + 4), 0, 0, 0, 0, 0, at(outermost + 8)};
  EXPECT_THAT(unwind(scalable, words), ElementsAre(scalable, outermost + 3));
  vector_bits_ = 512;
  EXPECT_THAT(unwind(scalable, words), ElementsAre(scalable, outermost + 7));
}

TEST_F(UnwinderTest, ASignalFrameNeedsNoRulesAndHasTheInterruptedLinkRegister) {
  constexpr Address trampoline = without_rules + 4;
  constexpr std::size_t first_register = 39, interrupted_frame = 1000;  // SVE's state lies between
  put_words(trampoline, {0xd2801168, 0xd4000001});
  std::vector<Address> words(interrupted_frame + 2);
  words[first_register + x30] = at(by_gcc + 8);
  words[first_register + Registers::stack_pointer] = slot(interrupted_frame);
  words[first_register + Registers::program_counter] = at(leaf);
  words[interrupted_frame + 1] = at(outermost + 4);
  EXPECT_THAT(unwind(by_gcc, words, with({{x30, at(trampoline)}})),
              ElementsAre(by_gcc, trampoline, leaf, by_gcc + 7, outermost + 3));
  for (const Address pc : {trampoline, trampoline + 4})
    EXPECT_THAT(unwind(pc, words), ElementsAre(pc, leaf, by_gcc + 7, outermost + 3));
  EXPECT_FALSE(path_->guessed);
}

TEST_F(UnwinderTest, EachInstructionOfAStubHasItsCaller) {
  put_stub_for(leaf);
  put_call(by_gcc + 4, stub);
  for (Address pc = stub; pc < stub + 16; pc += 4) {
    EXPECT_THAT(unwind(pc, {0, at(outermost + 4)}, with({{x30, at(by_gcc + 8)}})),
                ElementsAre(pc, by_gcc + 7, outermost + 3));
    EXPECT_FALSE(path_->guessed);
  }
}

TEST_F(UnwinderTest, WithoutRulesTheWayToTheReturnTellsTheFrame) {
  put_call(outermost, without_rules);
  put_call(outermost + 4, without_rules);
  // 1: cbnz x0, 1b; mov x12, #32; add sp, sp, x12; ldp x29, x30, [sp], #16; autiasp; ret
  put_words(without_rules, {0xb5000000, 0xd280040c, 0x8b2c63ff, 0xa8c17bfd, 0xd50323bf, ret});
  EXPECT_THAT(unwind(without_rules, {0, at(outermost + 4), 0, 0, 0, at(outermost + 8)},
                     with({{x30, at(outermost + 4)}})),
              ElementsAre(without_rules, outermost + 7));
  EXPECT_FALSE(path_->guessed);
}

TEST_F(UnwinderTest, AGuessTakesTheLinkRegisterOnlyAfterACallThatLeadsHere) {
  put_words(without_rules, {endless_loop});
  put_words(leaf, {ret});
  put_call(outermost, without_rules);
  put_call(outermost + 4, leaf);
  EXPECT_THAT(unwind(without_rules, {}, with({{x30, at(outermost + 4)}})),
              ElementsAre(without_rules, outermost + 3));
  EXPECT_TRUE(path_->guessed);
  EXPECT_THAT(unwind(without_rules, {}, with({{x30, at(outermost + 8)}})), ElementsAre(without_rules));
}

TEST_F(UnwinderTest, AGuessFindsTheCallersStackPointerFromItsRecord) {
  put_words(without_rules, {endless_loop});
  put_words(by_gcc + 4, {blr_x0});
  put_call(outermost, by_gcc);
  put_words(by_gcc, {0xa9bd7bfd});  // stp x29, x30, [sp, #-48]!
  const std::vector<Address> words{slot(6), at(by_gcc + 8), 0, 0, 0, 0, 0, at(outermost + 4)};
  for (const Address link : {at(by_gcc + 8), Address{0}}) {
    EXPECT_THAT(unwind(without_rules, words, with({{x29, slot(0)}, {x30, link}})),
                ElementsAre(without_rules, by_gcc + 7, outermost + 3));
  }
}

// Of a blocked thread, neither x29 nor x30 is known.
class BlockedLeafTest : public UnwinderTest {
 protected:
  BlockedLeafTest() {
    put_words(leaf, {0xd4000001, ret});  // svc #0
    put_words(in_x15, {ret});
    for (const Address caller : {by_gcc, by_clang}) {
      put_words(caller, {0xd503201f, 0, 0, ret});  // nop
      put_call(caller + 4, in_x15);
      put_call(caller + 8, leaf);
    }
  }
};

TEST_F(BlockedLeafTest, ItsCallerIsNamedByTheCallAbove) {
  put_stub_for(by_gcc);
  put_call(outermost, stub);
  EXPECT_THAT(unwind(leaf + 4, {0, at(outermost + 4)}), ElementsAre(leaf + 4, by_gcc + 11, outermost + 3));
  EXPECT_EQ(path_->stop, Stop::root);
  EXPECT_TRUE(path_->guessed);
}

TEST_F(BlockedLeafTest, ACallerWithSeveralCallsIsAtNoneOfThem) {
  put_call(outermost, by_gcc);
  put_call(by_gcc + 4, leaf);
  EXPECT_THAT(unwind(leaf + 4, {0, at(outermost + 4)}), ElementsAre(leaf + 4, by_gcc, outermost + 3));
}

TEST_F(BlockedLeafTest, ItsCallerMayHaveBeenJumpedTo) {
  put_call(outermost, scalable);
  put_words(scalable, {jump(scalable, by_gcc)});
  EXPECT_THAT(unwind(leaf + 4, {0, at(outermost + 4)}), ElementsAre(leaf + 4, by_gcc + 11, outermost + 3));
}

TEST_F(BlockedLeafTest, RemainsInItsCallersFrameAreNotBelieved) {
  put_call(outermost, by_gcc);
  put_call(outermost + 4, by_clang);
  EXPECT_THAT(unwind(leaf + 4, {0, 0, 0, at(outermost + 4), 0, 0, 0, at(outermost + 8)}),
              ElementsAre(leaf + 4, by_clang + 11, outermost + 7));
}

TEST_F(BlockedLeafTest, ACallerThatHasNoNameIsLeftOut) {
  put_words(scalable, {br_x0});
  put_call(outermost, signing);
  const std::vector<Address> words{slot(6), at(signing + 8), 0, 0, 0, 0, 0, at(outermost + 4)};
  put_words(signing + 4, {blr_x0});
  EXPECT_THAT(unwind(leaf + 4, words), ElementsAre(leaf + 4, signing + 7, outermost + 3));
  unwinder_->forget();
  put_call(signing + 4, scalable);
  EXPECT_THAT(unwind(leaf + 4, words), ElementsAre(leaf + 4, signing + 7, outermost + 3));
}

TEST_F(BlockedLeafTest, ThePathEndsWhereNoCallFits) {
  put_call(outermost, in_x15);
  EXPECT_THAT(unwind(leaf + 4, {slot(6), at(outermost + 4)}), ElementsAre(leaf + 4));
  EXPECT_NE(path_->stop, Stop::root);
}

}  // namespace
}  // namespace sonde::unwind
