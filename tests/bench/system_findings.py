"""How near the findings about cores, page faults, locks and the like come to what their fixes save.

Arguments choose planted programs by a part of their names. The measured saving is the difference between the
shortest of some runs with and without the fix, both without Sonde.
"""

import os
import shutil
import sys
import time

from costs import scratch_directory
from harness import SONDE, run
from planted_system import PLANTED
from profiles import Profile

ROUNDS = int(os.environ.get("ROUNDS", "5"))
SIZE = int(os.environ.get("SIZE", "20"))
TOLERANCE = 0.25


def elapsed(command):
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def main():
    misses = 0
    with scratch_directory() as folder:
        print(f"{'':36} {'run':>7} {'predicted':>10} {'measured':>9} {'ratio':>6}")
        for planted in PLANTED:
            if not planted.has_saving or not any(word in str(planted) for word in sys.argv[1:] or [""]):
                continue
            commands = [planted.command(folder, SIZE, fixed) for fixed in (False, True)]
            rounds = [[elapsed(command) for command in commands] for _ in range(ROUNDS)]
            slow, fixed = map(min, zip(*rounds, strict=True))
            shutil.rmtree("m", ignore_errors=True)
            run(*planted.command(folder, SIZE, profiler=[SONDE, "run", "-o", "m"]))
            found = [
                row["seconds"] for row in Profile("m").summary["findings"] if row["kind"] == planted.kind
            ]
            predicted = found[0] if found else 0
            ratio = predicted / (slow - fixed)
            misses += abs(ratio - 1) > TOLERANCE
            print(f"{planted!s:36} {slow:6.2f}s {predicted:9.2f}s {slow - fixed:8.2f}s {ratio:6.2f}")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
