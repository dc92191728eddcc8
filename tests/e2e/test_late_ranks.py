"""Why ranks wait, from a default run. The ranks sleep in place of computing, so load changes little."""

import json
from pathlib import Path

import pytest
from harness import SONDE, error_of, hpcdb, run, sonde, workload
from late_programs import BALANCED, PLANTED, causes_in, late
from profiles import Profile

PARTS = ["MPI Late Sender", "MPI Late Receiver", "MPI Wait at Collective", "MPI Transfer", "MPI Unmatched"]


def measure(directory, case, ranks, *options, **more):
    run(*late(case, ranks, [SONDE, "run", "-o", directory / "m", *options], **more))
    sonde("prof", directory / "m", "-o", directory / "db")
    return Profile(directory / "db")


@pytest.mark.parametrize("case", PLANTED)
def test_the_function_that_makes_others_wait_is_named(case, tmp_path):
    steps = 8 if case == "moving_line" else 4
    profile = measure(tmp_path, case, 2, steps=steps, milliseconds=200 / steps)
    assert causes_in(profile)[0]["function"] == PLANTED[case][0]
    assert "mpi_wait" not in [finding["kind"] for finding in profile.findings]


@pytest.mark.parametrize("case", BALANCED)
def test_a_balanced_program_gets_no_finding_beyond_what_the_machine_did_to_it(case, tmp_path):
    """Unless it is held up, it takes so little more than its naps that there is no room for a finding."""
    profile = measure(tmp_path, case, 2, steps=2, milliseconds=60)
    held_up = profile.summary["efficiency"]["elapsed_seconds"] - 2 * 4 * 0.060
    assert sum(cause["seconds"] for cause in causes_in(profile)) <= 2 * held_up


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """Rank 0 is late, and rank 2 hears of it only through rank 1."""
    return measure(
        tmp_path_factory.mktemp("line"), "line", 3, "-t", "-e", "REALTIME", steps=4, milliseconds=60
    )


def test_the_parts_add_up_to_the_time_in_mpi(line):
    parts = sum(line.total(metric=name) for name in PARTS)
    assert parts == pytest.approx(line.total(metric="MPI (sec)"))
    assert line.inclusive("refine", metric="Delay") > 2 * line.inclusive("smooth", metric="Delay")
    hpcdb("check", line.path)


def test_the_efficiencies_are_factors_of_each_other(line):
    efficiency = line.report("summary")["efficiency"]
    factors = efficiency["load_balance"] * efficiency["serialisation"] * efficiency["transfer"]
    assert efficiency["parallel"] == pytest.approx(factors)
    assert efficiency["load_balance"] < 0.9 and "load balance ×" in line.text()


def test_the_view_tells_who_waits_for_whom_and_where(line):
    waits = line.report("waits")

    assert {(pair["rank"], pair["awaited_rank"]) for pair in waits["pairs"]} >= {(1, 0), (2, 1)}
    assert waits["sites"][0]["call"] == "MPI_Waitall"
    assert (waits["ranks"][0]["rank"], waits["delays"][0]["function"]) == (0, "refine")
    assert "Who waits for whom" in line.text("--view", "waits")


def test_the_timeline_marks_the_critical_path(line):
    legs = line.report("timeline")["critical_path"]
    on_rank = [sum(leg["end"] - leg["start"] for leg in legs if leg["rank"] == rank) for rank in range(3)]
    assert on_rank[0] == max(on_rank) > 0
    assert "critical " in line.text("--view", "timeline")


def test_perfetto_gets_an_arrow_for_each_message(line):
    sonde("export", line.path, "-o", "run.trace.json")
    events = json.loads(Path("run.trace.json").read_text())["traceEvents"]
    starts, ends = ({event["id"]: event for event in events if event["ph"] == phase} for phase in "sf")
    assert len(starts) == 16 and starts.keys() == ends.keys()
    for number, start in starts.items():
        assert abs(start["pid"] - ends[number]["pid"]) == 1 and start["ts"] <= ends[number]["ts"]


def test_an_absent_rank_is_stated(line):
    Path("m").mkdir()
    for name in "rank-000000", "rank-000001":
        Path("m", name).symlink_to(line.path.parent / "m" / name)
    profile = Profile("m")
    assert "1 rank left no record of MPI calls" in profile.text()
    assert profile.report("summary")["efficiency"]["serialisation"] is None
    assert not profile.report("waits")["replay"]["has_critical_path"]


def test_the_view_needs_ranks():
    sonde("run", "-o", "m", workload("late"), status=2)
    assert "two or more ranks" in error_of("report", "m", "--view", "waits")
