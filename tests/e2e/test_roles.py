"""Ranks are compared only with their like, and a slow processor is told from more work."""

import pytest
from made_up import Thread, make_database
from made_up_topics import table
from profiles import Profile
from pytest import approx


def job(*costs, **more):
    """Each rank waits in MPI for the longest."""
    longest = max(sum(one.values()) for one in costs)
    threads = [
        Thread({"main > MPI_Barrier": longest - sum(one.values()), **one}, rank)
        for rank, one in enumerate(costs)
    ]
    found = Profile(make_database("db", threads, **more)).findings
    return [one for one in found if one["kind"] in ("imbalance", "serial", "slow_host")]


def facts(findings):
    return [(one["kind"], one["function"], one["ranks"], round(one["seconds"], 3)) for one in findings]


def particles(seconds):
    return {"main > read": 0.2, "main > md > force > kernel": seconds}


def mesh(seconds):
    return {"main > read": 0.2, "main > pme_only > fft > kernel": seconds}


def test_a_rank_with_a_role_of_its_own_is_not_serial_code():
    assert job(particles(6.0), particles(6.0), particles(6.0), mesh(5.8)) == []


def test_ranks_are_moved_to_the_role_that_lacks_them():
    (finding,) = job(*[particles(2.0)] * 3, mesh(8.0))
    assert facts([finding]) == [("imbalance", "pme_only", [3], 4.1)]
    assert "2 for pme_only, 2 for md" in finding["remedy"]


def test_ranks_are_added_where_none_can_be_spared():
    programs = {rank: {"program": "/opt/air" if rank else "/opt/ocean"} for rank in range(3)}
    (finding,) = job({"main > step": 12.0}, *[{"main > step": 6.0}] * 2, processes=programs)
    assert (finding["ranks"], finding["seconds"]) == ([0], approx(6))
    assert "wait for ocean" in finding["headline"] and "make 2 for ocean" in finding["remedy"]


@pytest.mark.parametrize(("other", "expected"), [(4.0, [("imbalance", "kernel", [1], 2.0)]), (8.0, [])])
def test_an_imbalance_in_one_role_matters_only_as_far_as_the_others_wait(other, expected):
    found = job(particles(3.0), particles(6.0), particles(3.0), mesh(other))
    assert [one for one in facts(found) if one[2] == [1]] == expected


def test_a_manager_that_only_waits_makes_no_worker_slow():
    assert job({"main > manage > MPI_Recv": 5.0}, *[{"main > work": 5.0}] * 3) == []


def test_a_long_phase_of_one_rank_is_no_role():
    others = {"main > await_input > MPI_Recv": 9.0, "main > solve": 1.0}
    assert facts(job({"main > read": 9.0, "main > solve": 1.0}, others, others, others)) == [
        ("serial", "read", [0], 6.75)
    ]


def speeds(*ns):
    rows = [(rank + 1, 100, 100 * each) for rank, each in enumerate(ns)]
    return {"mpi_speeds": table("profile probes ns", *rows)}


def step(factor, other=None):
    return {"main > force": 3.0 * factor, "main > move": 1.0 * (other or factor)}


def test_a_slow_core_is_named_by_its_host():
    (finding,) = job(step(1), step(1), step(2), step(1), tables=speeds(800, 810, 1600, 800))
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("slow_host", [2], approx(4))
    assert (
        "on n1:" in finding["headline"] and "--exclude=n1" in finding["remedy"] and "50%" in finding["detail"]
    )


@pytest.mark.parametrize("clocks", [(800, 810, 830, 800), (1600, 800, 800, 800)])
def test_a_rank_with_more_work_is_not_slow(clocks):
    assert {one["kind"] for one in job(step(1), step(1), step(2), step(1), tables=speeds(*clocks))} == {
        "imbalance"
    }


@pytest.mark.parametrize(
    ("slow", "other", "kind"),
    [((2, 3), 1.5, "slow_host"), ((2, 3), 1, "imbalance"), ((3, 4), 1.5, "imbalance")],
)
def test_a_node_is_slow_if_all_its_ranks_are_in_everything(slow, other, kind):
    found = job(*(step(1.5, other) if rank in slow else step(1) for rank in range(8)))
    assert {(one["kind"], tuple(one["ranks"])) for one in found} == {(kind, slow)}
