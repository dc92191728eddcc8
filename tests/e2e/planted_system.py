"""Programs that lose time to the system, and their fixes, for the tests and the benchmark."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from gpu_runs import opencl_environment
from harness import WORKLOADS, mpirun, need, run, venv_python

SOURCES = WORKLOADS / "system"
FLAGS = ["-O2", "-g", "-fopenmp", "-pthread", "-fno-optimize-sibling-calls"]
BUILDS = {
    "c": ("gcc", "cases.c"),
    "clang": ("clang", "cases.c"),
    "mpi": ("mpicc.openmpi", "cases.c", "-DWITH_MPI"),
    "opencl": ("gcc", "cases.c", "-DWITH_OPENCL", "-Wl,--no-as-needed", "-lOpenCL"),
    "c++": ("g++", "cases.cpp", "-std=c++20"),
    "fortran": ("gfortran", "cases.f90", "-fno-inline"),
}
PYTHONS = {"python": "python-tools", "pandas": "hatchet"}
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "4000000000", "MALLOC_MMAP_MAX_": "0"}


@dataclass
class Planted:
    kind: str
    build: str
    case: str
    function: str  # a part of the name that the finding gives
    remedy: str  # a part of its remedy
    on_one_core: bool = False  # until it is fixed
    fixed_by: dict = field(default_factory=dict)
    needs_quiet: bool = False  # so only the benchmark runs it

    @property
    def lingers_when_busy(self):
        """A loader or a child that has no core is still waited for."""
        return self.kind.endswith("_wait")

    @property
    def has_saving(self):
        return self.kind != "imports"

    def __str__(self):
        return f"{self.kind}-{self.build}-{self.case}"

    def command(self, folder, size, fixed=False, profiler=()):
        launcher = [*mpirun(2), "--bind-to", "none"] if self.build == "mpi" else []
        core = ["taskset", "-c", min(os.sched_getaffinity(0))] if self.on_one_core and not fixed else []
        settings = self.fixed_by if fixed else {}
        if self.build == "opencl":
            settings = {**opencl_environment(), "POCL_KERNEL_CACHE": 0}
        variables = ["env", *(f"{name}={value}" for name, value in settings.items())]
        words = [*program(self.build, folder), self.case, "fixed" if fixed else "slow", size]
        return [*variables, *launcher, *core, *profiler, *words]


def program(build, folder):
    if build in PYTHONS:
        return [venv_python(PYTHONS[build]), SOURCES / "cases.py"]
    compiler, source, *flags = BUILDS[build]
    path = Path(folder) / build
    if not path.exists():
        run(need(compiler), *FLAGS, *flags, SOURCES / source, "-o", path, cwd=folder)
    return [path]


PLANTED = [
    Planted("shared_core", "c", "team", "", "taskset", on_one_core=True),
    Planted("shared_core", "c++", "pool", "", "taskset", on_one_core=True),
    Planted("shared_core", "mpi", "ranks", "", "--bind-to core", on_one_core=True),
    Planted("page_faults", "c", "temporaries", "fill", "MALLOC_TRIM_THRESHOLD_", fixed_by=KEEP_MEMORY),
    Planted(
        "page_faults", "fortran", "temporaries", "smooth", "MALLOC_TRIM_THRESHOLD_", fixed_by=KEEP_MEMORY
    ),
    Planted("lock_contention", "c", "mutex", "update", "before taking the lock"),
    Planted("lock_contention", "c++", "mutex", "accumulate", "before taking the lock"),
    Planted("lock_contention", "c++", "brief", "accumulate", "before taking the lock", needs_quiet=True),
    Planted("lock_contention", "fortran", "critical", "assemble", "critical section"),
    Planted("lock_contention", "clang", "critical", "insert", "critical section"),
    Planted("allocation", "c", "scratch", "scratch", "Allocate once"),
    Planted("allocation", "c++", "scratch", "neighbours", "reserve()"),
    Planted("loader_wait", "c", "loader", "train", "beforehand"),
    Planted("loader_wait", "python", "loader", "train", "beforehand"),
    Planted("child_wait", "c", "children", "convert", "without waiting"),
    Planted("child_wait", "python", "children", "convert", "without waiting"),
    Planted("python_loop", "python", "loop", "compute", "NumPy"),
    Planted("python_loop", "python", "pairs", "", "NumPy"),
    Planted("python_loop", "python", "elements", "elements", "NumPy"),
    Planted("gil", "python", "threads", "compute", "processes"),
    Planted("gil", "python", "sorting", "sort_words", "processes"),
    Planted("python_overhead", "python", "pieces", "pieces", "Call numpy once"),
    Planted("python_overhead", "pandas", "rows", "rows", "Call pandas once"),
    Planted("compilation", "python", "modules", "import_anew", "compileall"),
    Planted("compilation", "opencl", "kernels", "kernels", "clCreateProgramWithBinary"),
    Planted("imports", "python", "unused", "import_anew", "Move an import"),
    Planted("imports", "c", "plugins", "plugins", "keep it open"),
]
