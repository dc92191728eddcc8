#include "hpcrun-like/site/programs.hpp"

#include "hpcrun-like/base/text.hpp"

namespace sonde::site {
namespace {

using runtime::base_name;
using runtime::take_field;

// Patterns have spaces between them, and may end in `*`. As one text they cost the loader no relocations.
constexpr char mpi_launchers[] = "mpirun* mpiexec* orterun prterun prte oshrun";
constexpr char other_launchers[] =
    "orted prted prun hydra_* pmi_proxy mpispawn srun salloc sbatch slurm* flux flux-* jsrun aprun palsd "
    "sonde-auto sonde-doctor sonde-events sonde-prof* sonde-struct sonde-viewer";
// Those that users bring along, with conda or Spack. The system's own need no list.
constexpr char tools[] =
    "sh bash dash zsh ksh csh tcsh fish busybox env time timeout nice nohup stdbuf xargs numactl taskset "
    "hwloc-* hostname date sleep echo true cat ls cp mv rm mkdir sed grep awk gawk find tar rsync ssh git "
    "lua* tclsh* perl* micromamba mamba uv apptainer singularity starter ch-run nvidia-smi ompi_info "
    "make gmake cmake ninja ccache cc c++ gcc gcc-* g++ g++-* gfortran* cc1 cc1plus f951 lto1 collect2 as ld "
    "ld.* clang clang-* clang++ flang* icx icpx ifx ifort nvcc cicc ptxas opal_wrapper gdb perf "
    "x86_64-* aarch64-*";
constexpr char system_folders[] = "/bin/* /sbin/* /lib/* /lib64/* /usr/bin/* /usr/sbin/* /usr/lib*";
constexpr char interpreters[] = "python* platform-python* pypy* R julia java octave*";

bool matches(std::string_view text, std::string_view patterns) {
  while (!patterns.empty()) {
    std::string_view pattern = take_field(patterns, ' ');
    const bool is_prefix = pattern.ends_with('*');
    pattern.remove_suffix(is_prefix ? 1 : 0);
    if (is_prefix ? text.starts_with(pattern) : text == pattern) return true;
  }
  return false;
}

// A user's own ./time or ./find is no tool.
bool is_installed(std::string_view path) {
  path.remove_suffix(base_name(path).size());
  return path.ends_with("/bin/") || path.find("/libexec/") != std::string_view::npos;
}

}  // namespace

bool starts_mpi_ranks(std::string_view path) { return matches(base_name(path), mpi_launchers); }

bool is_worth_measuring(std::string_view path, bool computes) {
  const std::string_view name = base_name(path);
  if (starts_mpi_ranks(path) || (is_installed(path) && matches(name, other_launchers))) return false;
  if (computes || matches(name, interpreters)) return true;
  return !matches(path, system_folders) && !(is_installed(path) && matches(name, tools));
}

}  // namespace sonde::site
