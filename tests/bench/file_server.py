"""file_server [SECONDS]: what a rank of a job of 10,000 asks of a shared file system, counted under FUSE.

It needs root. The rank is the second of LAMMPS's two. An earlier run keeps the binaries, as rank 0 would.
"""

import re
import sys
import threading
import time
from collections import Counter
from pathlib import Path

from costs import scratch_directory
from harness import SONDE, WORKLOADS, mpirun, run
from real_programs import lammps

APART = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
START_SECONDS = 5
STRETCH_SECONDS = 20
AS_IN_LARGE_JOB = ["env", "RANK=1", "LOCAL_RANK=1", "WORLD_SIZE=10000", "MASTER_ADDR=localhost"]


def log_in_stretches(seconds, *command):
    """What the file system logged at the start, and in each stretch after it."""
    with_fuse = [*APART, WORKLOADS / "cluster" / "with-fuse", "timeout", seconds + 2, *command]
    job = threading.Thread(target=run, args=with_fuse, kwargs={"status": None, "timeout": seconds + 30})
    began, read = time.monotonic(), 0
    job.start()
    for end in range(START_SECONDS, seconds + 1, STRETCH_SECONDS):
        time.sleep(began + end - time.monotonic())
        log = Path("fuse.log").read_text()
        yield end, log[read:]
        read = len(log)
    job.join()


def main(seconds="65"):
    with scratch_directory():
        Path("store").mkdir()
        run(*mpirun(2), SONDE, "run", "-o", "store/m", *lammps(500))
        run("sh", "-c", "rm -r store/m/rank-*")
        program = [*lammps(10**9), "-log", "none"]
        measured = [*AS_IN_LARGE_JOB, SONDE, "run", "-o", "shared/m", *program]
        start = 0
        for end, log in log_in_stretches(int(seconds), *mpirun(1), *program, ":", "-n", 1, *measured):
            requests = Counter(re.findall(r"opcode: (\w+)", log))
            written = sum(map(int, re.findall(r"write\[\d+\] (\d+) bytes to \d+ flags", log)))
            writes, length = requests.pop("WRITE", 0), end - start
            rates = f"{writes / length:4.1f} writes and {written / length / 1e3:4.0f} kB a second"
            print(f"to {end:3} s: {rates}; {dict(requests)}")
            start = end


if __name__ == "__main__":
    main(*sys.argv[1:])
