#include "viewer-cli/model/ingredients.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "common/schema/python.hpp"
#include "viewer-cli/model/interpreter.hpp"
#include "viewer-cli/model/known_calls.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

using Grain = Ingredients::Grain;

constexpr Ingredient mpi{Use::mpi, "MPI", false, true};
constexpr Ingredient mpi_io{Use::io, "MPI-IO", false, true};
constexpr Ingredient openmp{Use::waiting, "waiting in OpenMP", false, true};
constexpr Ingredient gpu_wait{Use::waiting, "waiting for a GPU", false, true};
constexpr Ingredient spinning{Use::waiting, "spinning", false, true};
constexpr Ingredient formatting{Use::io, "formatting text"};
constexpr Ingredient parsing{Use::io, "parsing text"};
constexpr Ingredient allocation{Use::computing, "allocating"};

// Of a function of the C library or of a language's.
std::optional<Ingredient> service_of(const Site& site) {
  const std::string_view name = plain_call(site.name);
  if (is_any_of(name, {"read",    "pread", "readv",   "preadv", "write",  "pwrite",    "writev",
                       "pwritev", "open",  "openat",  "close",  "fsync",  "fdatasync", "fopen",
                       "fclose",  "fread", "fwrite",  "fflush", "fgets",  "fputs",     "lseek",
                       "stat",    "fstat", "fstatat", "mkdir",  "rename", "unlink",    "ftruncate"}))
    return ingredients::input_output;
  switch (what_converts(site)) {
    case Converts::to_text: return formatting;
    case Converts::from_text: return parsing;
    case Converts::if_formatted: return ingredients::input_output;
    case Converts::nothing: break;
  }
  if (name.starts_with("gfortran_st_")) return ingredients::input_output;
  return is_allocator(site) ? std::optional(allocation) : std::nullopt;
}

// What a frame begins, and how firmly.
struct Claim {
  enum class Force : std::uint8_t {
    none,
    over_own_code,  // a language's library works for whoever calls it
    always,
  };
  Force force = Force::none;
  Ingredient ingredient;
};

Claim claim_of(const Site& site, Grain grain) {
  using Force = Claim::Force;
  if (site.name == schema::python::garbage_collection)
    return {Force::always, ingredients::garbage_collection};
  if (site.name == schema::python::waiting_for_gil) return {Force::always, ingredients::waiting_for_gil};
  if (imports(site)) return {Force::always, ingredients::imports};
  if (is_label(site) || site.owner == Owner::nobody) return {};
  if (is_own(site)) return {Force::always, ingredients::own_code};
  const bool is_service = (site.owner == Owner::system || site.owner == Owner::language) && !is_script(site);
  if (const auto service = is_service && grain == Grain::libraries ? service_of(site) : std::nullopt)
    return {Force::always, *service};
  const std::string_view library = library_of(site);
  if (library.empty() || (is_service && library != "libm" && library != "libmvec")) return {};
  const bool is_firm =
      grain == Grain::packages ? !python_package_of(site).empty() : site.owner != Owner::language;
  return {is_firm ? Force::always : Force::over_own_code, {Use::computing, library, true}};
}

}  // namespace

Ingredients::Ingredients(const Analysis& analysis, Grain grain) : by_node_(analysis.tree().size()) {
  std::map<Ingredient, std::uint32_t> numbers;
  const auto number_of = [&](const Ingredient& ingredient) {
    const auto [known, is_new] = numbers.try_emplace(ingredient, known_.size());
    if (is_new) known_.push_back(ingredient);
    return known->second;
  };
  const std::uint32_t own_code = number_of(ingredients::own_code), imports = number_of(ingredients::imports);
  const CallTree& tree = analysis.tree();
  std::vector<std::pair<Claim::Force, std::uint32_t>> claims;
  claims.reserve(tree.sites.size());
  for (const Site& site : tree.sites) {
    const Claim claim = claim_of(site, grain);
    claims.emplace_back(claim.force,
                        claim.force == Claim::Force::none ? own_code : number_of(claim.ingredient));
  }
  const std::uint32_t in_mpi = number_of(mpi), in_openmp = number_of(openmp), for_gpu = number_of(gpu_wait),
                      blocked = number_of(ingredients::waiting), spins = number_of(spinning);
  const std::uint32_t in_mpi_io = number_of(mpi_io);
  const Activities& activities = analysis.activities();
  for (Node node = 1; node < tree.size(); ++node) {
    const std::uint32_t above = by_node_[tree[node].parent];
    const auto [force, claimed] = claims[index_of(tree[node].site)];
    std::uint32_t& here = by_node_[node];
    here =
        force == Claim::Force::always || (force != Claim::Force::none && above == own_code) ? claimed : above;
    if (above == imports) here = imports;
    if (activities[node] == Activity::in_mpi)
      here = above == in_mpi_io || (above != in_mpi && is_mpi_io(tree.site_at(node))) ? in_mpi_io : in_mpi;
    if (activities[node] == Activity::in_openmp) here = in_openmp;
    if (activities[node] == Activity::blocked) here = analysis.experiment().time ? for_gpu : blocked;
    if (activities[node] == Activity::spinning) here = spins;
    // What waited has found work to do.
    if (activities[node] == Activity::computing && (here == in_openmp || here == spins)) here = own_code;
  }
}

}  // namespace sonde::viewer
