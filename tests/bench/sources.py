"""What the sources that intercept calls cost: MPI, OpenMP and memory.

Arguments choose among the parts: mpi, lammps, openmp, memory, unused. Every figure is a median over rounds in
which the runs take turns, in CPU time unless it says otherwise.
"""

import os
import shutil
import statistics
import sys
import time
from pathlib import Path

from costs import children_seconds, scratch_directory
from harness import SONDE, mpirun, run, workload
from profiles import Profile
from real_programs import lammps

ROUNDS = int(os.environ.get("ROUNDS", "11"))
PROGRAM_ROUNDS = int(os.environ.get("PROGRAM_ROUNDS", "3"))


def under(*events):
    return [SONDE, "run", "-o", "out", *(word for event in events for word in ("-e", event))]


def take_turns(commands, rounds=ROUNDS, **options):
    """For each command and round: its CPU seconds, its wall seconds and its output."""
    results = [[] for _ in commands]
    for _ in range(rounds):
        for command, result in zip(commands, results, strict=True):
            shutil.rmtree("out", ignore_errors=True)
            cpu, wall = children_seconds(), time.perf_counter()
            output = run(*command, timeout=600, **options).stdout
            result.append((children_seconds() - cpu, time.perf_counter() - wall, output))
    return results


def slowdown(bare, measured, column=0):
    ratios = [
        100 * (after[column] / before[column] - 1) for before, after in zip(bare, measured, strict=True)
    ]
    return f"{statistics.median(ratios):+6.1f}%  ({min(ratios):+.1f}% to {max(ratios):+.1f}%)"


def printed_costs(bare, measured, line=0):
    """The median of the seconds that a program prints, and of what Sonde adds to them."""
    before, after = ([float(output.split()[line]) for _, _, output in runs] for runs in (bare, measured))
    return statistics.median(before), statistics.median(b - a for a, b in zip(before, after, strict=True))


def mpi_call_costs():
    program = [workload("messages"), "cost"]
    runs = take_turns([[*mpirun(1), *program], [*mpirun(1), *under(), *program]])
    return [printed_costs(*runs, line) for line in range(3)]


def mpi():
    print("An MPI call at 16 frames (target: at most 150 ns added)")
    for name, (bare, added) in zip(
        ["MPI_Send to no one", "Irecv, Send, Wait", "a fruitless poll"], mpi_call_costs(), strict=True
    ):
        print(f"  {name:24}{bare * 1e9:6.0f} ns a call, and {added * 1e9:.0f} ns added")


def lammps_run():
    program = lammps(3000)
    commands = [[*mpirun(2), *program], [*mpirun(2), *under(), *program]]
    bare, measured = take_turns(commands, PROGRAM_ROUNDS)
    profile = Profile("out")
    calls, seconds = profile.total(metric="MPI Calls"), profile.total(metric="CPUTIME")
    cost = calls * max(added for _, added in mpi_call_costs()) + profile.trust["overhead_seconds"]
    print("LAMMPS on 2 ranks (target: under 1% slower, and 4 MB a rank)")
    print(f"  {'wall time':24}{slowdown(bare, measured, 1)}")
    counted = f"{calls:,.0f} calls in {seconds:.1f} s"
    print(f"  {'events times their cost':24}{100 * cost / seconds:+6.2f}%  ({counted})")
    largest = max(file.stat().st_size for file in Path("out").glob("rank-*/*.sonde"))
    print(f"  {'the largest file':24}{largest / 1e6:6.2f} MB")


def openmp():
    program = [workload("teams"), "cost"]
    bare, added = printed_costs(*take_turns([program, [*under(), *program]], env={"OMP_NUM_THREADS": "1"}))
    print(f"An empty parallel region of one thread: {bare * 1e9:.0f} ns, and {added * 1e9:.0f} ns added")


def memory():
    print("-e MEMORY (target: under 10% slower on a program that is heavy on allocation)")
    for case, what in ("containers", "a map of strings"), ("bare", "only malloc and free"):
        program = [workload("heap"), case]
        bare, sampled = take_turns([program, [*under("MEMORY"), *program]])
        print(f"  {what:24}{slowdown(bare, sampled)}")
    program = [workload("heap"), "containers"]
    print(f"  {'the map, exact':24}{slowdown(*take_turns([program, [*under('MEMORY,exact'), *program]], 3))}")


def unused():
    print("With no source asked for, and --no-mpi")
    program = [workload("messages"), "cost"]
    bare, added = printed_costs(
        *take_turns([[*mpirun(1), *program], [*mpirun(1), *under(), "--no-mpi", *program]]), 1
    )
    print(f"  {'Irecv, Send, Wait':24}{bare * 1e9:6.0f} ns a call, and {added * 1e9:.0f} ns added")
    program = [workload("heap"), "bare"]
    print(f"  {'only malloc and free':24}{slowdown(*take_turns([program, [*under(), *program]]))}")


PARTS = {"mpi": mpi, "lammps": lammps_run, "openmp": openmp, "memory": memory, "unused": unused}

if __name__ == "__main__":
    with scratch_directory():
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
