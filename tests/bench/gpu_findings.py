"""Whether the GPU findings' savings come true: OpenCL programs on PoCL, before and after each remedy.

One core plays the GPU. The prediction is from a run under Sonde, and both times are from runs without it.
Other work on the machine only lengthens a run, so the shortest of each counts.
"""

import sys

from costs import scratch_directory
from gpu_runs import GpuRun, opencl_environment
from harness import run, workload

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 3
CASES = {
    "short-host-work": "gpu_idle",
    "long-host-work": "gpu_idle",
    "reading": "gpu_synchronisation",
    "tiny": "gpu_tiny_launches",
    "copies": "gpu_blocking_copies",
    "allocating": "gpu_allocation_in_loop",
}


def main():
    environment = {**opencl_environment(), "POCL_MAX_PTHREAD_COUNT": "1", "POCL_AFFINITY": "1"}
    program = workload("opencl_fixes")

    def seconds(case, is_fixed):
        return float(run(program, case, is_fixed, env=environment).stdout.split()[1])

    def savings(case, is_fixed):
        findings = GpuRun("-e", "gpu=opencl", program, case, is_fixed, env=environment).findings
        return [
            (found["kind"], found["seconds"])
            for found in findings
            if found["kind"].startswith("gpu") and found["seconds"]
        ]

    seconds("tiny", 1)  # compiles the kernel
    print(f"Seconds, the least of {ROUNDS}")
    print(f"{'case':16} {'finding':23} before  predicted  saved  other findings; after the remedy")
    for case, kind in CASES.items():
        rounds = [(seconds(case, 0), seconds(case, 1), savings(case, 0)) for _ in range(ROUNDS)]
        before, after = (min(one[which] for one in rounds) for which in (0, 1))
        predicted = min(sum(time for name, time in found if name == kind) for *_, found in rounds)
        others, left = (
            ", ".join(f"{name} {time:.2f}" for name, time in found) or "none"
            for found in ([pair for pair in rounds[-1][2] if pair[0] != kind], savings(case, 1))
        )
        print(f"{case:16} {kind:23} {before:6.2f} {predicted:10.2f} {before - after:6.2f}  {others}; {left}")


if __name__ == "__main__":
    with scratch_directory():
        main()
