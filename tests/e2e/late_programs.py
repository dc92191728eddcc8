"""The cases of tests/workloads/late.c and late_threads.c."""

from pathlib import Path

from harness import WORKLOADS, mpirun, need, run, workload

# The function that makes the others wait, and the kind of finding.
PLANTED = {
    "steady": ("refine", "imbalance"),
    "moving": ("refine", "delay"),
    "serial": ("refine", "serial"),
    "blocking": ("checkpoint", "serial"),
    "line": ("refine", "imbalance"),
    "moving_line": ("refine", "delay"),
    "relay": ("refine", "delay"),
    "late_receiver": ("refine", "imbalance"),
    "wildcard": ("refine", "imbalance"),
    "polling": ("refine", "imbalance"),
    "persistent": ("refine", "imbalance"),
    "overlapped": ("refine", "delay"),
    "groups": ("refine", "imbalance"),
    "neighbours": ("refine", "imbalance"),
}
BALANCED = ["balanced", "offset"]
PLANTED_IN_THREADS = ["steady", "moving", "barriers", "dynamic", "single"]


def late_threads(compiler):
    program = Path(f"late-threads-{compiler}").resolve()
    if not program.exists():
        run(need(compiler), "-O2", "-g", "-fopenmp", WORKLOADS / "late_threads.c", "-o", program)
    return program


def late(case, ranks, under=(), work="sleep", version="planted", steps=12, milliseconds=10):
    return [*mpirun(ranks), *under, workload("late"), case, work, version, steps, milliseconds]


def causes_in(profile):
    return [finding for finding in profile.findings if finding["kind"] in ("delay", "imbalance", "serial")]
