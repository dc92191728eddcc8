"""A site that measures every job: what a tool and a rank pay at their start, and listing 1,000 small jobs.

Arguments choose among the parts: start, jobs. JOBS in the environment is another number of jobs.
"""

import os
import shutil
import statistics
import sys
from pathlib import Path

from costs import cost_of, scratch_directory
from harness import SONDE, WORKLOADS, mpirun, run
from site_jobs import batch, build_program, listing, own_folder, task, variables

JOBS = int(os.environ.get("JOBS", "1000"))
STARTS = 300


def microseconds_to_run(program, environment):
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, _, usage = os.wait4(os.posix_spawn(program, [program], environment, file_actions=quiet), 0)
    return (usage.ru_utime + usage.ru_stime) * 1e6


def start():
    Path("site").mkdir(0o755)
    on, app = variables("site"), str(build_program("app"))
    cases = {
        "a tool": ("/bin/true", on | task()),
        "a rank, with no directory": (app, variables("absent", "--quiet") | task()),
        "a brief program in a batch script": (app, on | batch()),
    }
    print(f"CPU time from exec to exit, median of {STARTS} in turns: plain, and with the variables")
    for name, (program, added) in cases.items():
        environments = dict(os.environ), os.environ | added
        times = [[microseconds_to_run(program, each) for each in environments] for _ in range(STARTS)]
        plain, automatic = map(statistics.median, zip(*times))
        print(f"  {name:36} {plain:6.0f} us {automatic:6.0f} us")


def jobs():
    Path("many").mkdir(0o755)
    run("mpicc.openmpi", "-O2", "-g", WORKLOADS / "shares.c", "-o", "shares")
    run(*mpirun(2), "./shares", env=variables("many") | {"PBS_JOBID": "0"})
    for job in range(1, JOBS):
        shutil.copytree(own_folder("many") / "0", own_folder("many") / str(job), copy_function=os.link)
    print(f"{JOBS} copies of a job of two MPI ranks and 1.5 s, on {len(os.sched_getaffinity(0))} cores")
    for name in "first listing", "later listing":
        cost = cost_of(SONDE, "jobs", "many")
        print(f"  {name}: {cost.wall:.2f} s, and {cost.user + cost.system:.2f} s of CPU")
    assert [job["state"] for job in listing("many")["jobs"]] == ["finished"] * JOBS


if __name__ == "__main__":
    with scratch_directory():
        for part in start, jobs:
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part()
