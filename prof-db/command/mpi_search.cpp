#include "prof-db/command/mpi_search.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/environment.hpp"

namespace sonde::prof {
namespace {

namespace fs = std::filesystem;

// Intel MPI and MVAPICH use MPICH's name, and Debian renames it.
std::vector<std::string> sonames_of(std::string_view family) {
  std::vector<std::string> names;
  if (family == "openmpi" || family == "any") names = {"libmpi.so.40"};
  if (family == "mpich" || family == "any")
    names.insert(names.end(), {"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"});
  if (!names.empty()) names.emplace_back("libmpi_abi.so.1");
  return names;
}

pid_t parent_of(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  pid_t parent = 0;
  for (std::string word; status >> word;) {
    if (word == "PPid:" && status >> parent) break;
  }
  return parent;
}

// The launcher, or its daemon on this node, among this process's ancestors. Empty under srun.
fs::path find_launcher() {
  for (pid_t process = getppid(); process > 0; process = parent_of(process)) {
    std::error_code ignored;
    fs::path program = fs::read_symlink("/proc/" + std::to_string(process) + "/exe", ignored);
    const std::string name = program.filename();
    for (const char* start : {"mpirun", "mpiexec", "orte", "prte", "hydra_"}) {
      if (name.starts_with(start)) return program;
    }
  }
  return {};
}

fs::path find_on_path(const char* name) {
  std::istringstream path(variable("PATH"));
  for (std::string folder; std::getline(path, folder, ':');) {
    std::error_code error;
    fs::path program = fs::canonical(fs::path(folder) / name, error);
    if (!error && folder.starts_with('/')) return program;
  }
  return {};
}

// An empty folder stands for the loader's own search.
std::vector<fs::path> folders_to_search() {
  std::vector<fs::path> folders;
  const auto add_installation = [&](const fs::path& prefix) {
    if (prefix.empty()) return;
    for (const char* folder : {"lib", "lib64", "lib/release"}) folders.push_back(prefix / folder);
  };
  add_installation(find_launcher().parent_path().parent_path());
  folders.emplace_back();
  for (const char* name : {"I_MPI_ROOT", "MPICH_DIR"}) add_installation(variable(name));
  for (const char* name : {"mpicc", "mpiexec"})
    add_installation(find_on_path(name).parent_path().parent_path());
  folders.emplace_back(SONDE_MPI_FOLDER_AT_BUILD);
  return folders;
}

}  // namespace

std::vector<std::string> places_of_mpi(std::string_view family) {
  std::vector<std::string> places;
  if (!SONDE_WITH_MPI) return places;
  for (const fs::path& folder : folders_to_search()) {
    for (const std::string& soname : sonames_of(family)) {
      std::string place = folder / soname;
      if (std::ranges::count(places, place) == 0) places.push_back(std::move(place));
    }
  }
  return places;
}

}  // namespace sonde::prof
