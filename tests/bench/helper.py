"""helper [PROGRAM...]: the helper thread's share of a rank's core, at the start and at the lowest rate.

Each is measured with the job alone, and in the turns of overhead.py. The difference is no cost of Sonde's,
but that benchmark counts it as one.
"""

import contextlib
import shutil
import sys
from pathlib import Path

from costs import scratch_directory
from harness import mpirun
from overhead import PROGRAMS, RANKS, STRETCH_ENDS, TOOLS, Job

FIRST_SECONDS, LATE_SECONDS = 2.5, 15


def helpers_seconds(job):
    threads = [thread for pid in job.family for thread in Path(f"/proc/{pid}/task").iterdir()]
    helpers = [thread for thread in threads if (thread / "comm").read_text() == "sonde\n"]
    assert len(helpers) == RANKS
    return sum(int((helper / "schedstat").read_text().split()[0]) for helper in helpers) / 1e9


def helpers_share(job, seconds, rival=None):
    worked, used = job.worked, helpers_seconds(job)
    if rival is None:
        job.take_turn(seconds)
    while job.worked < worked + seconds:
        rival.take_turn()
        job.take_turn()
    return (helpers_seconds(job) - used) / RANKS / (job.worked - worked)


def shares_for(program):
    with contextlib.ExitStack() as stack:

        def start(tool):
            return stack.enter_context(contextlib.closing(Job([*mpirun(RANKS), *TOOLS[tool], *program])))

        bare = start("nothing")
        in_turns = helpers_share(start("sonde"), FIRST_SECONDS, bare)
        job = start("sonde")
        alone = helpers_share(job, FIRST_SECONDS)
        job.take_turn(STRETCH_ENDS[-1])
        return alone, in_turns, helpers_share(job, LATE_SECONDS), helpers_share(job, LATE_SECONDS, bare)


def main():
    print(f"{'':14}{'at the start':>14}{'in turns':>14}{'lowest rate':>14}{'in turns':>14}")
    for name in sys.argv[1:] or ["lammps-32000", "pytorch", "chatty"]:
        with scratch_directory():
            program = PROGRAMS[name]()
            shares = shares_for(program) if shutil.which(program[0]) else []
            print(f"{name:14}" + ("".join(f"{share:14.2%}" for share in shares) or "not installed"))


if __name__ == "__main__":
    main()
