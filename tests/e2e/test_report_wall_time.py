"""Where reports say that wall time went, on made-up runs with exact answers."""

import json

import pytest
from harness import sonde
from made_up import Thread, make_database
from made_up_times import Process, timed_run
from profiles import Profile
from pytest import approx

WORK = "main > :10 > solve > loop 20 > :21"
CHECKPOINT = "main > :11 > checkpoint > :31 > fsync"
NAP = "main > :12 > nanosleep"
BARRIER = "main > :13 > MPI_Barrier"
LISTEN = "listen > :40 > accept"
CLOCKS = ["CPUTIME", "REALTIME"]


def by_key(rows, key, value):
    return {row[key]: row[value] for row in rows if row[value]}


def findings_of(profile, kind):
    return [finding for finding in profile.findings if finding["kind"] == kind]


def checkpointing_job(ranks=4, **options):
    """Rank 1 writes for 2 s while the others spin in MPI, and each has a thread that MPI keeps asleep."""
    helper = {"progress > :50 > poll": {"socket": 10}}
    own = {1: {CHECKPOINT: {"file": 2}}}
    return timed_run(
        *(
            Process([{WORK: {"cpu": 8}} | own.get(rank, {BARRIER: {"cpu": 2}}), helper], rank)
            for rank in range(ranks)
        ),
        **options,
    )


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_checkpoint_is_named_by_the_users_line(clock):
    profile = Profile(checkpointing_job(clock=clock))
    summary = profile.summary
    assert (summary["metric"], summary["total"]) == (f"{clock} (sec)", 38 if clock == "CPUTIME" else 40)
    assert by_key(summary["wall_time"], "part", "seconds") == {"cpu": 38, "file": 2}
    [wait] = summary["waits"]
    assert (wait["call"], wait["function"], wait["line"], wait["max_on"]) == (
        "fsync",
        "checkpoint",
        31,
        "rank 1",
    )
    assert wait["path"] == "main (solver.c:11) > checkpoint (solver.c:31)"
    [finding] = findings_of(profile, "blocked")
    assert (finding["seconds"], finding["ranks"], finding["line"]) == (2, [1], 31)
    text = profile.text()
    assert "95.0% on a CPU (80.0% computing, 15.0% in MPI) · 0.0% ready, with no core · 5.0% blocked" in text
    assert "Also:" not in text


def test_one_rank_of_many_is_on_the_first_screen():
    lines = sonde("report", checkpointing_job(256), "--width", 120).stdout.splitlines()[:22]
    [row] = [index for index, line in enumerate(lines) if "blocked on files · 2.00 s on rank 1" in line]
    assert "fsync in checkpoint (solver.c:31)" in lines[row + 1]


def test_a_rank_with_no_core_is_not_blamed_for_its_work():
    starved = Process([{WORK: {"cpu": 5, "ready": 5}}], 1)
    profile = Profile(
        timed_run(Process([{WORK: {"cpu": 5}, BARRIER: {"cpu": 5}}]), starved, clock="REALTIME")
    )
    assert "25.0% ready, with no core · 5.00 s on rank 1 5.00 s 25.0% solve (solver.c:21)" in profile.text()
    assert not findings_of(profile, "imbalance")
    assert [row["ready"] for row in profile.report("ranks")["rows"]] == [0, 5]


def test_the_clocks_and_not_the_names_say_what_is_blocked():
    polling = "main > :14 > poll"
    thread = {"main > :15 > read": {"pipe": 3}, "main > :16 > raw_syscall": {"other": 2}, polling: {"cpu": 1}}
    profile = Profile(timed_run(Process([thread]), clock="REALTIME"))
    assert by_key(profile.summary["activities"], "name", "value") == {"all": 6, "computing": 1, "blocked": 5}
    assert [finding["function"] for finding in findings_of(profile, "hot_function")] == ["main"]


def test_a_program_that_only_sleeps():
    profile = Profile(timed_run(Process([{NAP: {"sleep": 3}, "<loader and constructors>": {"cpu": 0.001}}])))
    assert profile.warnings == []
    assert profile.findings[0]["headline"] == "Sleeping: nanosleep in main (solver.c:12)"
    assert "Hottest" not in profile.text()


def test_a_wait_beside_the_work_is_no_finding():
    writer = {"writer > :60 > fsync": {"file": 8, "cpu": 1}}
    profile = Profile(timed_run(Process([{WORK: {"cpu": 10}}, writer])))
    assert profile.total(metric="BLOCKED:FILE") == 8 and not findings_of(profile, "blocked")


def test_sleeping_threads_are_set_aside_and_can_be_seen():
    pool = [{LISTEN: {"socket": 9.9, "cpu": 0.05, "ready": 0.05}}] * 20
    profile = Profile(timed_run(Process([{WORK: {"cpu": 10}}, *pool])))
    assert profile.total() == approx(11) and profile.total(metric="REALTIME") == approx(11)
    assert profile.paths(metric="BLOCKED") == {}
    assert profile.summary["set_aside"] == {"threads": 20, "processes": 0, "seconds": approx(199)}
    assert "20 sleeping threads (see --threads 0-)" in profile.text("--view", "flat", "-m", "REALTIME")
    assert profile.total(metric="BLOCKED", thread="0-") == approx(198)
    assert profile.summary["activities"][0]["mean"] == 10
    assert sum(row["value"] for row in profile.report("ranks", metric="REALTIME")["rows"]) == approx(11)
    assert {finding["kind"] for finding in profile.findings} == {"hot_loop"}


def test_a_main_thread_that_only_joins_lowers_no_mean():
    main = {"main > :17 > pthread_join": {"lock": 4}}
    profile = Profile(timed_run(Process([main, *[{"work > :70": {"cpu": 4}}] * 2])))
    assert profile.summary["functions"][0]["min"] == 4 and profile.total(metric="BLOCKED:LOCK") == 4


@pytest.mark.parametrize("kind", ["child", "socket"])
@pytest.mark.parametrize("command", [{WORK: {"cpu": 5}}, {NAP: {"sleep": 5}}])
def test_a_script_or_launcher_is_set_aside(kind, command):
    wrapper = Process([{"run > :1 > wait4": {kind: 5.1, "cpu": 0.01}}])
    profile = Profile(timed_run(wrapper, Process([command], start=0.05, facts={"is_child": 1})))
    assert profile.total(metric="REALTIME") == approx(5.01)
    assert [process["set_aside"] for process in profile.processes] == [True, False]
    assert profile.total(metric="BLOCKED", process=0) == approx(5.1)


def test_a_wait_that_nothing_else_accounts_for_is_kept():
    script = Process([{"run > :1 > wait4": {"child": 5}}])
    profile = Profile(timed_run(script, Process([{WORK: {"cpu": 1}}], facts={"is_child": 1})))
    assert profile.total(metric="BLOCKED:CHILD") == 5


def test_a_rank_that_only_sleeps_is_kept():
    profile = Profile(timed_run(Process([{WORK: {"cpu": 5}}]), Process([{NAP: {"sleep": 5}}], 1)))
    assert profile.total(metric="BLOCKED") == 5


def test_the_timeline_does_without_sleeping_threads():
    process = Process([{WORK: {"cpu": 1}, NAP: {"sleep": 1}}, {LISTEN: {"socket": 2}}])
    traces = [[(0, WORK), (1, NAP), (2, None)], [(0, LISTEN), (2, None)]]
    profile = Profile(timed_run(process, clock="REALTIME", traces=traces))
    text = profile.text("--view", "timeline")
    assert "nanosleep 50.0%" in text and "accept" not in text and "1 sleeping thread" in text
    assert "accept" in profile.text("--view", "timeline", "--threads", "0-")


def test_placeholders_are_not_called_sampled():
    script = {"<unmeasured child processes>": {"cpu": 2}, "<loader and constructors>": {"cpu": 1}}
    facts = {"user_seconds": 2.25, "helper_cpu_seconds": 0.25}
    profile = Profile(timed_run(Process([script | {WORK: {"cpu": 1}}], facts=facts)))
    trust = profile.trust
    assert (trust["sampled_seconds"], trust["kernel_seconds"], trust["overhead_seconds"]) == (1, 4, 0.25)
    assert profile.warnings == [
        "The samples cover only 25.0% of the CPU time that the kernel counted. Not sampled: "
        "2.00 s in child processes that left no measurement, 1.00 s in the loader and constructors."
    ]
    assert [finding["function"] for finding in profile.findings] == ["solve"]


@pytest.mark.parametrize(
    ("seconds", "reason"), [(0.001, "less than one period"), (2, "2.00 s in the loader and constructors")]
)
def test_the_reason_for_no_samples_is_true(seconds, reason):
    profile = Profile(timed_run(Process([{"<loader and constructors>": {"cpu": seconds}}])))
    assert profile.warnings[0].startswith("There are no samples") and reason in profile.warnings[0]


def test_the_gap_after_a_kill_is_the_true_one():
    facts = {"ending": "none", "update_interval_seconds": 18.0}
    profile = Profile(timed_run(Process([{WORK: {"cpu": 3600}}], facts=facts)))
    assert profile.warnings == ["Rank 0 ended early, so up to 18.0 s at the end may be missing."]


def test_an_exit_that_cannot_be_seen_is_no_kill():
    profile = Profile(timed_run(Process([{WORK: {"cpu": 5}}], facts={"ending": "none", "exits_unseen": 1})))
    assert profile.warnings == [] and profile.trust["ranks_ended_early"] == []
    assert "up to 1.00 s at the end may be missing" in profile.text()


@pytest.mark.parametrize("old_clock", CLOCKS)
@pytest.mark.parametrize("new_clock", CLOCKS)
def test_a_run_with_one_clock_is_compared_on_that_clock(old_clock, new_clock):
    old = make_database("old", [Thread({WORK: 4.0})], metrics=[f"{old_clock} (sec)"])
    new = timed_run(Process([{WORK: {"cpu": 4}, CHECKPOINT: {"file": 2}}]), clock=new_clock)
    for order in [(old, new), (new, old)]:
        report = json.loads(sonde("diff", *order, "-f", "json").stdout)
        assert [run["metric"] for run in report["runs"]] == [f"{old_clock} (sec)"] * 2
        changed = {"all": 2, "blocked": 2} if old_clock == "REALTIME" else {}
        changes = by_key(report["activities"], "name", "change")
        assert {name: abs(change) for name, change in changes.items()} == changed


@pytest.mark.parametrize("event", ["cycles:pp", "perf::cpu-cycles:u", "cpu_core/cycles/p", "cycles:k"])
def test_cycles_are_a_clock_whatever_their_modifiers(event):
    threads = [Thread({WORK: 1e10}, counts={"samples": 1000, "whole": 1000})]
    database = make_database("db", threads, metrics=[event], processes={0: {"user_seconds": 4.0}})
    expected = [] if event.endswith(":k") else [approx(4)]
    assert [finding["spent_seconds"] for finding in Profile(database).findings] == expected


def test_communication_takes_in_blocked_time_and_names_the_costliest_call():
    step = "main > loop 5 > "
    thread = {WORK: {"cpu": 4}, step + "MPI_Irecv": {"cpu": 1}, step + "MPI_Send": {"socket": 5}}
    [finding] = findings_of(Profile(timed_run(Process([thread]), Process([thread], 1))), "communication")
    assert (finding["seconds"], finding["spent_seconds"]) == (0, 6) and "MPI_Send" in finding["headline"]


def test_a_wait_for_the_disk_in_mpi_io_is_no_communication():
    thread = {WORK: {"cpu": 4}, "main > :14 > MPI_File_close": {"file": 3}}
    profile = Profile(timed_run(Process([thread]), Process([thread], 1)))
    [finding] = findings_of(profile, "blocked")
    assert finding["seconds"] == 3 and "MPI_File_close" in finding["headline"]
    assert findings_of(profile, "communication") == []
