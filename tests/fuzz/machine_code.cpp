// The input is code, for the decoders of structure recovery: x86-64's and AArch64's.
#include <elf.h>

#include "prof-db/support/records.hpp"
#include "structure/arch/decoder.hpp"
#include "tests/fuzz/code_seeds.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace sonde::fuzz {
namespace {

using namespace structure;

void decode_all(Bytes code, std::uint16_t machine) {
  constexpr std::uint64_t start = 0x10000, headers_size = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr);
  Elf64_Ehdr header{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT}, ET_EXEC, machine, EV_CURRENT};
  header.e_phoff = sizeof header;
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_phnum = 1;
  std::string program;
  prof::append_record(program, header);
  prof::append_record(program, Elf64_Phdr{PT_LOAD, PF_X, headers_size, start, start, code.size()});
  const ElfFile file(as_file(std::as_bytes(std::span(program += as_text(code)))));
  const Decoder* decoder = decoder_for(file);
  require(decoder != nullptr, "there is a decoder");

  std::vector<Instruction> all;
  decoder->sweep(file, file.code().front(), [&](const Instruction& instruction) {
    require(instruction.begin < instruction.end && instruction.end <= start + code.size(),
            "it lies in the code");
    decoder->semantics(file, instruction);
    decoder->text(file, instruction);
    all.push_back(instruction);
    return true;
  });
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (all[index].flow == Flow::computed_jump) decoder->resolve(file, all, index);
    if (all[index].flow == Flow::call) decoder->first_argument(file, all, index);
    if (all[index].flow == Flow::call) decoder->past_veneer(file, all[index].target);
  }
}

}  // namespace

std::vector<std::string> seeds() { return code_seeds(); }

void test_one(Bytes input) {
  if (input.empty()) return;
  for (const std::uint16_t machine : {EM_X86_64, EM_AARCH64}) decode_all(input, machine);
}

}  // namespace sonde::fuzz
