"""--limit cuts the same lists in JSON and CSV as in text."""

import json

import pytest
from harness import sonde
from made_up import Thread, make_database
from made_up_runs import solver
from made_up_topics import gpu_run, io_run, kokkos_run, memory_run, mpi_run, openmp_run


def two_changes():
    runs = [("old", {"main > a": 4.0, "main > b": 4.0}), ("new", {"main > a": 9.0, "main > b": 1.0})]
    return ["diff", *(make_database(name, [Thread(costs)]) for name, costs in runs)]


CASES = {
    "gpu": (lambda: ["report", gpu_run(), "--view", "gpu"], ["kernels", "idleness"]),
    "kokkos": (lambda: ["report", kokkos_run(), "--view", "kokkos"], ["kernels", "labels", "copies"]),
    "mpi": (lambda: ["report", mpi_run(), "--view", "mpi"], ["sites"]),
    "openmp": (lambda: ["report", openmp_run(), "--view", "openmp"], ["regions"]),
    "memory": (lambda: ["report", memory_run(), "--view", "memory"], ["sites"]),
    "io": (lambda: ["report", io_run(), "--view", "io"], ["sites"]),
    "processes": (lambda: ["report", solver(), "--view", "processes"], ["processes"]),
    "summary": (lambda: ["report", solver()], ["functions", "processes"]),
    "diff": (two_changes, ["functions"]),
}


def document(*command):
    return json.loads(sonde(*command, "--format", "json").stdout)


@pytest.mark.parametrize("name", CASES)
def test_a_limit_keeps_the_first_rows(name):
    make, tables = CASES[name]
    command = make()
    whole, limited = document(*command), document(*command, "--limit", 1)
    for table in tables:
        assert len(whole[table]) > 1 and limited[table] == whole[table][:1], table
        assert len(sonde(*command, "--table", table, "--limit", 1).stdout.splitlines()) == 2


def test_a_limit_keeps_the_ranks_and_devices_that_the_text_would():
    ranks = document("report", mpi_run(ranks=6), "--view", "mpi", "--limit", 2)["ranks"]
    assert [row["rank"] for row in ranks] == [5, 0]
    devices = document("report", gpu_run(), "--view", "gpu", "--limit", 1)["devices"]
    assert [row["device"] for row in devices] == [1]


def test_a_limit_keeps_one_finding_of_each_kind():
    command = ["report", gpu_run(), "--view", "findings"]
    kinds = [row["kind"] for row in document(*command)["findings"]]
    limited = [row["kind"] for row in document(*command, "--limit", 1)["findings"]]
    assert len(kinds) > len(limited) and limited == list(dict.fromkeys(kinds))
