#include "viewer-cli/model/text_calls.hpp"

#include <algorithm>

#include "viewer-cli/model/frames.hpp"

namespace sonde::viewer {
namespace {

bool has_any_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

Converts what_script_converts(const Site& site) {
  const std::string_view function = site.name.substr(site.name.rfind('.') + 1);
  if (!has_any_of(site.file, {"/numpy/", "/pandas/"})) return Converts::nothing;
  if (function == "savetxt" || function == "to_csv") return Converts::to_text;
  return function == "loadtxt" || function == "genfromtxt" || function == "read_csv" ? Converts::from_text
                                                                                     : Converts::nothing;
}

}  // namespace

Converts what_converts(const Site& site) {
  const std::string_view name = site.name;
  if (site.kind != Kind::function) return Converts::nothing;
  if (site.module.empty()) return what_script_converts(site);
  if (site.owner == Owner::system) {
    if (has_any_of(name, {"printf"})) return Converts::to_text;
    return has_any_of(name, {"scanf", "strtod", "strtof", "strtol", "atof"}) ? Converts::from_text
                                                                             : Converts::nothing;
  }
  if (starts_with_any(name, {"for_write_seq_fmt", "for_write_seq_lis"})) return Converts::to_text;
  if (starts_with_any(name, {"for_read_seq_fmt", "for_read_seq_lis"})) return Converts::from_text;
  if (starts_with_any(name, {"_gfortran_st_write", "_gfortran_st_read", "_gfortran_transfer_", "_FortranAio",
                             "for_write_seq", "for_read_seq"}))
    return Converts::if_formatted;
  if (site.owner != Owner::language) return Converts::nothing;
  if (has_any_of(name, {"num_put<"}) ||
      (has_any_of(name, {"ostream"}) && has_any_of(name, {"_insert", "operator<<", "::put("})))
    return Converts::to_text;
  return has_any_of(name, {"num_get<"}) ||
                 (has_any_of(name, {"istream"}) && has_any_of(name, {"_M_extract", "operator>>"}))
             ? Converts::from_text
             : Converts::nothing;
}

}  // namespace sonde::viewer
