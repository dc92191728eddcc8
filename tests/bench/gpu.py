"""What recording a launch costs the host, 32 frames deep, and how memory follows the number of launches.

The program launches on the CUDA double. Without Sonde a client takes the same callbacks and records and
ignores them, so the vendor's part is in both runs and the difference is Sonde's. Times are CPU times.
"""

import statistics
from pathlib import Path

from costs import scratch_directory
from gpu_runs import double_environment, run_cuda
from harness import run, workload

LAUNCHES = 200_000
PAIRS = 11


def alone(count):
    environment = {**double_environment(), "CUDA_INJECTION64_PATH": str(workload("libcupti_recorder.so"))}
    lines = run(workload("cuda_cases"), "launches", count, env=environment).stdout.splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def cost():
    pairs = [(alone(LAUNCHES), run_cuda("launches", LAUNCHES).facts) for _ in range(PAIRS)]
    print(f"A launch, 32 frames deep: the median and range of {PAIRS} interleaved pairs, in ns")
    for title, key in ("launching thread", "thread_seconds"), ("all threads", "process_seconds"):
        floor = statistics.median(bare[key] for bare, _ in pairs) / LAUNCHES * 1e9
        added = sorted((measured[key] - bare[key]) / LAUNCHES * 1e9 for bare, measured in pairs)
        spread = f"({added[0]:.0f} to {added[-1]:.0f})"
        print(f"  {title:17} without Sonde {floor:5.0f}   added {added[PAIRS // 2]:5.0f} {spread}")


def memory():
    print("Launches   recorded   added peak memory   measurement")
    for count in 100_000, 1_000_000, 4_000_000:
        profile = run_cuda("launches", count)
        added = profile.facts["peak_bytes"] - alone(10_000)["peak_bytes"]
        size = sum(path.stat().st_size for path in Path(profile.path).glob("rank-*/*"))
        recorded = profile.amount("GKER:COUNT") - 1000  # the warm-up
        print(f"{count:8}   {recorded:8.0f}   {added / 1e6:14.1f} MB   {size / 1e3:8.0f} kB")


if __name__ == "__main__":
    with scratch_directory():
        cost()
        memory()
