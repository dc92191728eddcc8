"""What every end-to-end test needs: running programs under a time limit, and finding things."""

import os
import platform
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import guest
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SONDE_BUILD", ROOT / "build"))
SONDE = BUILD / "bin" / "sonde"
WORKLOADS = ROOT / "tests" / "workloads"
SHARED = Path(os.environ.get("SONDE_SHARED", ROOT.parent / "shared"))
IS_AARCH64 = guest.FOLDER is not None or platform.machine() == "aarch64"
COMMANDS = (
    *("profile", "run", "prof", "report", "view", "diff", "scaling"),
    *("export", "struct", "events", "doctor", "auto", "jobs"),
)


def run_here(words, env, timeout, **options):
    with subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
        encoding="utf-8",
        errors="surrogateescape",
        start_new_session=True,
        **options,
    ) as process:
        try:
            out, err = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            pytest.fail(f"{words} did not end within {timeout} s")
    return subprocess.CompletedProcess(words, process.returncode, out, err)


def run(*command, status=0, env=None, timeout=120, **options):
    """Runs a command and checks its exit status (None for any). At the time limit, kills all it started."""
    words = [str(word) for word in command]
    here = guest.for_this_machine(words) if guest.FOLDER else words
    if here:
        done = run_here(here, env, timeout, **options)
    else:
        done = guest.run(words, env or {}, timeout, os.path.abspath(options.get("cwd") or "."))
    assert status in (None, done.returncode), (
        f"{words} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    )
    return done


def sonde(*arguments, **options):
    return run(SONDE, *arguments, **options)


def error_of(*arguments, status=1, **options):
    """The one line with which Sonde refuses a command."""
    lines = sonde(*arguments, status=status, **options).stderr.splitlines()
    assert len(lines) == 1 and lines[0].startswith("sonde: error: "), lines
    return lines[0]


def need(*names):
    """The path of the first of these programs that is installed. Skips the test if none is."""
    for name in names:
        if path := (guest.which if guest.FOLDER else shutil.which)(name):
            return path
    pytest.skip(f"{names[0]} is not installed")


def workload(name):
    """A program that the build has made from tests/workloads. Skips the test if it could not."""
    if not (BUILD / "tests" / "workloads" / "bin" / name).exists():
        pytest.skip(f"{name} was not built, for want of a library")
    return BUILD / "tests" / "workloads" / "bin" / name


def shared(relative):
    """A path in the reference material. Skips the test where there is none."""
    if not (SHARED / relative).exists():
        pytest.skip(f"the reference material has no {relative}")
    return SHARED / relative


def venv_python(name):
    """The interpreter of a virtual environment made from scripts/requirements/NAME.txt."""
    python = BUILD / "venv" / name / "bin" / "python"
    if not python.exists():
        pytest.skip(f"there is no {name} environment; scripts/test makes it")
    return python


def hpcdb(*arguments, **options):
    """Runs the independent database checker."""
    return run(sys.executable, ROOT / "tests" / "tools" / "hpcdb.py", *arguments, **options)


def mpirun(ranks, flavour="openmpi"):
    """The start of a command line for Open MPI or MPICH."""
    return [need(f"mpirun.{flavour}", *(["mpirun"] if flavour == "openmpi" else [])), "-n", ranks]
