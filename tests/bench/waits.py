"""How true the findings about late ranks are, and how long the replay takes.

Arguments choose among the parts: planted, threads, slow_host, efficiencies, replay, lammps, gromacs,
openfoam. A saving is measured by making the fix.
"""

import os
import re
import shutil
import statistics
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from costs import scratch_directory
from harness import BUILD, SONDE, WORKLOADS, mpirun, need, run
from late_programs import BALANCED, PLANTED, PLANTED_IN_THREADS, causes_in, late, late_threads
from profiles import Profile
from uneven_jobs import JOBS

ROUNDS = int(os.environ.get("ROUNDS", "3"))
STEPS = int(os.environ.get("STEPS", "48"))
UNDER = [SONDE, "run", "-o", "out"]
SHARING = {"OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_mpi_yield_when_idle": "1"}


def measured(command, **options):
    shutil.rmtree("out", ignore_errors=True)
    return run(*command, timeout=600, **options).stdout, Profile("out")


def verdict(causes, saving):
    if not causes:
        return f"nothing found, and the fix saves {saving:.3f} s"
    first = causes[0]
    found = f"{first['kind']} in {first['function'].partition('(')[0]}: {first['seconds']:.3f} s"
    return f"{found:42} for {saving:.3f} s  {first['seconds'] / saving - 1:+6.1%}"


def planted():
    for ranks, work in (2, "spin"), (4, "sleep"):
        print(f"Planted causes on {ranks} ranks that {work} (target: within 25%, and none if balanced)")
        for case in [*PLANTED, *BALANCED]:
            sizes = {"work": work, "steps": STEPS, "milliseconds": 3}
            before, profile = measured(late(case, ranks, UNDER, **sizes), env=SHARING)
            if case in BALANCED:
                print(f"  {case:14}{len(causes_in(profile))} findings")
                continue
            found = causes_in(profile)
            after, profile = measured(late(case, ranks, UNDER, version="fixed", **sizes), env=SHARING)
            left = len(causes_in(profile))
            print(f"  {case:14}{verdict(found, float(before) - float(after))}; {left} left after it")


def threads():
    for compiler, count, work in ("gcc", 2, "spin"), ("clang", 2, "spin"), ("gcc", 4, "sleep"):
        print(f"Planted causes in {count} OpenMP threads that {work}, with {compiler} (the same target)")
        environment = {"OMP_NUM_THREADS": str(count), "OMP_PROC_BIND": str(work == "spin").lower()}
        for case in [*PLANTED_IN_THREADS, *BALANCED]:
            program = [late_threads(compiler), case, work]
            before, profile = measured([*UNDER, *program, "planted", STEPS, 3], env=environment)
            found = [finding for finding in profile.findings if finding["kind"] == "openmp_imbalance"]
            if case in BALANCED:
                print(f"  {case:14}{len(found)} findings")
                continue
            after, _ = measured([*UNDER, *program, "fixed", STEPS, 3], env=environment)
            print(f"  {case:14}{verdict(found, float(before) - float(after))}")


def slow_host():
    print("A balanced program on 6 ranks and 3 host names (target: the slow host and 0.36 s, or nothing)")
    run(need("mpicc.openmpi"), "-O2", "-g", WORKLOADS / "slow_node.c", "-o", "slow-node")
    for hosts in "a slow-node b", "a b c":
        rename = f'hostname $(echo {hosts} | cut -d" " -f$((OMPI_COMM_WORLD_RANK / 2 + 1))); exec "$@"'
        on_host = [need("unshare"), "--user", "--map-root-user", "--uts", "sh", "-c", rename, "sh"]
        _, profile = measured([*mpirun(6), *on_host, *UNDER, "./slow-node"], env=SHARING)
        found = [*(one for one in profile.findings if one["kind"] == "slow_host"), *causes_in(profile)]
        print(f"  {hosts:16}{[(one['headline'], round(one['seconds'], 3)) for one in found]}")


def real(name):
    job = JOBS[name]()
    seconds, found = {"uneven": [], "fixed": []}, {"uneven": [], "fixed": []}
    for _ in range(ROUNDS):
        for version, times in seconds.items():
            shutil.rmtree("out", ignore_errors=True)
            result = run(*mpirun(2), *UNDER, *getattr(job, version), timeout=600)
            times.append(float(re.findall(job.seconds, result.stdout + result.stderr)[-1]))
            found[version].append(causes_in(Profile("out")))
    before, after = (statistics.median(times) for times in seconds.values())
    middle = sorted(found["uneven"], key=lambda causes: causes[0]["seconds"] if causes else 0)[ROUNDS // 2]
    print(f"{name} on 2 ranks (target: within 25%)\n  of {before:.2f} s, {verdict(middle, before - after)}")
    print(f"  {sum(map(bool, found['fixed']))} of {ROUNDS} fixed runs have such a finding")


def traced_efficiency(program):
    """From EZTrace's trace of another run, whose region "Working" lasts from MPI_Init to MPI_Finalize."""
    run(*mpirun(2), need("eztrace"), "-o", "traced", "-t", "openmpi", *program, timeout=600)
    (anchor,) = Path("traced").rglob("*.otf2")
    elapsed, in_mpi = Counter(), Counter()
    events = r'(?m)^(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(Working|MPI_)'
    for event, rank, time, region in re.findall(events, run(need("otf2-print"), anchor).stdout):
        (in_mpi if region == "MPI_" else elapsed)[rank] += int(time) if event == "LEAVE" else -int(time)
    shutil.rmtree("traced")
    useful = [elapsed[rank] - in_mpi[rank] for rank in in_mpi]
    mean, most, longest = statistics.mean(useful), max(useful), max(elapsed[rank] for rank in in_mpi)
    return {"parallel": mean / longest, "load_balance": mean / most, "communication": most / longest}


def efficiencies():
    print("Sonde's efficiencies, and those from EZTrace's trace (target: within 0.03)")
    # EZTrace 2.0 crashes in GROMACS's MPI_Scatterv.
    for name in "lammps", "openfoam":
        program, own, traced = JOBS[name]().uneven, [], []
        for _ in range(ROUNDS):
            own.append(measured([*mpirun(2), *UNDER, *program])[1].summary["efficiency"])
            traced.append(traced_efficiency(program))
        for key in traced[0]:
            ours, theirs = (statistics.median(one[key] for one in runs) for runs in (own, traced))
            print(f"  {name:10}{key:15}{ours:.3f} {theirs:.3f} {ours - theirs:+.3f}")


def replay():
    print("Building the database of a simulated job, on one thread (target: in proportion to the calls)")
    for ranks, steps in (64, 500), (64, 2000), (64, 8000), (4096, 30), (4096, 120):
        calls, seconds = run(BUILD / "tests/prof-db/time-replay", ranks, steps).stdout.split()
        print(f"  {ranks:5} ranks {int(calls):10,} calls {float(seconds) / int(calls) * 1e9:6.0f} ns a call")


PARTS = {
    "planted": planted,
    "threads": threads,
    "slow_host": slow_host,
    "efficiencies": efficiencies,
    "replay": replay,
}
PARTS |= {name: partial(real, name) for name in JOBS}

if __name__ == "__main__":
    with scratch_directory():
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
