"""Planted problems are found, and nothing is found where there is none."""

import random

import pytest
from harness import SONDE, WORKLOADS, mpirun, need, run
from made_up import PERIOD, Place, Thread, make_database
from made_up_runs import solver
from profiles import Profile
from pytest import approx

GOMP = {"gomp_barrier_wait": Place("/usr/lib/libgomp.so.1", "", 0)}


def findings(database, *kinds):
    return [finding for finding in Profile(database).findings if finding["kind"] in kinds]


def sampled_ranks(seed, ranks, samples, shares_of):
    """Each rank's samples fall at random among the paths that `shares_of(rank)` weighs."""
    chance, threads = random.Random(seed), []
    for rank in range(ranks):
        shares = shares_of(rank)
        drawn = chance.choices(list(shares), list(shares.values()), k=samples)
        threads.append(Thread({path: drawn.count(path) * PERIOD for path in shares}, rank))
    return make_database("db", threads)


def test_the_cause_is_blamed_and_not_the_ranks_that_wait():
    (finding,) = findings(solver(), "imbalance", "serial")
    assert (finding["function"], finding["ranks"], finding["line"]) == ("refine", [2], 13)
    assert finding["seconds"] == approx(1.5)


def test_findings_are_ranked_by_what_they_could_save():
    found = Profile(solver()).findings
    assert (found[0]["function"], found[0]["seconds"]) == ("refine", approx(1.5))
    assert (found[1]["kind"], found[1]["function"], found[1]["line"]) == ("hot_loop", "relax", 7)
    assert (found[1]["seconds"], found[1]["spent_seconds"]) == (0, approx(6))
    assert (found[2]["kind"], found[2]["function"]) == ("hot_function", "refine")
    assert [one["seconds"] for one in found] == sorted((one["seconds"] for one in found), reverse=True)


@pytest.mark.parametrize(
    ("seed", "ranks", "samples"), [(1, 512, 100), (2, 512, 100), (3, 2, 200), (4, 16, 2000)]
)
def test_sampling_noise_is_no_imbalance(seed, ranks, samples):
    shares = {"main > loop 1 > force": 5, "main > loop 1 > move": 2, "main > loop 1 > MPI_Waitall": 3}
    assert findings(sampled_ranks(seed, ranks, samples, lambda _: shares), "imbalance", "serial") == []


def test_slow_ranks_stand_out_from_the_noise_of_many():
    def shares(rank):
        force = 8 if rank in (17, 300) else 3
        return {"main > force": force, "main > move": 2, "main > MPI_Waitall": 8 - force}

    (finding,) = findings(sampled_ranks(5, 512, 200, shares), "imbalance")
    assert (finding["function"], finding["ranks"]) == ("force", [17, 300])


@pytest.mark.parametrize(
    ("caller", "expected"), [("main", ["uneven"]), ("main > loop 9", []), ("f > f", ["f"])]
)
def test_a_few_samples_prove_an_imbalance_only_in_code_that_is_entered_once(caller, expected):
    threads = [
        Thread(
            {f"{caller} > uneven > loop 1": time, "main > even": 0.2, "main > MPI_Barrier": 0.1 - time}, rank
        )
        for rank, time in enumerate([0.05, 0.1])
    ]
    assert [
        finding["function"] for finding in findings(make_database("db", threads), "imbalance")
    ] == expected


def test_phases_that_favour_different_ranks_are_both_found():
    threads = [
        Thread({"main > first": first, "main > second": 4 - first, "main > MPI_Barrier": 2.0}, rank)
        for rank, first in enumerate([3.0, 1.0])
    ]
    found = findings(make_database("db", threads), "imbalance")
    assert {one["function"]: one["ranks"] for one in found} == {"first": [0], "second": [1]}


def test_work_that_one_rank_does_alone_is_a_serial_phase():
    threads = [
        Thread({"main > solve": 4.0, "main > MPI_Bcast" if rank else "main > read": 2.0}, rank)
        for rank in range(4)
    ]
    (finding,) = findings(make_database("db", threads), "serial", "imbalance")
    assert (finding["kind"], finding["function"], finding["ranks"]) == ("serial", "read", [0])


def test_the_hot_path_follows_computation_and_not_waiting():
    profile = Profile(
        make_database("db", [Thread({"main > solve > loop 3": 2.0, "main > swap > MPI_Recv": 5.0})])
    )
    assert "Hot path main > solve > loop at solver.c:3 (28.6%)" in profile.text("--ascii", "--limit=10")


def test_the_hot_path_ends_in_code_that_the_user_can_change():
    costs = {"main > loop 3 > :4": 1.0, "main > loop 3 > :4 > exp > exp_inner": 1.5}
    places = dict.fromkeys(["exp", "exp_inner"], Place("/lib/libm.so.6", "", 0))
    path = Profile(make_database("db", [Thread(costs)], places=places)).summary["hot_path"]
    assert path[-1]["name"] == "loop at solver.c:3"


def test_a_rank_that_was_killed_is_no_imbalance():
    threads = [Thread({"main > solve": 1.0 if rank == 3 else 4.0}, rank) for rank in range(4)]
    assert findings(make_database("db", threads, processes={3: {"ending": "none"}}), "imbalance") == []


def test_communication_that_no_imbalance_explains_is_found():
    threads = [
        Thread({"main > solve": 4.0, "main > exchange > :7 > MPI_Alltoall": 3.0}, rank) for rank in range(4)
    ]
    (finding,) = findings(make_database("db", threads), "communication", "imbalance")
    assert (finding["kind"], finding["function"], finding["line"]) == ("communication", "exchange", 7)
    assert findings(solver(), "communication") == []


def test_code_that_only_the_main_thread_runs_is_a_serial_phase():
    workers = [Thread({"kernel": 2.0, "gomp_barrier_wait": 3.0}, number=number) for number in (1, 2, 3)]
    database = make_database(
        "db", [Thread({"main > setup": 3.0, "main > kernel": 2.0}), *workers], places=GOMP
    )
    (finding,) = findings(database, "serial", "idle_threads")
    assert (finding["kind"], finding["function"], finding["seconds"]) == ("serial", "setup", approx(2.25))


@pytest.mark.parametrize(("work", "expected"), [([1.0, 1.0, 4.0, 1.0], ["kernel"]), ([2.0] * 4, [])])
def test_threads_are_idle_only_if_their_work_is_uneven(work, expected):
    threads = [
        Thread({"kernel": time, "gomp_barrier_wait": max(work) - time}, 0, n) for n, time in enumerate(work)
    ]
    found = findings(make_database("db", threads, places=GOMP), "serial", "idle_threads")
    assert [finding["function"] for finding in found] == expected


@pytest.mark.parametrize("option", ["--zoom=solve", "--hide=read", "--fold=main"])
def test_findings_are_of_the_whole_tree(option):
    costs = {"main > solve > :3": (2.0, 3e6), "main > read > :9": (1.0, 9e6)}
    profile = Profile(make_database("db", [Thread(costs)], metrics=["CPUTIME (sec)", "Bytes Live at Peak"]))
    assert profile.findings[-1]["headline"].startswith("75.0% of the peak of the heap")
    assert profile.report("findings", option)["findings"] == profile.findings


def test_cycles_alone_are_not_said_to_show_nothing():
    database = make_database("db", [Thread({"main > solve > loop 3": 9e9})], metrics=["cycles"])
    (database / "sonde.db").unlink()
    assert "Findings" not in Profile(database).text()
    assert "Findings need a clock" in Profile(database).text("--view", "findings")


@pytest.mark.parametrize(("argument", "expected"), [("rank", [("skewed", [1])]), ("0", [])])
def test_a_real_run_is_blamed_only_if_it_is_skewed(argument, expected, tmp_path):
    source = (WORKLOADS / "shares.c").read_text()
    assert "  skewed(rank);" in source
    (tmp_path / "shares.c").write_text(source.replace("  skewed(rank);", f"  skewed({argument});"))
    run(need("mpicc.openmpi", "mpicc"), "-O2", "-g", "shares.c", "-o", "shares")
    run(*mpirun(2), SONDE, "run", "-o", "measurements", "./shares")
    found = findings("measurements", "imbalance", "serial")
    assert [(finding["function"], finding["ranks"]) for finding in found] == expected


def test_loops_of_a_stripped_library_that_read_alike_are_one_finding():
    first, second = (f"<unknown procedure> {offset} [libz.so.1]" for offset in ("0x10", "0x20"))
    call = "main > :11 > deflate"
    costs = {f"{call} > {first} > loop 0": 3, f"{call} > {second} > loop 1": 2, "main > :12 > solve": 4}
    places = dict.fromkeys(["deflate", first, second], Place("/usr/lib/libz.so.1", "", 0))
    found = Profile(make_database("db", [Thread(costs)], places=places)).findings
    assert [(one["line"], one["spent_seconds"]) for one in found] == [(11, 5), (1, 4)]
    assert found[0]["headline"].startswith("Hot loops in code under deflate")
