"""Findings about cores, page faults, locks, allocators, loaders and Python, on real and on made-up runs.

Only names are asserted of real runs. tests/bench/system_findings.py has the accuracy.
"""

import os
import re

import pytest
from harness import SONDE, run
from made_up import Place, Thread, make_database
from made_up_times import Process, timed_run
from planted_system import PLANTED, program
from profiles import Profile
from pytest import approx

SIZE = 6
MACHINES = ("Other jobs", "A CPU quota")
WORK = "main > :10 > solve > :21"
BARRIER = "main > :11 > MPI_Barrier"
# Where a view has the time that a finding gives.
FIGURES = {
    "allocation": ("system", "allocation", "seconds"),
    "compilation": ("system", "start_up", "seconds"),
    "python_loop": ("python", "interpreter", "in_loops"),
    "python_overhead": ("python", "interpreter", "in_loops"),
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one core")
    return tmp_path_factory.mktemp("planted")


def findings_of(profile, kind):
    """A busy machine or a container adds its own to any run."""
    found = profile.summary["findings"]
    return [row for row in found if row["kind"] == kind and not row["headline"].startswith(MACHINES)]


@pytest.mark.parametrize("planted", [planted for planted in PLANTED if not planted.needs_quiet], ids=str)
def test_a_planted_fault_is_named_and_its_fix_is_not(planted, programs):
    run(*planted.command(programs, SIZE, profiler=[SONDE, "run", "-o", "slow"]))
    finding = findings_of(Profile("slow"), planted.kind)[0]
    assert planted.function in finding["function"] and planted.remedy in finding["remedy"]
    assert "cases." in finding["file"] and finding["line"] > 0
    assert finding["seconds" if planted.has_saving else "spent_seconds"] > 0
    if planted.kind in FIGURES:
        view, table, key = FIGURES[planted.kind]
        figure = re.search(r"takes? ([\d.]+) (m?)s", finding["detail"])
        shown = [row[key] or row["seconds"] for row in Profile("slow").report(view)[table]]
        assert approx(float(figure[1]) / (1000 if figure[2] else 1), rel=0.01) in shown
    if planted.kind == "page_faults":
        assert not findings_of(Profile("slow"), "hot_loop")
    if planted.lingers_when_busy:
        return
    run(*planted.command(programs, SIZE, fixed=True, profiler=[SONDE, "run", "-o", "fixed"]))
    assert findings_of(Profile("fixed"), planted.kind) == []


def test_first_touches_are_counted_and_are_no_finding(programs):
    run(SONDE, "run", "-o", "m", *program("c", programs), "growth", "slow", SIZE)
    profile = Profile("m")
    assert "fill" in {row["function"] for row in profile.report("system")["page_faults"]}
    assert not findings_of(profile, "page_faults")


def test_locks_that_nobody_waits_for_are_no_finding(programs):
    run(SONDE, "run", "-o", "m", *program("c++", programs), "uncontended", "slow", 2)
    profile = Profile("m")
    assert profile.inclusive("uncontended") > 0 and profile.report("system")["locks"] == []


def test_a_threads_binding_is_recorded(programs):
    core = max(os.sched_getaffinity(0))
    size = 10 * SIZE  # the main thread counts too if its loading takes 2% of a worker's time
    run(SONDE, "run", "-o", "m", "taskset", "-c", core, *program("c++", programs), "pool", "slow", size)
    busiest = max(Profile("m").report("system")["cores"], key=lambda row: row["cpu"])
    assert (busiest["bound"], busiest["threads"]) == (str(core), 2) and busiest["usable"] != ""


def run_on(bound, *processes, usable="0-7", quota=0):
    """`bound` has the cores of each thread."""
    rows = [
        {"profile": index + 1, "cpu_ns": 1, "quota": quota, "bound": cores, "usable": usable}
        for index, cores in enumerate(bound)
    ]
    return Profile(timed_run(*processes, tables=lambda _: {"thread_cores": rows}))


def savings(profile):
    found = profile.summary["findings"]
    return [(row["kind"], approx(row["seconds"])) for row in found if not row["kind"].startswith("hot")]


def test_threads_on_their_ranks_one_core_are_badly_bound():
    ranks = [Process([{WORK: {"cpu": 2, "ready": 6}, BARRIER: {"cpu": 0.01}}] * 4, rank) for rank in range(2)]
    profile = run_on(["0"] * 4 + ["1"] * 4, *ranks)
    assert savings(profile) == [("shared_core", approx(6, rel=0.01))]
    assert "--map-by slot:PE=4" in profile.summary["findings"][0]["remedy"]


def test_unbinding_saves_only_what_the_free_cores_give():
    profile = run_on(["0"] * 4, Process([{WORK: {"cpu": 2, "ready": 6}}] * 4), usable="0-1")
    assert savings(profile) == [("shared_core", 4)]


def test_too_many_ranks_lose_their_spinning_and_are_not_told_of_mpi():
    thread = {WORK: {"cpu": 2, "ready": 2}, BARRIER: {"cpu": 3, "ready": 3}}
    profile = run_on(["0-1"] * 4, *(Process([thread], rank) for rank in range(4)), usable="0-1")
    assert savings(profile) == [("shared_core", 6)]
    assert "at most 2 ranks" in profile.summary["findings"][0]["remedy"]


def test_threads_that_keep_full_cores_busy_are_promised_nothing():
    profile = run_on(["0-1"] * 4, Process([{WORK: {"cpu": 2, "ready": 2}}] * 4), usable="0-1")
    assert savings(profile) == [("shared_core", 0)]


def test_threads_that_take_turns_do_not_fill_their_cores():
    thread = {WORK: {"cpu": 2, "ready": 0.5, "lock": 4}}
    profile = run_on(["0-1"] * 3, Process([thread] * 3), usable="0-1")
    assert findings_of(profile, "shared_core") == []


def test_a_quota_is_told_from_other_jobs():
    profile = run_on(["0-7"] * 4, Process([{WORK: {"cpu": 3, "ready": 5}}] * 4), quota=1500)
    assert savings(profile) == [("shared_core", 5)]
    assert "quota holds the job to 1.5 of its 8 cores" in profile.summary["findings"][0]["headline"]


def test_a_quota_need_only_be_raised_to_what_the_threads_use():
    threads = [{WORK: {"cpu": 4, "ready": 4}}, {WORK: {"cpu": 0.5, "ready": 0.5}}]
    profile = run_on(["0-7"] * 2, Process(threads), quota=500)
    assert "--cpus=1," in profile.summary["findings"][0]["remedy"]


def test_ranks_beside_other_jobs_are_not_told_of_mpi():
    thread = {WORK: {"cpu": 3, "ready": 6}, BARRIER: {"cpu": 3, "ready": 6}}
    profile = run_on("01", Process([thread]), Process([thread], 1))
    assert savings(profile) == [("shared_core", 15)]
    assert "--exclusive" in profile.summary["findings"][0]["remedy"]


def test_other_jobs_do_not_hide_the_programs_own_findings():
    light = {WORK: {"cpu": 2, "ready": 8}, BARRIER: {"cpu": 2, "ready": 8}}
    profile = run_on("01", Process([light]), Process([{WORK: {"cpu": 4, "ready": 16}}], 1))
    assert savings(profile) == [("shared_core", 16), ("imbalance", 1)]


def test_children_in_a_row_do_not_crowd_each_other():
    children = [Process([{WORK: {"cpu": 1, "ready": 1}}], 0, 2 * i, {"is_child": 1}) for i in range(4)]
    profile = run_on("00000", Process([{"main > :12 > wait4": {"child": 8}}]), *children)
    assert not findings_of(profile, "shared_core")


@pytest.mark.parametrize(
    ("cores", "expected"), [("0-3", [("serial", 3)]), ("0-1", [("serial", 2)]), ("0", [])]
)
def test_sharing_out_serial_code_is_bounded_by_the_cores(cores, expected):
    worker = {WORK: {"cpu": 1}}
    main = {"main > :9 > setup > :41": {"cpu": 4}, WORK: {"cpu": 1}, "main > :13 > pthread_join": {"lock": 1}}
    assert savings(run_on([cores] * 4, Process([main, worker, worker, worker]), usable=cores)) == expected


def test_a_serial_phase_saves_no_more_than_the_function_that_it_names():
    main = {f"main > :9 > step{i} > :41": {"cpu": 1 + (i == 0)} for i in range(6)} | {WORK: {"cpu": 1}}
    profile = run_on(["0-1"] * 2, Process([main, {WORK: {"cpu": 1}}]))
    assert savings(profile) == [("serial", 1)] and profile.findings[0]["function"] == "step0"
    assert "idle for 7.00 s" in profile.findings[0]["detail"]
    assert profile.report("system")["serial_seconds"] == approx(7)


def test_a_hot_function_is_listed_with_the_libraries_that_it_calls():
    profile = run_on("0", Process([{WORK: {"cpu": 1}, f"{WORK} > read": {"cpu": 2}}]))
    assert [(row["function"], row["spent_seconds"]) for row in profile.findings] == [("solve", 3)]
    assert profile.report("summary", "--all")["hot_code"][0]["value"] == 3


def test_generated_code_is_not_charged_to_its_caller():
    thread = {"main > :9 > dispatch > :41 > <unmapped code>": {"cpu": 4}}
    assert [row["function"] for row in run_on("0", Process([thread])).findings] == ["<unmapped code>"]


@pytest.mark.parametrize("was_read", [True, False])
def test_an_extension_with_no_sampled_loop_is_overhead_if_its_code_was_read(was_read):
    script, numpy = "/home/ada/sum.py", "/env/site-packages/numpy/_umath.cpython-311-x86_64-linux-gnu.so"
    database = make_database(
        "db",
        [Thread({"add > :3 > double_power": 4.0, "add > :3": 0.2})],
        places={"add": Place("", script), "double_power": Place(numpy, "", 0)},
        sources={script: "def add(x):\n    for i in range(len(x)):\n        total += x[i] ** 2\n"},
        tables={"code_functions": [{"module": numpy if was_read else "/lib/libm.so.6"}]},
    )
    assert [row["seconds"] for row in findings_of(Profile(database), "python_loop")] == was_read * [
        approx(3.78)
    ]
