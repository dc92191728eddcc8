// Capstone is loaded when it is first needed: relocating its tables takes 2 ms, which the analysis of other
// processors' code should not pay.
#include "structure/arch/aarch64_text.hpp"

#include <capstone.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <bit>
#include <mutex>

#include "common/error.hpp"

namespace sonde::structure::aarch64 {
namespace {

class Capstone {
 public:
  Capstone() {
    // The layout of `cs_insn` changes with the major version.
    const std::string name = fmt::format("libcapstone.so.{}", CS_API_MAJOR);
    library_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library_ == nullptr) library_ = dlopen((SONDE_CAPSTONE_FOLDER + name).c_str(), RTLD_NOW | RTLD_LOCAL);
    const auto open = find<decltype(cs_open)>("cs_open");
    disassemble_ = find<decltype(cs_disasm_iter)>("cs_disasm_iter");
    constexpr auto architecture = static_cast<cs_arch>(1);  // CS_ARCH_ARM64, which version 6 renames
    if (open == nullptr || disassemble_ == nullptr ||
        open(architecture, CS_MODE_LITTLE_ENDIAN, &handle_) != CS_ERR_OK)
      throw Error("reading AArch64 code needs " + name + ", which is not installed or lacks that processor");
  }

  std::string text_of(Word word, std::uint64_t address) {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, word_size>>(word.value);
    const std::uint8_t* code = bytes.data();
    std::size_t size = bytes.size();
    cs_insn instruction{};
    const std::lock_guard lock(mutex_);
    if (!disassemble_(handle_, &code, &size, &address, &instruction)) return {};
    return fmt::format("{}{}{}", instruction.mnemonic, instruction.op_str[0] != 0 ? " " : "",
                       instruction.op_str);
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    return library_ != nullptr ? reinterpret_cast<Function*>(dlsym(library_, name)) : nullptr;
  }

  void* library_ = nullptr;
  decltype(cs_disasm_iter)* disassemble_ = nullptr;
  csh handle_ = 0;
  std::mutex mutex_;
};

}  // namespace

std::string text_of(Word word, std::uint64_t address) {
  static Capstone capstone;
  std::string text = capstone.text_of(word, address);
  if (text.empty() || text.starts_with("hint ")) {
    if (std::string newer = text_of_extension(word); !newer.empty()) return newer;
  }
  return text.empty() ? fmt::format(".inst {:#010x}", word.value) : text;
}

}  // namespace sonde::structure::aarch64
