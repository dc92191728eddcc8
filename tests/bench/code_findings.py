"""How well the findings about instructions foresee their savings: each planted fault is fixed, and timed.

Arguments choose among the faults, by a part of their names. A saving is a share of the kernel's CPU time,
and the measured one is the median over rounds in which the two programs take turns.
"""

import os
import shutil
import statistics
import sys

from costs import scratch_directory
from harness import run, sonde
from planted_code import FAULTS
from profiles import Profile

ROUNDS = int(os.environ.get("ROUNDS", "5"))
SECONDS = float(os.environ.get("SECONDS_A_RUN", "1"))
RESTS_ON_A_MODEL = {"unoptimised", "scalar_loop", "slow_library"}


def time_of_a_round(program):
    seconds, rounds = run(*program.command(SECONDS / 2), env=program.environment).stdout.split()[:2]
    return float(seconds) / int(rounds)


def predicted_saving(fault):
    shutil.rmtree("m", ignore_errors=True)
    program = fault.program
    ran = sonde("run", "-e", "CPUTIME@f1000", "-o", "m", *program.command(SECONDS), env=program.environment)
    found = [one for one in Profile("m").findings if one["kind"] == fault.kind]
    saving = sum(one["seconds"] for one in found if one["function"].startswith(fault.function))
    return saving / float(ran.stdout.split()[0])


def main():
    print(f"{'':20}{'':14}{'predicted':>10}{'measured':>10}{'error':>8}{'target':>8}")
    for name, fault in FAULTS.items():
        if sys.argv[1:] and not any(part in name for part in sys.argv[1:]):
            continue
        predicted = predicted_saving(fault)
        measured = statistics.median(
            1 - time_of_a_round(fault.fixed) / time_of_a_round(fault.program) for _ in range(ROUNDS)
        )
        target = 0.4 if fault.kind in RESTS_ON_A_MODEL else 0.25
        error = predicted / measured - 1
        verdict = "  no finding" if predicted == 0 else "" if abs(error) <= target else "  MISSED"
        print(f"{name:20}{fault.kind:14}{predicted:10.0%}{measured:10.0%}{error:+8.0%}{target:8.0%}{verdict}")


if __name__ == "__main__":
    with scratch_directory():
        main()
