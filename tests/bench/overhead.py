"""How much longer a program takes with all defaults, on a machine whose speed wanders by far more than that.

A bare job and a measured one do the same work, and take turns of a twentieth of a second: one is stopped
while the other runs. So both meet the same machine. Their ranks fill the cores, which makes the helper
thread's time part of the job's. Start-up and exit hold sleeps, so they are timed whole.
"""

import contextlib
import math
import os
import select
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

from costs import scratch_directory
from harness import SONDE, mpirun
from real_programs import lammps

ROUNDS = int(os.environ.get("ROUNDS", "15"))
TURN_SECONDS = 0.05
LONGEST_SECONDS = 300
AGED = 'export SONDE_SETTINGS=${SONDE_SETTINGS/full_rate_samples=4000/full_rate_samples=1}; exec "$@"'
TOOLS = {
    "sonde": [SONDE, "run", "-o", "out"],
    "as after 40 s": [SONDE, "run", "-o", "out", "bash", "-c", AGED, "bash"],
    "perf, 200 Hz": ["sh", "-c", 'exec perf record -qN -F200 --call-graph dwarf -o out/$$ "$@"', "sh"],
}


def family_of(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    return [pid, *(member for child in children for member in family_of(child))]


class Job:
    """It is stopped between the line that begins its work and the one that ends it, except in its turns."""

    def __init__(self, command, first_line, last_line):
        self.last_line, self.output = last_line, b""
        self.working = 0
        start = time.perf_counter()
        self.process = subprocess.Popen(map(str, command), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        assert self.prints(first_line, LONGEST_SECONDS), command
        self.outside = time.perf_counter() - start
        _, *self.family = family_of(self.process.pid)  # mpirun would pass signals on
        self.send(signal.SIGSTOP)

    def send(self, number):
        for pid in self.family:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def prints(self, text, within):
        end, pipe = time.perf_counter() + within, self.process.stdout.fileno()
        while text not in self.output:
            if not select.select([pipe], [], [], max(end - time.perf_counter(), 0))[0]:
                return False
            more = os.read(pipe, 1 << 16)
            assert more, self.output
            self.output += more
        return True

    def take_turn(self):
        """False once it has ended."""
        start = time.perf_counter()
        self.send(signal.SIGCONT)
        is_done = self.prints(self.last_line, TURN_SECONDS)
        if not is_done:
            self.send(signal.SIGSTOP)
        end = time.perf_counter()
        self.working += end - start
        assert self.working < LONGEST_SECONDS
        if is_done:
            self.process.communicate()
            assert self.process.returncode == 0
            self.outside += time.perf_counter() - end
        return not is_done


def race(commands, first_line, last_line):
    jobs = {}
    try:
        for name, command in commands.items():
            jobs[name] = Job(command, first_line, last_line)
        running = list(jobs.values())
        while running:
            running = [job for job in running if job.take_turn()]
    finally:
        for job in jobs.values():
            if job.process.poll() is None:
                job.send(signal.SIGKILL)
                job.process.kill()
    return jobs


def with_interval(values):
    """The mean, and about 95% of its error."""
    return statistics.mean(values), 2 * statistics.stdev(values) / math.sqrt(len(values))


def compare(title, program, first_line, last_line, tools):
    commands = {name: [*mpirun(2), *tool, *program] for name, tool in {"bare": [], **tools}.items()}
    rounds = []
    for number in range(ROUNDS):
        shutil.rmtree("out", ignore_errors=True)
        os.mkdir("out")
        order = list(commands.items())[:: -1 if number % 2 else 1]
        rounds.append(race(dict(order), first_line, last_line))
    print(f"{title} on 2 ranks: {statistics.mean(jobs['bare'].working for jobs in rounds):.1f} s of work")
    for name in tools:
        share, error = with_interval([jobs[name].working / jobs["bare"].working - 1 for jobs in rounds])
        fixed = statistics.median(jobs[name].outside - jobs["bare"].outside for jobs in rounds)
        print(f"  {name:14}{share:+8.2%} ± {error:.2%}, and {fixed * 1000:+.0f} ms to start and end")


def main():
    steps = int(sys.argv[1]) if sys.argv[1:] else 3000
    with scratch_directory():
        for name, tool in TOOLS.items():
            compare("LAMMPS", lammps(steps), b"Step", b"Loop time", {name: tool})


if __name__ == "__main__":
    main()
