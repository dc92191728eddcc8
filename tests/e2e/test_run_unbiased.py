"""A share that is known in advance comes out within its sampling error, and no time goes unnamed."""

import math
import re
from pathlib import Path

import pytest
from harness import SONDE, need, run, sonde, workload
from measuring import (
    BURN,
    as_if_long,
    assert_burnt,
    measure,
    measure_command,
    need_event,
    process_files,
    seconds_per_sample,
)
from privileges import as_on_idle_cores
from profiles import Profile


def assert_true_share(profile, seconds_per_sample):
    """Within five standard errors, which chance exceeds once in a million runs."""
    first, second = map(float, profile.printed.split())
    found = [profile.inclusive(re.compile(f"::{name}\\("), metric="CPUTIME") for name in ("first", "second")]
    truth = first / (first + second)
    error = math.sqrt(truth * (1 - truth) * seconds_per_sample / (first + second))
    assert found[0] / sum(found) == pytest.approx(truth, abs=5 * error)
    assert sum(found) == pytest.approx(first + second, rel=0.15)


@pytest.mark.parametrize(
    ("event", "step"),
    [("CPUTIME", 1000), ("CPUTIME", 4000), ("CPUTIME", 5000), ("REALTIME", 1000), ("CPUTIME@1000", 1000)],
)
def test_paced_work_does_not_lock_the_samples(event, step):
    need_event("task-clock")
    profile = measure("keeps_pace", "-e", event, f"--env=HARM_STEP={step}", "--env=HARM_SECONDS=1.5")
    assert_true_share(profile, 0.001 if "@" in event else 0.005)


@pytest.mark.parametrize(
    ("case", "event"),
    [
        ("faults_and_computes", "CPUTIME@f2000"),
        ("faults_and_computes", "CPUTIME"),
        ("faults_and_reads", "CPUTIME@f2000"),
        ("copies_and_reads", "CPUTIME@f2000"),
        ("has_threads_of_a_few_periods", "CPUTIME"),
    ],
)
def test_time_in_the_kernel_and_short_threads_get_their_share(case, event):
    assert_true_share(measure(case, "-e", event, "--env=HARM_SECONDS=1.5"), 0.005)


def test_a_call_that_ends_in_a_signal_handler_keeps_its_time():
    profile = measure("gets_signals_in_long_calls", "--env=HARM_SECONDS=0.3")
    found = profile.inclusive("gets_signals_in_long_calls", re.compile("mmap"))
    assert found == pytest.approx(float(profile.printed), rel=0.15)
    assert profile.inclusive(re.compile("count_signal")) < 0.1 * found


def measure_long_stays(*options):
    case = "stays_in_the_kernel_unmarked"
    if run(workload("harm"), case, status=None).returncode != 0:
        pytest.skip("needs x86's 32-bit system calls and Linux 5.14")
    return measure(case, *options)


def test_a_long_stay_in_the_kernel_is_found_though_the_registers_do_not_show_it():
    assert_true_share(measure_long_stays("--env=HARM_SECONDS=1"), 0.005)


def test_a_long_call_before_the_first_sample_keeps_its_time():
    """The helper's first write falls in the call, during which the process can map no memory."""
    assert_true_share(measure_long_stays("--env=HARM_SECONDS=0.01"), 0.001)


def test_threads_that_are_shorter_than_a_tick_get_their_share():
    """Only ticks sample them. On a busy core they would start at one tick, and end before the next."""
    options = ["-e", "CPUTIME", "--env=HARM_SECONDS=1.5"]
    assert_true_share(measure("has_brief_and_longer_threads", *options, wrapper=as_on_idle_cores()), 0.005)


def measure_as_if_long(case, *options):
    """The rate falls after 0.4, 0.8 and 1.6 s, where it would take 20, 40 and 80 s."""
    command = ["--env=HARM_SECONDS=2", *as_if_long(full_rate_samples=80), workload("harm"), case]
    return measure_command(*options, *command)


@pytest.mark.parametrize("case", ["faults_and_computes", "copies_and_reads"])
def test_a_long_run_lowers_its_rate_and_keeps_its_shares(case):
    profile = measure_as_if_long(case)
    assert seconds_per_sample(profile) > 0.008
    assert_true_share(profile, 0.02)


@pytest.mark.parametrize("options", [["-e", "CPUTIME@5000"], ["-t"]])
def test_a_given_rate_and_a_trace_keep_theirs(options):
    assert seconds_per_sample(measure_as_if_long("faults_and_computes", *options)) < 0.008


def test_without_perf_the_ticks_alone_give_true_shares():
    profile = measure("faults_and_computes", "--env=HARM_SECONDS=1.5", wrapper=[workload("refuse_perf")])
    assert_true_share(profile, 0.005)
    assert sum("samples fall on the kernel's tick" in note for note in profile.notes) == 1


def test_an_old_kernel_gets_no_signal_in_a_call_and_its_time_is_named():
    old_kernel = [need("setarch"), "--uname-2.6", SONDE, "run", "-o", "m", "--env=HARM_SECONDS=0.5"]
    printed = run(*old_kernel, workload("harm"), "calls_the_kernel").stdout
    profile = Profile("m")
    assert profile.inclusive(re.compile("(^|_)read$")) < 0.1 * float(printed)
    assert profile.inclusive("<in the kernel>") == pytest.approx(float(printed), rel=0.25)
    assert profile.inclusive("burn") == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("case", ["starts_a_thread_under_deepbind", "starts_a_thread_in_another_namespace"])
def test_a_thread_that_starts_unannounced_is_found(case):
    profile = measure(case, "--env=HARM_SECONDS=0.3")
    assert profile.inclusive("application thread", "hidden_worker", "burn") > 0.2
    assert profile.inclusive("application thread") == pytest.approx(0.3, abs=0.02)


def test_constructors_that_run_before_sondes_are_counted_and_named():
    Path("wrapper").write_text(f'#!/bin/sh\nLD_PRELOAD=$LD_PRELOAD:{workload("libharm_slow.so")} exec "$@"\n')
    Path("wrapper").chmod(0o755)
    sonde("run", "-o", "m", "./wrapper", workload("harm"), "plain")
    assert_burnt(Profile("m").inclusive("<loader and constructors>"))


def test_an_exec_does_not_count_the_earlier_program_again():
    assert measure("execs").total() == pytest.approx(2 * BURN, abs=0.03)


def test_endless_call_paths_are_bounded_and_a_late_hot_one_keeps_its_name():
    profile = measure("has_endless_call_paths", "-e", "CPUTIME@f2000", "--env=HARM_SECONDS=0.2")
    assert process_files()[0].stat().st_size < 2.5e6
    assert profile.processes[0]["peak_memory_bytes"] < 20e6
    assert any("merged into their callers" in text for text in profile.notes + profile.warnings)
    functions = profile.report("flat", "--by=function")["rows"]

    def cost(name, kind="inclusive"):
        return sum(row[kind] for row in functions if row["depth"] == 0 and name in row["name"])

    # The kernel's part of the time has a path only if a tick happens to find it there.
    assert cost("has_endless_call_paths") + cost("<not sampled>") == pytest.approx(2 + 0.6, abs=0.06)
    # A path that leaves `wander` at a rare place, as for its clock, is merged into the call of `wander`.
    assert cost("::wander") > 1.8
    assert cost("::leaf", "exclusive") > 1
    assert cost("::late_phase") == pytest.approx(0.6, rel=0.1)
    assert cost("<merged call paths>") > 0
