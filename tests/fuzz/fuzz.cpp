#include "tests/fuzz/fuzz.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "common/files.hpp"

namespace sonde::fuzz {
namespace {

constexpr std::string_view separator = "\n--next-file--\n";

}  // namespace

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", what);
  std::abort();
}

std::filesystem::path as_file(Bytes content) {
  static const Descriptor file(memfd_create("fuzz", MFD_CLOEXEC));
  require(ftruncate(file.get(), 0) == 0 &&
              pwrite(file.get(), content.data(), content.size(), 0) == std::ssize(content),
          "the input can be written");
  return "/proc/self/fd/" + std::to_string(file.get());
}

std::string joined(const std::vector<std::string>& parts) {
  std::string input;
  for (const std::string& part : parts) input.append(part).append(separator);
  return input;
}

std::vector<Bytes> parts_of(Bytes input, std::size_t count) {
  // Each part is copied, so that AddressSanitizer sees a read past its end.
  static std::vector<std::vector<std::byte>> copies;
  copies.clear();
  while (copies.size() < count) {
    const std::string_view text = as_text(input);
    const Bytes part = input.first(std::min(text.find(separator), text.size()));
    copies.emplace_back(part.begin(), part.end());
    input = input.subspan(std::min(part.size() + separator.size(), input.size()));
  }
  return {copies.begin(), copies.end()};
}

}  // namespace sonde::fuzz
