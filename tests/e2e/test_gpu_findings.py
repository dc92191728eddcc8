"""The GPU findings that need call paths or several ranks, on made-up runs."""

import pytest
from made_up import Place, Thread, make_database
from made_up_times import Process, timed_run
from made_up_topics import MPI_REPLAY_COLUMNS, MS, PLACES, contexts_of, table
from profiles import Profile
from pytest import approx

COMPUTE = "main > :13 > solve > :51 > cuLaunchKernel > <gpu kernel> > stencil(float*)"
SUM = "main > :12 > halo > :31 > cuLaunchKernel > <gpu kernel> > ncclDevKernel"
SAVE = "main > :15 > save > :71"
LOAD = "main > :16 > __next__ > :700 > decode > :5"
ALL_REDUCE, AT_COLLECTIVE = 4, 2
METRICS = ["GKER (sec)", "GKER:COUNT", "GKER_NCCL (sec)", "GKER_NCCL_EXPOSED (sec)", "GIDLE (sec)"]
METRICS += ["Critical Path (sec)", "Balanced Path (sec)"]
MORE_PLACES = {
    "ncclDevKernel": Place("", "", 0),
    "Py_FinalizeEx": Place("/usr/lib/libpython3.12.so.1.0", "", 0),
    "__next__": Place("", "/env/site-packages/torch/utils/data/dataloader.py", 690),
}


def findings_of(*ranks, exposed=1.0, path=None):
    """A rank is the seconds of its computation, of each all-reduce, and of its idleness by call path.

    `path` has the seconds of each rank that are on the critical path, by call path. Without it there is no
    replay. A rank waits for the one whose all-reduce is the shortest.
    """

    def with_path(rank, call_path, costs):
        on_path = path[rank].get(call_path, 0) if path else 0
        return (*costs, on_path, (costs[0] + costs[4]) / len(ranks) if path and call_path != SUM else 0)

    threads = []
    for rank, (computing, sums, idle) in enumerate(ranks):
        costs = {
            COMPUTE: (computing, 10, 0, 0, 0),
            SUM: (sum(sums), len(sums), sum(sums), exposed * sum(sums), 0),
            **{call_path: (0, 0, 0, 0, seconds) for call_path, seconds in idle.items()},
        }
        threads.append(Thread({key: with_path(rank, key, costs[key]) for key in costs}, rank, is_stream=True))
    context = contexts_of(threads)(SUM)
    devices, totals, replays, waits = [], [], [], []
    for profile, (computing, sums, idle) in enumerate(ranks, 1):
        busy, idling, *times = (
            round(seconds * 1000) * MS
            for seconds in (computing + exposed * sum(sums), sum(idle.values()), *sums)
        )
        devices.append((profile, 0, "", busy, idling))
        totals.append((profile, context, 7, ALL_REDUCE, len(ranks), len(sums), 1 << 30, sum(times)))
        replays.append((profile, 0, 0, busy + idling, busy + idling, 1, busy + idling - sum(times), *[0] * 6))
        for step, seconds in enumerate(sums):
            least, late = min((other[1][step], number) for number, other in enumerate(ranks))
            waits.append((profile, context, AT_COLLECTIVE, 1, late, round((seconds - least) * 1000) * MS))
    tables = {
        "gpu_devices": table("profile device name busy_ns idle_ns", *devices),
        "nccl_collectives": table("profile context communicator operation ranks count bytes ns", *totals),
    }
    if path:
        tables["mpi_replay"] = table(MPI_REPLAY_COLUMNS, *replays)
        tables["mpi_waits"] = table("profile context part is_one_rank awaited_rank ns", *waits)
    database = make_database("database", threads, metrics=METRICS, places=PLACES | MORE_PLACES, tables=tables)
    return {finding["kind"]: finding for finding in Profile(database).findings if finding["seconds"]}


def test_a_rank_with_more_to_compute_is_late():
    (finding,) = findings_of((4, [1.01] * 2, {}), (6, [0.01] * 2, {}), path=[{}, {COMPUTE: 6}]).values()
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("gpu_late_rank", [1], approx(1))
    assert "stencil from solve (solver.c:51), runs for 6.00 s of the critical path" in finding["detail"]


def test_a_rank_whose_host_is_busy_is_late_and_that_is_one_finding():
    path = [{COMPUTE: 4, SAVE: 2}, {}]
    (finding,) = findings_of((4, [0.01] * 2, {SAVE: 2}), (4, [1.01] * 2, {}), path=path).values()
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("gpu_late_rank", [0], approx(1))
    assert "while the host runs save (solver.c:71)" in finding["detail"]


def test_ranks_that_are_late_by_turns_are_seen_though_their_totals_are_equal():
    (finding,) = findings_of((4, [1.01, 0.01], {}), (4, [0.01, 1.01], {}), path=[{COMPUTE: 2.5}] * 2).values()
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("gpu_late_rank", [0, 1], approx(1))


def test_a_loader_that_is_slow_on_one_rank_gets_its_own_remedy():
    path = [{}, {COMPUTE: 4, LOAD: 2}]
    (finding,) = findings_of((4, [1.01] * 2, {}), (4, [0.01] * 2, {LOAD: 2}), path=path).values()
    assert (finding["ranks"], finding["function"]) == ([1], "main") and "num_workers" in finding["remedy"]


def test_without_a_replay_the_totals_name_a_rank_that_is_always_late():
    (finding,) = findings_of((4, [1.01] * 2, {}), (6, [0.01] * 2, {})).values()
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("gpu_late_rank", [1], approx(1))


def test_a_transfer_can_hide_behind_no_more_computation_than_there_is():
    (finding,) = findings_of(*[(1, [1.5] * 2, {})] * 2).values()
    assert (finding["kind"], finding["seconds"]) == ("gpu_exposed_communication", approx(1))


def test_what_is_hidden_is_no_finding():
    assert findings_of((6, [1.5] * 2, {}), (6, [0.5] * 2, {}), exposed=0) == {}


@pytest.mark.parametrize(("idle", "saving"), [(SAVE, 2), ("Py_FinalizeEx", None)])
def test_only_code_that_the_user_calls_can_run_beside_the_gpu(idle, saving):
    costs = {COMPUTE: (2, 0, 0, 0), "main > :14 > <gpu sync>": (0, 2, 1, 0), idle: (0, 0, 0, 3)}
    database = make_database(
        "database",
        [Thread(costs)],
        metrics=["GKER (sec)", "GSYNC (sec)", "GSYNC:COUNT", "GIDLE (sec)"],
        places=PLACES | MORE_PLACES,
        tables={
            "gpu_devices": table("profile device name busy_ns idle_ns", (1, 0, "", 2000 * MS, 3000 * MS))
        },
    )
    (finding,) = (found for found in Profile(database).findings if found["kind"] == "gpu_idle")
    assert (finding["seconds"] or None) == saving


@pytest.mark.parametrize(("identities", "saving"), [((7, 8), 2), ((0, 0), 2), ((7, 7), 1)])
def test_a_gpu_is_not_idle_while_another_rank_uses_it(identities, saving):
    costs = {COMPUTE: (2, 0, 0, 0), "main > :14 > <gpu sync>": (0, 2, 1, 0), LOAD: (0, 0, 0, 2)}
    rows = [(rank + 1, 0, "", 1000 * MS, 2000 * MS, identity) for rank, identity in enumerate(identities)]
    database = make_database(
        "database",
        [Thread(costs, rank) for rank in range(2)],
        metrics=["GKER (sec)", "GSYNC (sec)", "GSYNC:COUNT", "GIDLE (sec)"],
        places=PLACES | MORE_PLACES,
        tables={"gpu_devices": table("profile device name busy_ns idle_ns identity", *rows)},
    )
    profile = Profile(database)
    (finding,) = (found for found in profile.findings if found["kind"] == "gpu_data_loader")
    assert finding["seconds"] == approx(saving)
    assert any("share a GPU" in warning for warning in profile.warnings) == (saving == 1)


def test_a_data_loader_is_named_at_the_line_that_asks_it():
    (finding,) = findings_of((1, [0], {LOAD: 3})).values()
    assert (finding["kind"], finding["seconds"]) == ("gpu_data_loader", approx(3))
    assert "main (solver.c:16)" in finding["headline"] and "num_workers" in finding["remedy"]


@pytest.mark.parametrize(("busy", "saving"), [([2], 4), ([7], 3), ([9.9], None), ([9.9, 7], 3)])
def test_the_host_gains_no_more_than_the_time_for_which_a_gpu_is_not_busy(busy, saving):
    host = {"main > :15 > save > :71 > fsync": {"file": 4.0}, "main > :14 > cuCtxSynchronize": {"cpu": 6.0}}
    rows = [(1, number, "", round(one * 1e9), round((10 - one) * 1e9)) for number, one in enumerate(busy)]
    devices = {"gpu_devices": table("profile device name busy_ns idle_ns", *rows)}
    findings = Profile(timed_run(Process([host]), places=PLACES, tables=lambda _: devices)).findings
    assert [found["seconds"] for found in findings if found["kind"] == "blocked"] == approx(
        [saving] * bool(saving)
    )


@pytest.mark.parametrize(
    ("wait", "words"),
    [("pthread_cond_wait", "waiting for a GPU"), ("pthread_cond_signal", "waiting"), ("waitpid", "waiting")],
)
def test_a_wait_for_a_gpu_is_known_without_the_name_of_its_call(wait, words):
    places = {"unnamed": Place("/usr/lib/libpocl.so.2", "", 0), wait: Place("/usr/lib/libc.so.6", "", 0)}
    database = timed_run(Process([{f"main > :14 > unnamed > {wait}": {"lock": 4.0}}]), places=PLACES | places)
    assert [phase["consists_of"] for phase in Profile(database).summary["phases"]] == [words]
