"""`mpirun -n N sonde prof`."""

from pathlib import Path

import pytest
from databases import entries_here, files_in, make_job
from harness import SONDE, error_of, mpirun, run, sonde


@pytest.fixture(params=["openmpi", "mpich"])
def flavour(request):
    if "distributed builder" not in sonde("--version").stdout.splitlines()[1]:
        pytest.skip("Sonde was built without the distributed builder")
    return request.param


@pytest.mark.parametrize(("ranks", "profiles"), [(3, 20), (4, 2)])
def test_ranks_write_the_bytes_that_one_thread_does(flavour, ranks, profiles):
    options = [make_job("m", profiles), "-M", "stats", "--metric-db", "yes"]
    alone = sonde("prof", *options, "-j1", "-O", "db")
    expected = files_in("db")
    together = run(*mpirun(ranks, flavour), SONDE, "prof", *options, "-j2", "--memory", "16K", "-O", "db")
    assert files_in("db") == expected
    assert [line for line in together.stderr.splitlines() if "sonde: " in line] == alone.stderr.splitlines()


@pytest.mark.parametrize("arguments", [["--forse"], ["-o", "m"]])
def test_an_error_is_reported_once(flavour, arguments):
    result = run(*mpirun(3, flavour), SONDE, "prof", make_job("m", 3), *arguments, status=1)
    assert result.stderr.count("sonde: error: ") == 1 and entries_here() == ["m"]


def test_under_an_unknown_launcher_rank_0_works_alone():
    def start(rank):
        return sonde("prof", "m", "-o", "db", env={"SLURM_PROCID": rank, "SLURM_STEP_NUM_TASKS": "2"})

    make_job("m", 2)
    assert start("1").stderr == "" and not Path("db").exists()
    assert "rank 0 does the work alone" in start("0").stderr and Path("db/meta.db").exists()


def test_a_batch_script_is_no_launcher():
    result = sonde("prof", "-q", make_job("m", 2), env={"SLURM_PROCID": "0", "SLURM_NTASKS": "64"})
    assert result.stderr == ""


def test_a_named_library_that_is_no_mpi_is_refused():
    launched = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2", "SONDE_MPI": "./libmpi.so"}
    error = error_of("prof", make_job("m", 2), env=launched)
    assert "SONDE_MPI names ./libmpi.so" in error and "No such file" in error
