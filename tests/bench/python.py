"""What profiling costs a call-heavy Python script: Sonde beside cProfile, pyinstrument and py-spy.

The first table has whole runs: the CPU time of all processes, start-up included, in shuffled rounds beside a
bare run. A share of 1% is below the noise of that, so the second has the cost of one sample, which is the
pause that the script itself sees, and that cost times the default rate.
"""

import os
import random
import statistics

from costs import children_seconds, scratch_directory
from harness import SONDE, run, venv_python
from pythons import PYTHONS, SCRIPTS

ROUNDS = int(os.environ.get("ROUNDS", 11))
SCALE = 2000
DEFAULT_RATE = 200

# Calls from DEPTH distinct functions down. The longest gaps in the clock, short of those in which another
# process ran, are taken for the samples: there are 1,250 of those in half a second.
PAUSES = """
import statistics, sys, time
def leaf(now=time.perf_counter_ns): return now()
def level_0():
    gaps, last, end = [], leaf(), time.thread_time() + 0.5
    while time.thread_time() < end:
        last = leaf()
        for _ in range(20000):
            now = leaf()
            if 3000 < now - last < 200000: gaps.append(now - last)
            last = now
    print(statistics.median(sorted(gaps)[-1250:]) / 1000)
for n in range(int(sys.argv[1])): exec(f"def level_{n + 1}(): level_{n}()")
globals()["level_" + sys.argv[1]]()
"""


def cpu_seconds(command):
    before = children_seconds()
    ended_well = run(*command, status=None, timeout=600).returncode == 0
    return children_seconds() - before if ended_well else None


def whole_runs():
    python = venv_python("python-tools")
    script = [SCRIPTS / "calls.py", SCALE]
    spy = [python.with_name("py-spy"), "record", "-r", DEFAULT_RATE, "-f", "raw", "-o", "spy.txt"]
    commands = {
        "bare again (the noise)": [python, *script],
        "sonde run": [SONDE, "run", "-o", "m", python, *script],
        "cProfile": [python, "-m", "cProfile", "-o", "out.prof", *script],
        "pyinstrument": [python, "-m", "pyinstrument", "-i", 1 / DEFAULT_RATE, "-o", "out.txt", *script],
        "py-spy": [*spy, "--", python, *script],
        "py-spy --native": [*spy, "--native", "--", python, *script],
    }
    bare, times = [], {name: [] for name in commands}
    for _ in range(ROUNDS):
        bare.append(cpu_seconds([python, *script]))
        for name in random.sample(list(commands), len(commands)):
            if seconds := cpu_seconds(commands[name]):
                times[name].append(seconds)
    print(f"{'CPU time against a bare run':32}{'fastest':>8}{'median':>8}   ({min(bare):.2f} s bare)")
    for name, values in times.items():
        ratios = [pick(values) / pick(bare) for pick in (min, statistics.median) if values]
        print(f"{name:32}" + ("".join(f"{ratio:8.3f}" for ratio in ratios) or "  did not run"))


def pause(python, depth, *options):
    command = [SONDE, "run", "-o", "m", "-e", "REALTIME@400", *options, python.path, "-c", PAUSES, depth]
    return float(run(*command).stdout)


def samples():
    print(f"\n{'One sample':12}{'frames':>8}{'µs':>8}{'--no-python':>13}{f'at {DEFAULT_RATE} Hz':>11}")
    for python in PYTHONS:
        for depth in (10, 50):
            cost, native = pause(python, depth), pause(python, depth, "--no-python")
            print(f"{python.version:12}{depth:8}{cost:8.1f}{native:13.1f}{cost * 1e-6 * DEFAULT_RATE:11.2%}")


if __name__ == "__main__":
    with scratch_directory():
        whole_runs()
        samples()
