"""`sonde prof` as a command: its output, its refusals, and the cache behind `sonde report MEASUREMENTS`."""

import contextlib
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from databases import cached, entries_here, files_in, make_job
from harness import SONDE, error_of, hpcdb, run, sonde, stand_in, started
from privileges import with_small_disk
from profiles import Profile


@pytest.fixture
def job():
    return make_job("m", 3)


@pytest.mark.parametrize("options", [[], ["-M", "stats"], ["--memory", "1K", "--no-traces"]])
def test_the_independent_checker_accepts_all_that_the_format_can_hold(job, options):
    sonde("prof", job, "-o", "db", *options)
    hpcdb("check", "db")
    assert Path("db/trace.db").exists() == ("--no-traces" not in options)


def test_many_threads_do_not_cut_the_values_of_many_profiles_into_more_batches():
    job = make_job("m", 1024, "--small")

    def batches(threads):
        steps = sonde("prof", "-v", f"-j{threads}", "--memory", "256K", job, "-O", "db").stderr
        return int(re.search(r"in (\d+) batches", steps)[1])

    assert batches(32) == batches(1) > 1


def test_the_default_name_follows_the_input(job):
    assert sonde("prof", "m/").stderr.splitlines()[-1].startswith("sonde: wrote m-database: ")
    job.rename("sonde-app-measurements-77")
    assert sonde("prof", "-q", "sonde-app-measurements-77").stderr == ""
    assert entries_here() == ["m-database", "sonde-app-database-77", "sonde-app-measurements-77"]


def test_a_database_is_replaced_only_by_force_and_the_users_files_stay(job):
    sonde("prof", job, "-o", "db", "--metric-db", "yes")
    Path("db/notes.txt").write_text("mine")
    before = files_in("db")
    assert "--force" in error_of("prof", job, "-o", "db")
    sonde("prof", job, "-o", "db", "--unique")
    assert files_in("db") == before and len(list(Path().glob("db-????????/meta.db"))) == 1
    sonde("prof", job, "-o", "db", "--force")
    assert Path("db/notes.txt").read_text() == "mine" and not Path("db/experiment.xml").exists()


def test_nothing_but_a_database_is_ever_replaced(job):
    before = files_in(job)
    assert "is not a database" in error_of("prof", job, "-O", job)
    assert files_in(job) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name the measurements"),
        (["nowhere"], "cannot read nowhere"),
        (["empty"], "empty is empty"),
        (["db"], "db is a database, not measurements"),
        (["."], "holds no measurements"),
        (["db/meta.db"], "is a file that Sonde cannot read"),
        (["m", "--forse"], "did you mean '--force'"),
        (["m", "-o"], "-o needs a value"),
        (["m", "-j", "0"], "-j needs a number"),
        (["m", "--memory", "12"], "with a unit"),
        (["m", "-M", "median"], "not 'median'"),
        (["m", "-R", "/a"], "OLD=NEW"),
        (["m", "-S", "nowhere"], "cannot read nowhere"),
        (["m", "--only-exe", "other"], "one that was measured is app"),
        (["m", "-o", "db/meta.db/below"], "cannot create"),
    ],
)
def test_a_mistake_gets_one_line(job, arguments, cause):
    Path("empty").mkdir()
    sonde("prof", job, "-o", "db")
    assert cause in error_of("prof", *arguments)
    assert entries_here() == ["db", "empty", "m"]


def test_a_newer_measurement_format_is_refused_by_number(job):
    for file in job.glob("*/*.sonde"):
        content = file.read_bytes()
        file.write_bytes(content[:8] + b"\x09" + content[9:])
    assert "measurement format 9" in error_of("prof", job)


def test_an_unreadable_profile_is_named_and_the_rest_is_kept(job):
    (file,) = job.glob("rank-000001/*")
    file.unlink()
    file.symlink_to("nowhere")
    assert f"warning: cannot read {file}" in sonde("prof", job, "-o", "db").stderr
    assert [process["rank"] for process in Profile("db").processes] == [0, 2]


def test_hpcprofs_other_options_are_accepted(job):
    options = ["-j2", "-f", "metadb", "--dwarf-max-size", "1G", "--no-thread-local", "-vv", "-n", "Title"]
    hpcprof = stand_in("hpcprof")
    notes = run(hpcprof, *options, "--no-source", "--metric-db", "no", job, job, "-o", "db").stderr
    assert "--dwarf-max-size has no effect" in notes and "--no-thread-local has no effect" in notes
    assert b"Title\0" in Path("db/meta.db").read_bytes() and len(Profile("db").processes) == 3
    assert "would write" in sonde("prof", "-Q", job, "-o", "other").stderr
    assert entries_here() == ["db", "m"]


def test_a_write_that_fails_leaves_the_old_database(job):
    sonde("prof", job, "-o", "db")
    before = files_in("db")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before["cct.db"]) - 100,) * 2)

    assert "cannot write" in error_of("prof", "-q", job, "-O", "db", preexec_fn=limit)
    assert files_in("db") == before and entries_here() == ["db", "m"]


def test_a_full_disk_leaves_nothing():
    make_job("m", 20, 200)
    script = '! "$0" prof -q m -o disk/db && ls -A disk'
    result = run(*with_small_disk("disk", "size=300k"), "sh", "-c", script, SONDE)
    assert "No space left on device" in result.stderr and result.stdout == ""


@contextlib.contextmanager
def stalled_build(job):
    """A build that has begun and cannot end, since nobody reads the pipe that it has filled with warnings."""
    for number in range(2000):
        (job / "rank-000000" / f"{number:0100}.sonde").touch()
    with started(SONDE, "prof", "-v", job, "-o", "db", stderr=subprocess.PIPE) as process:
        assert process.stderr.read(1) and len(entries_here()) == 2
        yield process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_nothing(job, number):
    default = signal.signal(number, signal.SIG_DFL)  # A test that runs in the background ignores SIGINT.
    with stalled_build(job) as process:
        signal.signal(number, default)
        process.send_signal(number)
        assert process.wait() == -number
    assert entries_here() == ["m"]


def test_the_next_build_removes_what_a_killed_one_left(job):
    with stalled_build(job):
        pass
    assert not Path("db").exists()
    assert "1982 more warnings" in sonde("prof", job, "-o", "db").stderr
    assert entries_here() == ["db", "m"]


def test_long_work_shows_progress_on_a_terminal():
    """Stopping the builder again and again makes its work long, however fast the machine is."""
    make_job("m", 200, 300)
    terminal, device = pty.openpty()
    os.set_blocking(terminal, False)
    shown = b""
    with started(SONDE, "prof", "m", "-j1", stderr=device) as process:
        while b"%" not in shown and process.poll() is None:
            time.sleep(0.002)
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.15)
            process.send_signal(signal.SIGCONT)
            with contextlib.suppress(BlockingIOError):
                shown += os.read(terminal, 4096)
        assert process.wait() == 0
    os.close(terminal)
    os.close(device)
    assert b"\r" in shown and b"%\x1b[K" in shown


def test_the_cache_is_used_until_the_input_changes(job):
    first = cached(job)
    built = (first / "meta.db").stat().st_ino
    assert cached(job) == first and (first / "meta.db").stat().st_ino == built
    shutil.rmtree(job / "rank-000002")
    assert cached(job) != first and len(Profile(job).processes) == 2


def test_a_damaged_cache_is_rebuilt(job):
    whole = files_in(cached(job))
    (cached(job) / "cct.db").write_bytes(b"")
    assert files_in(cached(job)) == whole


def test_many_viewers_may_ask_at_once(job):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(cached, [job] * 6))) == 1
