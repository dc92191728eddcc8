"""The GPU findings that need call paths or several ranks, on made-up runs."""

from made_up import Place, Thread, make_database
from made_up_topics import MS, PLACES, contexts_of, table
from profiles import Profile
from pytest import approx

COMPUTE = "main > :13 > solve > :51 > cuLaunchKernel > <gpu kernel> > stencil(float*)"
SUM = "main > :12 > halo > :31 > cuLaunchKernel > <gpu kernel> > ncclDevKernel"
SAVE = "main > :15 > save > :71"
LOAD = "main > :16 > __next__ > :700 > decode > :5"
ALL_REDUCE = 4
METRICS = ["GKER (sec)", "GKER:COUNT", "GKER_NCCL (sec)", "GKER_NCCL_EXPOSED (sec)", "GIDLE (sec)"]
MORE_PLACES = {
    "ncclDevKernel": Place("", "", 0),
    "__next__": Place("", "/env/site-packages/torch/utils/data/dataloader.py", 690),
}


def findings_of(*ranks, exposed=1.0):
    """A rank is the seconds of its computation, of each all-reduce, and of its idleness by call path."""
    threads = [
        Thread(
            {
                COMPUTE: (computing, 10, 0, 0, 0),
                SUM: (sum(sums), len(sums), sum(sums), exposed * sum(sums), 0),
                **{path: (0, 0, 0, 0, seconds) for path, seconds in idle.items()},
            },
            rank,
        )
        for rank, (computing, sums, idle) in enumerate(ranks)
    ]
    context = contexts_of(threads)(SUM)
    devices, totals, samples = [], [], []
    for profile, (computing, sums, idle) in enumerate(ranks, 1):
        times = [
            round(seconds * 1000) * MS
            for seconds in (computing + exposed * sum(sums), sum(idle.values()), *sums)
        ]
        devices.append((profile, 0, "", *times[:2]))
        totals.append((profile, context, 7, ALL_REDUCE, len(ranks), len(sums), 1 << 30, sum(times[2:])))
        samples += [(profile, context, 7, ALL_REDUCE, key, ns) for key, ns in enumerate(times[2:])]
    tables = {
        "gpu_devices": table("profile device name busy_ns idle_ns", *devices),
        "nccl_collectives": table("profile context communicator operation ranks count bytes ns", *totals),
        "nccl_samples": table("profile context communicator operation key ns", *samples),
    }
    database = make_database("database", threads, metrics=METRICS, places=PLACES | MORE_PLACES, tables=tables)
    return {finding["kind"]: finding for finding in Profile(database).findings if finding["seconds"]}


def test_a_rank_with_more_to_compute_is_late():
    (finding,) = findings_of((4, [1.01] * 2, {}), (6, [0.01] * 2, {})).values()
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("gpu_late_rank", [1], approx(1))
    assert "On rank 1, stencil from solve (solver.c:51) runs for 2.00 s longer" in finding["detail"]


def test_a_rank_whose_host_is_busy_is_late_and_that_is_one_finding():
    (finding,) = findings_of((4, [0.01] * 2, {SAVE: 2}), (4, [1.01] * 2, {})).values()
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("gpu_late_rank", [0], approx(1))
    assert "while the host runs save (solver.c:71)" in finding["detail"]


def test_ranks_that_are_late_by_turns_are_seen_though_their_totals_are_equal():
    (finding,) = findings_of((4, [1.01, 0.01], {}), (4, [0.01, 1.01], {})).values()
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("gpu_late_rank", [0, 1], approx(1))


def test_a_transfer_can_hide_behind_no_more_computation_than_there_is():
    (finding,) = findings_of(*[(1, [1.5] * 2, {})] * 2).values()
    assert (finding["kind"], finding["seconds"]) == ("gpu_exposed_communication", approx(1))


def test_what_is_hidden_is_no_finding():
    assert findings_of((6, [1.5] * 2, {}), (6, [0.5] * 2, {}), exposed=0) == {}


def test_a_data_loader_is_named_at_the_line_that_asks_it():
    (finding,) = findings_of((1, [0], {LOAD: 3})).values()
    assert (finding["kind"], finding["seconds"]) == ("gpu_data_loader", approx(3))
    assert "main (solver.c:16)" in finding["headline"] and "num_workers" in finding["remedy"]
