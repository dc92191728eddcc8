"""With no option, a thread's wall time is measured in three parts, and no blocked thread is woken."""

import re

import pytest
from harness import WORKLOADS, sonde, venv_python, workload
from measuring import BURN, in_every_setup, measure, need_event
from privileges import as_on_idle_cores
from profiles import Profile

KINDS = {
    "await_pipe": "PIPE",
    "await_socket": "SOCKET",
    "await_socket_in_poll": "SOCKET",
    "await_socket_in_epoll": "SOCKET",
    "await_lock": "LOCK",
    "await_time": "SLEEP",
    "await_child": "CHILD",
}


def function(name):
    return re.compile(f"::{name}\\(")


@in_every_setup
def test_blocked_time_has_its_call_path_and_its_kind(setup):
    profile = measure("blocks_in_every_kind", setup=setup)
    waited = {name: float(seconds) for name, seconds in map(str.split, profile.printed.splitlines())}
    assert set(waited) == set(KINDS)
    for name, kind in KINDS.items():
        blocked = profile.inclusive("main", function(name), metric="BLOCKED")
        assert profile.inclusive("main", function(name), metric=f"BLOCKED:{kind}") > 0.9 * blocked
        # On a busy machine, a thread may spend much of one call waiting for a core.
        ready = profile.inclusive("main", function(name), metric="READY")
        assert blocked + ready == pytest.approx(waited[name], rel=0.35)
    blocked = sum(profile.inclusive("main", function(name), metric="BLOCKED") for name in KINDS)
    assert blocked == pytest.approx(sum(waited.values()), rel=0.35)


def test_waits_that_are_shorter_than_the_looks_get_their_share():
    profile = measure("naps_between_looks", "-e", "REALTIME@1000")
    brief, longer = map(float, profile.printed.split())
    assert profile.inclusive("main thread") == pytest.approx(brief + longer, rel=0.05)
    found = [profile.inclusive(function(name)) for name in ("nap_briefly", "nap_longer")]
    assert found[0] / sum(found) == pytest.approx(brief / (brief + longer), abs=0.12)


@in_every_setup
def test_threads_that_share_a_core_are_ready_and_not_blocked(setup):
    profile = measure("shares_a_core", "--env=HARM_SECONDS=0.2", setup=setup)
    wall = float(profile.printed)
    assert profile.inclusive("burn", metric="READY") == pytest.approx(wall - 6 * BURN, rel=0.15)
    assert profile.inclusive("burn", metric="BLOCKED") < 0.05 * wall


@pytest.mark.parametrize("case", ["yields_to_a_worker", "yields_after_short_turns"])
def test_a_wait_that_yields_keeps_its_time(case):
    profile = measure(case, "--env=HARM_SECONDS=0.3")
    waited = profile.inclusive("main", re.compile("sched_yield"), metric="REALTIME")
    assert waited == pytest.approx(float(profile.printed), rel=0.15)


def test_threads_that_keep_yielding_are_spared_the_task_clock():
    need_event("task-clock")
    options = ["-e", "CPUTIME@10000", "--env=HARM_SECONDS=0.2"]
    assert measure("counts_clocks_while_it_yields", *options, wrapper=as_on_idle_cores()).printed == "1 0\n"


@pytest.mark.parametrize("event", ["CPUTIME", "REALTIME@f10000"])
@pytest.mark.parametrize("case", ["keeps_a_pool_asleep", "waits_without_the_c_library"])
def test_no_wait_is_disturbed(case, event):
    assert measure(case, "-e", event).inclusive("burn", metric="CPUTIME") >= 0.8 * BURN


@pytest.mark.parametrize("event", ["CPUTIME", "REALTIME@500"])
def test_the_programs_own_signal_still_interrupts_its_call(event):
    # The process can be stopped just before its call, and then misses the alarm by itself.
    assert int(measure("times_out_by_alarm", "-e", event, "--no-children").printed) <= 2


def test_a_blocked_python_thread_has_its_python_frames():
    program = """
import threading, time
def nap(): time.sleep(0.4)
def worker(): nap()
thread = threading.Thread(target=worker)
thread.start()
nap()
thread.join()
"""
    sonde("run", "-o", "m", venv_python("pytest"), "-c", program)
    profile = Profile("m")
    for thread, callers in [(0, ["<module>"]), (1, ["worker"])]:
        assert profile.inclusive(*callers, "nap", metric="BLOCKED:SLEEP", thread=thread) > 0.25


def test_a_function_that_jumps_into_a_library_keeps_its_place_and_its_line():
    sonde("run", "-o", "m", "-e", "REALTIME", workload("tail_calls"))
    profile = Profile("m")
    lines = (WORKLOADS / "tail_calls.c").read_text().splitlines()
    calls = [row for row in profile.rows() if row["above"] and row["above"][-1]["name"] == "rest"]
    marks = {lines[row["call_line"] - 1].split()[-2]: row["name"] for row in calls if row["inclusive"] > 0.2}
    assert marks == {"polls": "poll", "sleeps": "usleep"}
    assert profile.inclusive("main", "usleep") - profile.inclusive("rest", "usleep") > 0.2
