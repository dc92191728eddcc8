// The input stands for a module's .eh_frame_hdr and .eh_frame. All their addresses are relative to
// themselves.
#include "hpcrun-like/unwind/cfi.hpp"

#include <dwarf.h>

#include <array>

#include "tests/fuzz/fuzz.hpp"

namespace sonde::fuzz {
namespace {

using namespace unwind;

constexpr std::int32_t function_offset = 0x10000;
constexpr std::int32_t function_size = 0x40;

class NoHost final : public Host {
  bool find_module(Address /*pc*/, Module& /*module*/) override { return false; }
  bool copy(Address /*from*/, void* /*to*/, std::size_t /*size*/) override { return false; }
  bool begin_guess() override { return false; }
  void end_guess() override {}
  unsigned vector_bits() override { return 128; }
};

std::string bytes(std::initializer_list<int> values) { return {values.begin(), values.end()}; }

std::string word(std::int64_t value) { return {reinterpret_cast<const char*>(&value), 4}; }

std::string with_length(const std::string& body) { return word(std::ssize(body)) + body; }

// An index, a CIE and one FDE with these instructions.
std::string module_with(const std::string& instructions) {
  constexpr int relative = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
  constexpr int index_size = 20;
  const std::string common = with_length(word(0) + bytes({1, 'z', 'R', 0, 1, 0x78, 16, 1, relative}) +
                                         bytes({DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1}));
  const std::int64_t entry = index_size + std::ssize(common);
  return bytes({1, relative, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4}) + word(index_size - 4) +
         word(1) + word(function_offset) + word(entry) + common +
         with_length(word(std::ssize(common) + 4) + word(function_offset - entry - 8) + word(function_size) +
                     bytes({0}) + instructions);
}

// Returns how many of some places in the function could be unwound.
int unwind_all(Bytes input) {
  const auto start = reinterpret_cast<Address>(input.data());
  const Module module{.frame_index = start, .frame_data = {start, start + input.size()}};
  std::array<Address, 64> stack{};
  const auto bottom = reinterpret_cast<Address>(stack.data());
  stack.fill(bottom + 128);
  NoHost host;
  Memory memory;
  memory.reset(host, {bottom, bottom + sizeof stack});

  int unwound = 0;
  for (const int place : {0, 1, 5, 20, function_size - 1}) {
    Registers registers;
    registers.set_only(start + function_offset + place, bottom, bottom + 64);
    CfiScratch scratch;
    FrameDescription description;
    if (describe_frame(module, start + function_offset + place, scratch, description) &&
        step_frame(description, memory, scratch, registers) == Step::done)
      ++unwound;
  }
  return unwound;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all{
      module_with(bytes({DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_offset | 6, 2,
                         DW_CFA_advance_loc | 3, DW_CFA_def_cfa_register, 6, DW_CFA_advance_loc1, 10,
                         DW_CFA_remember_state, DW_CFA_def_cfa, 7, 8, DW_CFA_restore | 6,
                         DW_CFA_advance_loc | 9, DW_CFA_restore_state})),
      // As a PLT has it.
      module_with(bytes({DW_CFA_def_cfa_expression, 11, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15,
                         DW_OP_and, DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus})),
      // As a function that realigns its stack has it.
      module_with(bytes({DW_CFA_def_cfa_expression, 3, DW_OP_breg6, 0x78, DW_OP_deref, DW_CFA_expression, 6,
                         2, DW_OP_breg6, 0, DW_CFA_val_expression, 3, 6, DW_OP_lit1, DW_OP_bra, 1, 0,
                         DW_OP_nop, DW_OP_dup}))};
  for (const std::string& seed : all)
    require(unwind_all(std::as_bytes(std::span(seed))) == 5, "a seed can be unwound");
  return all;
}

void test_one(Bytes input) { unwind_all(input); }

}  // namespace sonde::fuzz
