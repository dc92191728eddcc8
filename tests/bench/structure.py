"""Time and memory from a measurement to a finished database, with a cold cache.

One case is LAMMPS. The others are generated C++ programs with over 200 MB of debug information, of which 500
functions are sampled, spread evenly over the units. Arguments choose among the cases.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import SONDE, mpirun, run, sonde  # noqa: E402
from structure_files import PROGRAMS, sections  # noqa: E402

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
DEBUG_BYTES = 210e6
UNITS_RUN = 250  # each has two hot functions
REPEATS = 5

MAIN = f"""
extern "C" double (*const __start_entries[])(int), (*const __stop_entries[])(int);
int main() {{
  double sum = 0;
  for (long unit = 0; unit < {UNITS_RUN}; ++unit)
    sum += __start_entries[unit * (__stop_entries - __start_entries) / {UNITS_RUN}](1500);
  return sum < 0;
}}
"""


def debug_bytes(binary, leaving_out=()):
    return sum(
        size
        for name, (_, size) in sections(binary).items()
        if name.startswith(".debug") and name not in leaving_out
    )


def generate(compiler):
    """Links one unit hundreds of times. With its symbols made local, the linker keeps every copy."""
    run(compiler, "-std=c++17", "-O2", "-g", "-c", PROGRAMS / "heavy_unit.cpp", "-o", "plain.o")
    run("ld", "-r", "--force-group-allocation", "plain.o", "-o", "unit.o")
    run("objcopy", "--wildcard", "--weaken", "unit.o")
    run("objcopy", "--wildcard", "--localize-symbol=*", "unit.o")
    copies = int(DEBUG_BYTES / debug_bytes("unit.o", leaving_out=(".debug_str", ".debug_line_str"))) + 1
    Path("main.cpp").write_text(MAIN)
    run(
        compiler,
        "-O2",
        "-fuse-ld=gold",
        "-Wl,--build-id",
        "main.cpp",
        *["unit.o"] * copies,
        "-o",
        "large",
        timeout=900,
    )


def build_database():
    """The wall time, the CPU time and the peak memory in MB."""
    for directory in ["cache", "database"]:
        shutil.rmtree(directory, ignore_errors=True)
    start = time.perf_counter()
    command = [SONDE, "prof", "measurements", "-o", "database"]
    environment = {**os.environ, "XDG_CACHE_HOME": os.path.abspath("cache")}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(case, module, *command):
    start = time.perf_counter()
    run(*command, timeout=600)
    run_time = time.perf_counter() - start
    wall, cpu, memory = map(statistics.median, zip(*(build_database() for _ in range(REPEATS))))
    sonde("struct", "--nocache", "measurements")
    (structure,) = Path("measurements/structs").glob(f"*{module}*")
    functions = structure.read_text().count("<P ")
    print(f"{case:26}{functions:10}{run_time:9.2f}{wall:10.3f}{cpu:9.3f}{wall / run_time:12.1%}{memory:8.0f}")


def lammps():
    Path("in.melt").write_text(re.sub(r"(?m)^run\s.*", "run 3000", MELT.read_text()))
    measure(
        "LAMMPS, 2 ranks",
        "liblammps",
        *mpirun(2),
        SONDE,
        "run",
        "-o",
        "measurements",
        "lmp",
        "-in",
        "in.melt",
    )


def generated(compiler):
    generate(compiler)
    case = f"{compiler}, {debug_bytes('large') / 1e6:.0f} MB of DWARF"
    measure(case, "large", SONDE, "run", "-e", "REALTIME@500", "-o", "measurements", "./large")


def main():
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    print(f"{'':26}{'functions':>10}{'run, s':>9}{'prof, s':>10}{'CPU, s':>9}{'of the run':>12}{'MB':>8}")
    for case in sys.argv[1:] or ["lmp", "g++", "clang++"]:
        if not shutil.which(case) or (case == "lmp" and not MELT.exists()):
            print(f"{case}: not installed")
            continue
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            lammps() if case == "lmp" else generated(case)


if __name__ == "__main__":
    main()
