"""Waits between an exec and Sonde's start are counted, and only once."""

import sys
import time

import pytest
from harness import sonde, workload
from profiles import Profile

LOADER = "<loader and constructors>"
WAIT = 0.3  # in the constructor of libharm_waiting.so
STARTS = {
    "exec": "os.execve(program, words, environment)",
    "fork and exec": "os.wait() if os.fork() else os.execve(program, words, environment)",
    "spawn": "os.waitpid(os.posix_spawn(program, words, environment), 0)",
}


def measure_script(script):
    """Also returns how long it took."""
    before = time.monotonic()
    sonde("run", "-o", "m", sys.executable, "-S", "-c", script, workload("harm"), "plain")
    return Profile("m"), time.monotonic() - before


def test_a_wait_for_the_first_program_is_elapsed_time():
    sonde("run", "-o", "m", workload("waits_at_start"))
    profile = Profile("m")
    assert profile.inclusive(LOADER, metric="REALTIME") >= 0.99 * WAIT
    assert profile.inclusive(LOADER, metric="BLOCKED") > 0
    assert profile.run["wall_seconds"] >= 0.99 * WAIT


@pytest.mark.parametrize("start", STARTS)
def test_a_wait_for_a_later_program_is_counted(start):
    profile, _ = measure_script(
        "import os, sys\n"
        "program, words, environment = sys.argv[1], sys.argv[1:], dict(os.environ)\n"
        f"environment['LD_PRELOAD'] += ':{workload('libharm_waiting.so')}'\n{STARTS[start]}"
    )
    assert profile.inclusive(LOADER, metric="REALTIME", process="0-") >= 0.99 * WAIT


@pytest.mark.parametrize(
    "start",
    [
        "os.execv(sys.argv[1], sys.argv[1:])",
        # The C library's own definition goes round Sonde's, as a bare system call does.
        "libc.execv(words[0], words)",
        "os.system(f'exec {sys.argv[1]} plain')",
    ],
    ids=["exec", "unseen exec", "system"],
)
def test_what_came_before_the_exec_is_not_the_loaders(start):
    profile, seconds = measure_script(
        "import ctypes, os, sys, time\n"
        "libc, words = ctypes.CDLL('libc.so.6'), (ctypes.c_char_p * 3)(*map(os.fsencode, sys.argv[1:]))\n"
        f"time.sleep(0.6)\n{start}"
    )
    assert profile.inclusive(LOADER, metric="REALTIME", process="0-") <= seconds - 0.6
