"""The database builder at scale: the forest on 512 ranks, ten times that, and 65,536 small profiles.

The floor is the time to write as many bytes to the same file system. HPCToolkit runs beside Sonde if it is on
PATH. Measuring 5,120 ranks would take ten minutes, so that job is the 512 profiles ten times over, under new
ranks. Arguments choose among the cases: forest, forest10, small.
"""

import os
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from databases import make_job  # noqa: E402
from harness import SONDE, run, workload  # noqa: E402

RANKS = 512
REPEATS = 5
RANK_OFFSET = 16  # in a measurement file's header


def cost_of(*command):
    """The wall time, the CPU time and the peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def writing_floor(size):
    block = bytes(1 << 20)
    start = time.perf_counter()
    with open("floor", "wb", buffering=0) as file:
        for _ in range(size // len(block) + 1):
            file.write(block)
    seconds = time.perf_counter() - start
    os.remove("floor")
    return seconds


def compare(case, *builder, repeats=REPEATS):
    costs = []
    for _ in range(repeats):
        for directory in ["database", "cache"]:
            shutil.rmtree(directory, ignore_errors=True)
        costs.append(cost_of(*builder, "-o", "database"))
    wall, cpu, memory = map(statistics.median, zip(*costs))
    size = sum(file.stat().st_size for file in Path("database").glob("*.db"))
    print(
        f"{case:34}{wall:9.2f}{cpu:9.2f}{memory:8.0f}{size / 1e6:12.0f}{writing_floor(size):10.2f}",
        flush=True,
    )


def measure_forest(directory, *profiler):
    if not Path(directory).exists():
        for rank in range(RANKS):
            options = ["-e", "REALTIME@100", "-o", directory]
            run(*profiler, *options, workload("forest"), 0.1, env={"PMI_RANK": str(rank)})


def forest():
    measure_forest("forest", SONDE, "run")
    compare("forest, 512 ranks", SONDE, "prof", "-j2", "forest")
    if all(shutil.which(tool) for tool in ["hpcrun", "hpcstruct", "hpcprof"]):
        measure_forest("peer", "hpcrun")
        run("hpcstruct", "peer", timeout=1800)
        compare("  hpcprof", "hpcprof", "-j2", "peer", repeats=1)


def forest10():
    measure_forest("forest", SONDE, "run")
    for number, file in enumerate(sorted(Path("forest").glob("rank-*/*.sonde"))):
        content = bytearray(file.read_bytes())
        for rank in range(number, 10 * RANKS, RANKS):
            struct.pack_into("<I", content, RANK_OFFSET, rank)
            Path(f"forest10/rank-{rank:06}").mkdir(parents=True)
            Path(f"forest10/rank-{rank:06}/{file.name}").write_bytes(content)
    shutil.copytree("forest/vdso", "forest10/vdso")
    compare("forest, 5,120 ranks", SONDE, "prof", "-j2", "forest10", repeats=3)
    compare("  with --memory 32M", SONDE, "prof", "-j2", "--memory", "32M", "forest10", repeats=3)


def small():
    compare("65,536 small profiles", SONDE, "prof", "-j2", make_job("small", 65536, "--small"), repeats=3)
    costs = [cost_of(SONDE, "report", "database") for _ in range(REPEATS)]
    wall, cpu, memory = map(statistics.median, zip(*costs))
    print(f"{'  its summary report':34}{wall:9.2f}{cpu:9.2f}{memory:8.0f}")


def main():
    cases = {case.__name__: case for case in [forest, forest10, small]}
    print(f"{'':34}{'wall, s':>9}{'CPU, s':>9}{'MB':>8}{'output, MB':>12}{'floor, s':>10}")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
        for name in sys.argv[1:] or cases:
            cases[name]()


if __name__ == "__main__":
    main()
