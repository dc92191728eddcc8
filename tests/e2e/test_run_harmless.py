"""The program behaves as it does unprofiled, which each case checks itself, and its time is recorded."""

import re
from pathlib import Path

import pytest
from harness import IS_AARCH64, ROOT, SONDE, run, sonde, workload
from measuring import SETUPS, assert_burnt, in_every_setup, measure, process_files
from profiles import Profile

FORKED = re.compile(r"process forked at \w+\.cpp:\d+")
# The case, the frames that must lead to `burn`, and how often it is called.
CASES = [
    ("loader_churn", ["main", "loader_churn"], 1),
    ("thread_from_constructor", ["application thread", "early_thread"], 1),
    ("forks", [FORKED, "forks"], 1),
    ("forks_when_large", [FORKED, "forks_when_large"], 1),
    ("forks_among_threads", ["application thread"], 1),
    ("forks_by_system_call", ["main"], 1),
    ("vforks", ["main"], 2),
    ("spawns", ["main", "plain"], 1),
    ("uses_the_shell", ["main", "plain"], 2),
    ("execs", ["main"], 2),
    ("execs_with_no_environment", ["main", "plain"], 1),
    ("fails_to_exec", ["main"], 1),
    ("child_fails_to_exec", [FORKED, "fails_to_exec"], 1),
    ("unshares", ["main"], 1),
    ("waits_for_signals", ["main"], 1),
    ("takes_signals_in_masked_waits", ["main"], 1),
    ("transfers_in_full", ["main"], 1),
    ("uses_sigprof", ["main"], 1),
    ("uses_sigurg", ["main"], 1),
    ("uses_sigurg_by_sigset", ["main"], 1),
    ("unblocks_sigurg_by_a_jump", ["main"], 1),
    ("unblocks_sigurg_by_returning", ["main"], 1),
    ("awaits_sigurg", ["main"], 1),
    ("blocks_each_signal_in_turn", ["main"], 1),
    ("loads_by_a_relative_name", ["hidden_worker"], 1),
    ("blocks_while_threads_and_libraries_go", ["main"], 1),
    ("uses_sigsegv", ["main"], 1),
    ("overflows_its_stack", ["main"], 1),
    ("resets_all_signals", ["main"], 1),
    ("blocks_all_signals", ["application thread"], 1),
    ("works_in_a_handler", ["main", "works_in_a_handler"], 1),
    ("works_on_an_alternate_stack", ["main", "works_on_an_alternate_stack"], 1),
    ("has_a_tiny_alternate_stack", ["main"], 1),
    ("realigns_its_stack", ["main", re.compile("realigned")], 1),
    ("works_in_a_coroutine", ["main thread", re.compile("::coroutine")], 1),
    ("generates_code", ["main", "generates_code"], 1),
    ("has_the_smallest_stack", ["application thread"], 1),
    ("works_at_exit", ["main thread", re.compile("exit")], 1),
    ("closes_all_descriptors", ["application thread"], 1),
    ("has_no_free_descriptor", ["application thread"], 1),
    ("changes_directory", ["application thread"], 1),
    ("clears_its_environment", ["application thread"], 1),
    ("traps_floating_point_errors", ["application thread"], 1),
    ("keeps_errno", ["main"], 1),
    ("cancels_threads", ["application thread"], 1),
    ("makes_c11_threads", ["application thread"], 1),
    ("main_thread_ends_first", ["application thread"], 1),
]


@in_every_setup
@pytest.mark.parametrize(("case", "callers", "calls"), CASES, ids=[case[0] for case in CASES])
def test_case(case, callers, calls, setup):
    assert_burnt(measure(case, setup=setup).inclusive(*callers, "burn"), calls, setup)


def test_no_tick_takes_the_place_of_a_blocked_sigurg():
    run(workload("refuse_perf"), SONDE, "run", "-o", "m", workload("harm"), "raises_blocked_sigurg_often")
    assert Profile("m").inclusive("main", "raises_blocked_sigurg_often") > 0


@in_every_setup
def test_a_library_at_the_address_of_an_unloaded_one(setup):
    profile = measure("address_reuse", setup=setup)
    assert_burnt(profile.inclusive("main", "work_a", "burn"), setup=setup)
    assert_burnt(profile.inclusive("main", "work_b", "burn"), setup=setup)
    if profile.printed != "reused\n":
        pytest.skip("the second library got another address")


@in_every_setup
def test_waits_are_blocked_time_and_no_cpu_time(setup):
    profile = measure("waits", setup=setup)
    waiting = re.compile("wait_in_every_way")
    waited = profile.inclusive("main", waiting, metric="REALTIME")
    assert waited == pytest.approx(float(profile.printed), rel=0.15)
    assert profile.inclusive(waiting, metric="CPUTIME") < 0.03
    # On AArch64, the C library's epoll_wait only jumps to epoll_pwait.
    for call in ["usleep", "poll", "select", "epoll_pwait", *([] if IS_AARCH64 else ["epoll_wait"])]:
        assert profile.inclusive(waiting, re.compile(call), metric="BLOCKED") > 0


@in_every_setup
def test_short_threads_share_profiles_and_keep_their_time(setup):
    profile = measure("makes_short_threads", setup=setup)
    assert profile.inclusive("application thread") >= 2000 * 200e-6 * 0.95
    assert len(profile.report("ranks", "--by=thread")["rows"]) <= 4
    assert process_files()[0].stat().st_size < 200_000


@in_every_setup
def test_a_thread_is_not_charged_with_the_unsampled_time_of_an_earlier_one(setup):
    profile = measure("follows_an_unsampled_thread", setup=setup)
    assert_burnt(profile.inclusive("application thread", "burn"), setup=setup)
    assert_burnt(profile.inclusive("application thread", "<not sampled>"), setup=setup)


def depth_of(profile, name):
    return max(sum(name in frame for frame in path) for path in profile.paths())


@pytest.mark.parametrize("setup", ["cpu", "wall"])
def test_direct_recursion_is_folded(setup):
    profile = measure("recurses_deeply", setup=setup)
    assert profile.inclusive("main", "recurses_deeply", "burn") > 0.05
    assert depth_of(profile, "::recurse") == 2


def test_recursion_is_kept_on_request():
    assert depth_of(measure("recurses_a_little", "-r"), "::recurse") == 11


@pytest.mark.parametrize("arguments", [["recurses_mutually"], ["recurses_deeply", "-r"]])
def test_a_deep_stack_keeps_its_innermost_frames_and_says_so(arguments):
    profile = measure(*arguments)
    assert_burnt(profile.inclusive("<outer frames omitted>", "burn"))
    assert profile.trust["truncated"] > 0
    assert "truncated" in profile.text()


@pytest.mark.parametrize("setup", ["cpu", "wall"])
def test_a_wrapper_script(setup):
    Path("wrapper").write_text('#!/bin/sh\ncd /\n"$@"\nexec env -i "$@"\n')
    Path("wrapper").chmod(0o755)
    sonde("run", "-o", "m", *SETUPS[setup], "./wrapper", workload("harm"), "plain")
    assert_burnt(Profile("m").inclusive("plain", "burn"), 2, setup)


@pytest.mark.parametrize("setup", ["cpu", "wall"])
def test_an_mpi_singleton(setup):
    sonde("run", "-o", "m", *SETUPS[setup], workload("aborts"))
    assert_burnt(Profile("m").inclusive("main", "work"), 2, setup)


def test_streams_status_and_pid_are_the_programs():
    script = "\"$0\" run -o m sh -c 'echo $$; echo no >&2; exit 42' & echo $! >pid; wait $!"
    result = run("sh", "-c", script, SONDE, status=42)
    assert (result.stdout, result.stderr) == (Path("pid").read_text(), "no\n")


def test_a_short_soak():
    printed = run(ROOT / "scripts" / "soak", "3", timeout=300).stdout
    assert re.search(r"^[1-9]\d* runs, 0 failed$", printed, re.M)
