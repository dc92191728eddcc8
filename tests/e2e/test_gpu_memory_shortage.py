"""A GPU plug-in that runs out of memory says so, and the program goes on as if nothing had happened."""

import re

import pytest
from gpu_runs import opencl_environment, run_cuda, run_opencl
from harness import run, workload

WARNING = "sonde: warning: from here on only the CPU is measured: no memory is left for the GPU's records\n"


def starved_after(allocations):
    """The first allocation is the C++ library's reserve for exceptions, made as the plug-in is loaded."""
    preload = f"LD_PRELOAD={workload('libstarving.so')}"
    return ["--no-children", "--env", preload, "--env", f"ALLOCATIONS_LEFT={allocations}"]


def missed_calls(profile):
    (count,) = re.findall(r"not measured after memory ran out: (\d+)", " ".join(profile.notes))
    return int(count)


@pytest.mark.parametrize("event", ["gpu=cuda", "gpu=cuda,pc", "gpu=cuda,metrics"])
def test_a_cuda_program_survives_wherever_memory_runs_out(event):
    for allocations in range(1, 400, 11):
        profile = run_cuda("counts", event=event, options=["-t", *starved_after(allocations)])
        assert profile.result.stderr == WARNING, allocations


def test_an_opencl_program_notices_nothing_wherever_memory_runs_out():
    alone = run(workload("opencl_cases"), "disguise", env=opencl_environment()).stdout
    results = [run_opencl("disguise", options=starved_after(count)).result for count in range(1, 90, 4)]
    assert {result.stdout for result in results} == {alone}
    assert {result.stderr for result in results} - {""} == {WARNING}


def test_what_came_before_is_kept_and_what_came_after_is_counted():
    profile = run_cuda("launches", 100_000, 100_000, options=starved_after(50_000))
    assert profile.result.stderr == WARNING
    kept, missed = profile.amount("GKER:COUNT"), missed_calls(profile)
    assert kept > 0 and missed > 0 and kept + missed <= 101_000
    assert profile.total(metric="CPUTIME") > 0


def test_opencl_commands_that_are_missed_are_counted():
    profile = run_opencl("tiny", options=starved_after(200))
    assert profile.result.stderr == WARNING and 0 < missed_calls(profile) <= 20_000
