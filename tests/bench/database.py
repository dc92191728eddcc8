"""The database builder at scale: the forest on 512 ranks, ten times that, and 65,536 small profiles.

The floor is the time to write as many bytes to the same file system. HPCToolkit runs beside Sonde if it is on
PATH. Measuring 5,120 ranks would take ten minutes, so that job is the 512 profiles ten times over, under new
ranks. It takes turns with the first, and growth is the ratio within a round. Arguments choose among the
cases: forest, forest10, small.
"""

import os
import shutil
import statistics
import struct
import sys
import time
from pathlib import Path

from costs import (
    FOREST_RANKS,
    cost_of,
    cost_of_building,
    has_real_hpctoolkit,
    measure_forest,
    median_cost,
    scratch_directory,
)
from databases import make_job
from harness import SONDE, run

ROUNDS = int(os.environ.get("ROUNDS", "9"))
RANK_OFFSET = 16  # in a measurement file's header
PROF = [SONDE, "prof", "-j2"]


def writing_floor(size):
    block = bytes(1 << 20)
    start = time.perf_counter()
    with open("floor", "wb", buffering=0) as file:
        for _ in range(size // len(block) + 1):
            file.write(block)
    seconds = time.perf_counter() - start
    os.remove("floor")
    return seconds


def print_row(case, cost, more=""):
    print(f"{case:28}{cost.wall:9.2f}{cost.user:9.2f}{cost.system:11.2f}{cost.megabytes:6.0f}{more}")


def compare(builders, rounds=ROUNDS):
    """Prints the medians of builders that take turns, and returns the costs of each round."""
    costs, floors, sizes = {case: [] for case in builders}, {case: [] for case in builders}, {}
    for _ in range(rounds):
        for case, builder in builders.items():
            costs[case].append(cost_of_building(*builder))
            sizes[case] = sum(file.stat().st_size for file in Path("database").glob("*.db"))
            floors[case].append(writing_floor(sizes[case]))
    for case in builders:
        output = f"{sizes[case] / 1e6:12.0f}{statistics.median(floors[case]):10.2f}"
        print_row(case, median_cost(costs[case]), output)
    return list(costs.values())


def forest():
    measure_forest("forest", SONDE, "run")
    compare({"forest, 512 ranks": [*PROF, "forest"]})
    if has_real_hpctoolkit():
        measure_forest("peer", "hpcrun")
        run("hpcstruct", "peer", timeout=1800)
        compare({"  hpcprof": ["hpcprof", "-j2", "peer"]}, rounds=1)


def copy_forest_ten_times():
    for number, file in enumerate(sorted(Path("forest").glob("rank-*/*.sonde"))):
        content = bytearray(file.read_bytes())
        for rank in range(number, 10 * FOREST_RANKS, FOREST_RANKS):
            struct.pack_into("<I", content, RANK_OFFSET, rank)
            Path(f"forest10/rank-{rank:06}").mkdir(parents=True)
            Path(f"forest10/rank-{rank:06}/{file.name}").write_bytes(content)
    shutil.copytree("forest/binaries", "forest10/binaries")


def forest10():
    measure_forest("forest", SONDE, "run")
    copy_forest_ten_times()
    once, tenfold, _ = compare(
        {
            "forest, 512 ranks": [*PROF, "forest"],
            "forest, 5,120 ranks": [*PROF, "forest10"],
            "  with --memory 32M": [*PROF, "--memory", "32M", "forest10"],
        }
    )
    for part in ["wall", "user", "system"]:
        growth = [getattr(large, part) / getattr(small, part) for small, large in zip(once, tenfold)]
        spread = f"{min(growth):.1f} to {max(growth):.1f}"
        print(f"  {part} time grows {statistics.median(growth):.1f} times ({spread})")


def small():
    compare({"65,536 small profiles": [*PROF, make_job("small", 65536, "--small")]}, rounds=3)
    print_row(
        "  its summary report", median_cost(cost_of(SONDE, "report", "database") for _ in range(ROUNDS))
    )


def main():
    cases = {case.__name__: case for case in [forest, forest10, small]}
    print(f"{'':28}{'wall, s':>9}{'user, s':>9}{'system, s':>11}{'MB':>6}{'output, MB':>12}{'floor, s':>10}")
    with scratch_directory():
        for name in sys.argv[1:] or cases:
            cases[name]()


if __name__ == "__main__":
    main()
