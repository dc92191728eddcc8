#include "common/input_limits.hpp"

#include <string>

#include "common/error.hpp"
#include "common/files.hpp"

namespace sonde {

namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

std::string too_large(std::uint64_t most_mebibytes) {
  return "it is larger than " + std::to_string(most_mebibytes) + " MiB, the limit for such a file";
}

}  // namespace

void limit_size(Bytes file, std::uint64_t most_mebibytes) {
  if (file.size() > most_mebibytes * mebibyte) throw Error(too_large(most_mebibytes));
}

std::string read_file_within(const std::filesystem::path& file, std::uint64_t most_mebibytes) {
  if (std::error_code error; std::filesystem::file_size(file, error) > most_mebibytes * mebibyte && !error)
    throw Error("cannot use " + file.string() + ": " + too_large(most_mebibytes));
  return read_file(file);
}

bool may_have_root(Bytes xml, std::string_view element) {
  if (xml.size() <= mebibyte) return true;
  std::string start(as_text(xml.first(mebibyte)));
  std::erase(start, '\0');  // of UTF-16
  return start.find("<" + std::string(element)) != std::string::npos;
}

}  // namespace sonde
