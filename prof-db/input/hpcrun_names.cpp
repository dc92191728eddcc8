#include "prof-db/input/hpcrun_names.hpp"

#include <lzma.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <memory>

#include "common/id.hpp"
#include "prof-db/input/big_endian.hpp"
#include "prof-db/input/input.hpp"
#include "prof-db/support/file_queries.hpp"
#include "structure/names.hpp"

namespace sonde::prof {

using structure::FileId;
using structure::ModuleStructure;
using structure::ScopeId;

namespace {

// A large kernel's symbols take 20 MB.
constexpr std::size_t most_symbol_text = 128 << 20;

std::string decompress(Bytes file) {
  lzma_stream stream = LZMA_STREAM_INIT;
  const std::unique_ptr<lzma_stream, void (*)(lzma_stream*)> owner(&stream, lzma_end);
  lzma_ret status = lzma_stream_decoder(&stream, most_symbol_text, LZMA_CONCATENATED);
  stream.next_in = reinterpret_cast<const std::uint8_t*>(file.data());
  stream.avail_in = file.size();
  std::string text;
  std::array<char, 65536> buffer;
  while (status == LZMA_OK) {
    stream.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
    stream.avail_out = buffer.size();
    status = lzma_code(&stream, LZMA_FINISH);
    text.append(buffer.data(), buffer.size() - stream.avail_out);
    if (text.size() > std::min(most_symbol_text, 1000 * file.size()))
      throw Error("it unpacks to more than symbols can take");
  }
  if (status != LZMA_STREAM_END) throw Error("its compressed data is damaged");
  return text;
}

std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view taken = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(separators, taken.size())));
  return taken;
}

struct Symbol {
  std::uint64_t address = 0;
  std::string_view name_and_module;
};

std::vector<Symbol> text_symbols(std::string_view text) {
  std::vector<Symbol> symbols;
  while (!text.empty()) {
    std::string_view line = take_until(text, "\n");
    const std::string_view digits = take_until(line, " \t");
    const std::string_view type = take_until(line, " \t");
    Symbol symbol{.name_and_module = line};
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), symbol.address, 16);
    if (parsed.ec == std::errc() && (type == "t" || type == "T") && !line.empty()) symbols.push_back(symbol);
  }
  std::stable_sort(symbols.begin(), symbols.end(),
                   [](const Symbol& a, const Symbol& b) { return a.address < b.address; });
  const auto same_place = [](const Symbol& a, const Symbol& b) { return a.address == b.address; };
  symbols.erase(std::unique(symbols.begin(), symbols.end(), same_place), symbols.end());
  return symbols;
}

}  // namespace

ModuleStructure parse_kernel_symbols(Bytes file, std::span<const std::uint64_t> addresses) {
  const bool is_compressed = as_text(file).starts_with(
      "\xfd"
      "7zXZ");
  const std::string unpacked = is_compressed ? decompress(file) : "";
  const std::vector<Symbol> symbols = text_symbols(is_compressed ? unpacked : as_text(file));

  ModuleStructure result{.files = {""}};
  for (const std::uint64_t address : addresses) {
    const auto after = std::partition_point(symbols.begin(), symbols.end(),
                                            [&](const Symbol& symbol) { return symbol.address <= address; });
    if (after == symbols.begin() || address + 1 == 0) continue;
    const Symbol& symbol = after[-1];
    if (result.scopes.empty() || result.scopes.back().address != symbol.address) {
      std::string_view module = symbol.name_and_module;
      std::string name(take_until(module, " \t"));
      if (!module.empty()) name.append(" ").append(module);
      result.scopes.push_back({.name = name + " [vmlinux]", .address = symbol.address});
    }
    result.statements.push_back({address, address + 1, id_at<ScopeId>(result.scopes.size() - 1)});
  }
  return result;
}

ModuleStructure parse_logical_names(Bytes file, std::span<const std::uint64_t> addresses) {
  constexpr std::string_view magic = "HPCLOGICAL";
  if (!as_text(file).starts_with(magic)) throw Error("it is not a table of hpcrun's logical frames");
  ModuleStructure result;
  std::map<std::uint32_t, ScopeId> scopes;
  for (BigEndianReader in(file.subspan(magic.size()), "its table of names"); in.remaining() > 0;) {
    scopes.emplace(in.u32(), id_at<ScopeId>(result.scopes.size()));
    std::string name = in.counted_string();
    if (in.byte() == 1) name = structure::parse_symbol(name).shown();
    result.files.push_back(in.counted_string());
    result.scopes.push_back({.name = name, .source = {id_at<FileId>(result.files.size() - 1), in.u32()}});
  }
  for (const std::uint64_t address : addresses) {
    const auto scope = scopes.find(address >> 32);
    if (scope == scopes.end() || address + 1 == 0) continue;
    const FileId source_file = result.scopes[index_of(scope->second)].source.file;
    result.statements.push_back(
        {address, address + 1, scope->second, {source_file, static_cast<std::uint32_t>(address)}});
  }
  return result;
}

std::optional<ModuleStructure> read_hpcrun_names(const std::filesystem::path& file,
                                                 std::span<const std::uint64_t> addresses) {
  const std::filesystem::path folder = file.parent_path().filename();
  if ((folder != "kernel_symbols" && folder != "logical") || file_stamp(file) == 0) return std::nullopt;
  return parse_file(file, [&](Bytes bytes) {
    return (folder == "logical" ? parse_logical_names : parse_kernel_symbols)(bytes, addresses);
  });
}

}  // namespace sonde::prof
