"""overhead [PAIRS [PROGRAM [TOOL,... [SECONDS]]]]: how much longer a program takes with all defaults.

A shared machine's speed wanders by far more than that. So a bare job and a measured one do the same work in
turns of 50 ms: one is stopped while the other runs, and the one that is behind goes next. Their ranks fill
the cores, which makes the helper thread's time part of the job's. Each job of a pair works for SECONDS, and
the interval comes from the differences between pairs. The tools' pairs alternate, since the price of an
interrupt wanders too. Sonde's cost falls as a run goes on, so a long pair is also given stretch by stretch.

The turns count against Sonde, and helper.py shows by how much. Each wakes the job's sleeping threads, which
the helper then looks at more often, and the wall clock that paces its writes runs twice as fast as the work.
"""

import bisect
import contextlib
import itertools
import math
import os
import re
import select
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from costs import scratch_directory
from harness import BUILD, SONDE, WORKLOADS, mpirun, workload
from real_programs import hpcc, lammps

RANKS = 2
TURN_SECONDS = 0.05
STRETCH_ENDS = [20, 40, 80, 160]  # where Sonde halves its rate
START_SECONDS = 120
FIRST_LINE = re.compile(rb"(?:Step|Begin of).*\n")
LAST_LINE = b"End of HPC Challenge"

TOOLS = {
    "sonde": [SONDE, "run"],
    "perf": ["sh", "-c", 'exec perf record -qN -F200 --call-graph dwarf -o perf.$$ "$@"', "sh"],
    "hpcrun": ["hpcrun", "-e", "CPUTIME@5000"],
    "floor": ["env", f"LD_PRELOAD={BUILD}/tests/workloads/bin/libempty_handler.so"],
    "nothing": [],
}


def melt(cells, steps_in_line):
    *command, script = lammps(10**9)
    text = Path(script).read_text().replace("0 10", f"0 {cells}")
    Path(script).write_text(re.sub(r"(?m)^thermo\s.*", f"thermo {steps_in_line}", text))
    return [*command, Path(script).resolve(), "-log", "none"]


def printing_hpcc(size):
    Path("hpccoutf.txt").symlink_to("/proc/self/fd/1")
    return hpcc(size)


# Each gives a command that prints the same lines for the same work after FIRST_LINE. Only hpcc ends: its
# parts differ too much for the first seconds to stand for all.
PROGRAMS = {
    "lammps-4000": lambda: melt(10, 40),
    "lammps-32000": lambda: melt(20, 5),
    "hpcc-2000": lambda: printing_hpcc(2000),
    "hpcc-8000": lambda: printing_hpcc(8000),
    "chatty": lambda: [workload("chatty")],
    "pytorch": lambda: [BUILD / "torch/bin/python", WORKLOADS / "python/trains.py"],
}


def family_of(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    return [pid, *(member for child in children for member in family_of(child))]


class Job:
    """It is stopped except in its turns. `lines` has the time for which it had worked at each."""

    def __init__(self, command):
        folder = Path(tempfile.mkdtemp(dir="."))
        for file in Path.cwd().glob("*.txt"):
            (folder / file.name).symlink_to(file)
        self.process = subprocess.Popen(
            map(str, command), cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        printed = b""
        while not (first := FIRST_LINE.search(printed)):
            printed += (more := self.read(START_SECONDS))
            assert more, printed
        _, *self.family = family_of(self.process.pid)  # mpirun would pass signals on
        self.send(signal.SIGSTOP)
        self.worked = 0
        self.lines = [0] * printed[first.end() :].count(b"\n")
        self.is_done = False

    def send(self, number):
        for pid in self.family:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def read(self, within):
        pipe = self.process.stdout.fileno()
        return os.read(pipe, 1 << 16) if select.select([pipe], [], [], within)[0] else b""

    def take_turn(self, seconds=TURN_SECONDS):
        assert self.process.poll() is None
        start = time.perf_counter()
        self.send(signal.SIGCONT)
        while not self.is_done and (left := start + seconds - time.perf_counter()) > 0:
            printed = self.read(left)
            self.lines += [self.worked + time.perf_counter() - start] * printed.count(b"\n")
            self.is_done = LAST_LINE in printed
        self.send(signal.SIGSTOP)
        self.worked += time.perf_counter() - start

    def close(self):
        self.send(signal.SIGKILL)
        self.process.kill()
        self.process.wait()


def race(bare, measured, seconds):
    """The seconds that each took for the same lines, as (until, bare, measured) for each of STRETCH_ENDS."""
    while bare.worked < seconds and (working := [job for job in (bare, measured) if not job.is_done]):
        min(working, key=lambda job: (len(job.lines), job.worked)).take_turn()
    if bare.is_done:
        return [(seconds, bare.worked, measured.worked)]
    # The first turn is not counted.
    first = max(bisect.bisect(job.lines, TURN_SECONDS) for job in (bare, measured))
    last = min(len(bare.lines), len(measured.lines)) - 1
    ends = [end for end in STRETCH_ENDS if end < seconds]
    lines = [first, *(bisect.bisect(bare.lines, end) for end in ends), last]
    return [
        (end, *(job.lines[stop] - job.lines[start] for job in (bare, measured)))
        for end, (start, stop) in zip([*ends, seconds], itertools.pairwise(lines))
    ]


def run_pair(number, tool, program, seconds):
    order = 1 if number % 2 else -1
    commands = [[*mpirun(RANKS), *prefix, *program] for prefix in ([], TOOLS[tool])][::order]
    with contextlib.ExitStack() as stack:
        jobs = [stack.enter_context(contextlib.closing(Job(command))) for command in commands]
        return race(*jobs[::order], seconds)


def student_t(freedom):
    """For 95%, within 1%."""
    return {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57}.get(freedom, 1.96 + 2.8 / freedom)


def interval(stretches_by_pair):
    sums = [[sum(times) for times in zip(*stretches)] for stretches in stretches_by_pair]
    shares = [measured / bare - 1 for _, bare, measured in sums]
    error = student_t(len(shares) - 1) * statistics.stdev(shares) / math.sqrt(len(shares))
    return f"{statistics.mean(shares):+.2%} ± {error:.2%}"


def print_cost(name, tool, pairs):
    print(f"{name:14}{tool:9}{interval(pairs) if pairs else 'not installed'}")
    for stretch in zip(*pairs) if pairs and len(pairs[0]) > 1 else []:
        print(f"  until {stretch[0][0]:<5g}s{'':9}{interval([[one] for one in stretch])}")


def main(count="16", program=None, tools=None, seconds="2.5"):
    for name in [program] if program else PROGRAMS:
        pairs = {tool: [] for tool in (tools.split(",") if tools else TOOLS)}
        length = math.inf if name.startswith("hpcc") else float(seconds)
        with scratch_directory():
            command = PROGRAMS[name]()
            for number, tool in itertools.product(range(int(count)), pairs):
                if all(map(shutil.which, [command[0], *TOOLS[tool][:1]])):
                    pairs[tool].append(run_pair(number, tool, command, length))
        for tool, of_tool in pairs.items():
            print_cost(name, tool, of_tool)


if __name__ == "__main__":
    main(*sys.argv[1:])
