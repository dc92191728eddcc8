"""The faults of tests/workloads/slow_code, with their fixes. Tests name them, and a benchmark times them."""

import functools
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import WORKLOADS, need, run

SOURCES = WORKLOADS / "slow_code"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
BUILT = tempfile.TemporaryDirectory()


@functools.cache
def build(compiler, flags):
    source = {"gfortran": "kernels.f90", "g++": "containers.cpp"}.get(compiler, "kernels.c")
    output = Path(tempfile.mkdtemp(dir=BUILT.name)) / "kernels"
    # Each kernel stays a function, and a loop nest as it is written.
    keep = ["-cpp", "-fno-inline", "-fno-frontend-optimize"] if compiler == "gfortran" else []
    run(need(compiler), *keep, SOURCES / source, *flags.split(), "-lm", "-o", output, cwd=output.parent)
    return output


class Program(NamedTuple):
    compiler: str
    flags: str
    kernel: str
    blas: str = "blas"

    def command(self, seconds):
        return [build(self.compiler, self.flags), self.kernel, seconds]

    @property
    def environment(self):
        return {"LD_LIBRARY_PATH": str(LIBRARIES / self.blas), "ASAN_OPTIONS": "detect_leaks=0"}


class Fault(NamedTuple):
    kind: str
    function: str
    statement: str  # a part of the line that the finding names
    remedy: str  # a part of it
    program: Program
    fixed: Program


def fault(kind, function, statement, remedy, compiler, flags, kernel=None, /, **fix):
    program = Program(compiler, flags, kernel or function.split("::")[-1])
    return Fault(kind, function, statement, remedy, program, program._replace(**fix))


NATIVE = "-g -O3 -march=native"
FAST = f"{NATIVE} -ffast-math"
BLAS = f"-g -O2 -DWITH_BLAS -Wl,--no-as-needed {LIBRARIES}/blas/libblas.so.3"
FAULTS = {
    "O0 gcc": fault("unoptimised", "smooth", "for (", "-O2", "gcc", "-g", flags="-g -O2"),
    "O0 clang": fault("unoptimised", "polynomial", "for (", "-O2", "clang", "-g", flags="-g -O2"),
    "O0 g++": fault("unoptimised", "advance", "for (", "-O2", "g++", "-g", flags="-g -O2"),
    "O0 gfortran": fault("unoptimised", "work::smooth", "do i", "-O2", "gfortran", "-g", flags="-g -O2"),
    "bounds gfortran": fault(
        "unoptimised", "work::blur", "do i", "-fcheck", "gfortran", "-g -O2 -fcheck=bounds", flags="-g -O2"
    ),
    "sanitizer gcc": fault(
        "unoptimised",
        "smooth",
        "for (",
        "-fsanitize=undefined",
        "gcc",
        "-g -O2 -fsanitize=undefined",
        flags="-g -O2",
    ),
    "scalar gcc": fault(
        "scalar_loop", "polynomial", "for (", "-O3 -march=native", "gcc", "-g -O2", flags=NATIVE
    ),
    "scalar gfortran": fault(
        "scalar_loop", "work::smooth", "do i", "-O3 -march=native", "gfortran", "-g -O2", flags=NATIVE
    ),
    "sum clang": fault("scalar_loop", "dot", "for (", "-ffast-math", "clang", "-g -O2", flags=FAST),
    "narrow clang": fault(
        "scalar_loop", "polynomial", "for (", "-march=native", "clang", "-g -O2", flags=NATIVE
    ),
    "libm gcc": fault("slow_library", "exponentials", "for (", "-ffast-math", "gcc", "-g -O2", flags=FAST),
    "libm gfortran": fault(
        "slow_library", "work::waves", "do i", "-ffast-math", "gfortran", "-g -O2", flags=FAST
    ),
    "blas gcc": fault(
        "slow_library", "multiply", "dgemm_(", "-lopenblas", "gcc", BLAS, blas="openblas-serial"
    ),
    "blas gfortran": fault(
        "slow_library", "work::multiply", "call dgemm", "-lopenblas", "gfortran", BLAS, blas="openblas-serial"
    ),
    "stride gcc": fault(
        "memory_bound", "by_columns", "for (int row", "Exchange", "gcc", "-g -O2", kernel="by_rows"
    ),
    "stride gfortran": fault(
        "memory_bound", "work::by_rows", "do column", "Exchange", "gfortran", "-g -O2", kernel="by_columns"
    ),
    "chase clang": fault("memory_bound", "follow", "for (", "one array", "clang", "-g -O2", kernel="walk"),
    "gather gcc": fault("memory_bound", "gather", "for (", "order", "gcc", "-g -O2", kernel="add_up"),
    "stream gcc": fault(
        "memory_bound", "relax", "for (", "blocks", "gcc", NATIVE, "sweep", kernel="sweep_blocks"
    ),
    "denormals gcc": fault(
        "denormals", "decay", "for (", "-ffast-math", "gcc", "-g -O2", flags="-g -O2 -ffast-math"
    ),
    "denormals gfortran": fault(
        "denormals", "work::decay", "do i", "-ffast-math", "gfortran", "-g -O2", flags="-g -O2 -ffast-math"
    ),
}
CAUSES = {one.kind for one in FAULTS.values()}
