"""Exchange with HPCToolkit: its measurements and databases in, and Sonde's databases out to its readers."""

import json
import os
import shutil
import struct
from pathlib import Path

import pytest
from databases import make_job
from harness import hpcdb, need, run, shared, sonde, venv_python, workload
from profiles import Profile


def hatchet(environment, database):
    reader = "from_hpctoolkit_latest" if environment == "llnl-hatchet" else "from_hpctoolkit"
    script = Path(__file__).with_name("read_with_hatchet.py")
    return json.loads(run(venv_python(environment), script, reader, database).stdout.splitlines()[-1])


@pytest.mark.parametrize("sample", ["small", "loops-cputime-t", "loops-cuda-nvidia-t"])
def test_hpcruns_measurements_give_hpcprofs_database(sample):
    result = sonde("prof", "--foreign", shared(f"samples/{sample}/measurements"), "-o", "db")
    assert "warning" not in result.stderr
    hpcdb("check", "db")
    hpcdb("compare", "db", shared(f"samples/{sample}/database"))


def test_without_structure_there_are_only_addresses():
    measurements = shared("samples/loops-cputime-t/measurements")
    sonde("prof", "--foreign", "--ignore-structs", measurements, "-o", "db")
    assert hpcdb("check", "db").stdout == "ok: 138 contexts, 4 threads\n"


def test_hpcruns_measurements_open_in_the_viewer():
    assert Profile(shared("samples/small/measurements")).total() == pytest.approx(1.210259)


def test_a_binary_that_is_newer_than_hpcruns_measurements_is_not_trusted():
    """The sample's program is renamed to one that is here."""
    (profile,) = shared("samples/small/measurements").glob("*.hpcrun")
    measured = b"/builds/hpctoolkit/hpctoolkit/builddir/tests/data/meas/testmeas-small"
    here = "/proc/self/cwd/app".rjust(len(measured), "/")
    Path("m").mkdir()
    Path("m/a.hpcrun").write_bytes(profile.read_bytes().replace(measured, here.encode()))
    shutil.copyfile(need("true"), "app")
    os.utime("m/a.hpcrun", (1e9, 1e9))
    assert "app is newer than the measurements" in sonde("prof", "m", "-O", "db").stderr
    assert "warning" not in sonde("prof", "m", "-O", "db", "-R", f"{here}={here}").stderr
    os.utime("app", (9e8, 9e8))
    assert "warning" not in sonde("prof", "m", "-O", "db").stderr


def test_a_real_legacy_database_opens_with_each_ranks_total():
    database = shared("samples/cpi-legacy/database")
    profile = Profile(database)
    for rank, file in enumerate(sorted(database.glob("*.metric-db"))):
        (microseconds,) = struct.unpack_from(">d", file.read_bytes(), 32)
        assert profile.total(rank=rank) == pytest.approx(microseconds / 1e6)
    assert rank == 3 and profile.inclusive("main", "MPI_Finalize") == pytest.approx(3.99824, rel=1e-5)


def measure(clock):
    for rank in "01":
        sonde("run", "-o", "m", "-e", f"{clock}@1000", workload("forest"), 0.05, env={"PMI_RANK": rank})
    return Profile("m").total()


@pytest.mark.parametrize("environment", ["hatchet", "llnl-hatchet"])
@pytest.mark.parametrize("statistics", ["sum", "stats"])
def test_hatchet_finds_the_same_total(environment, statistics):
    total = measure("CPUTIME")
    sonde("prof", "m", "-o", "db", "-M", statistics)
    found = hatchet(environment, "db")
    assert found["total"] == pytest.approx(total) and "main" in found["names"]


@pytest.mark.parametrize("clock", ["CPUTIME", "REALTIME"])
def test_the_time_in_hatchet_is_the_runs_clock(clock):
    sonde("run", "-o", "m", "-e", clock, "sleep", 0.2)
    sonde("prof", "m", "-o", "db")
    assert hatchet("llnl-hatchet", "db")["total"] == pytest.approx(Profile("db").total(metric=clock))


@pytest.mark.parametrize("environment", ["hatchet", "llnl-hatchet"])
def test_hatchet_reads_streams_and_names_that_are_not_ascii(environment):
    sonde("prof", make_job("m", 3), "-o", "db")
    found, profile = hatchet(environment, "db"), Profile("db")
    expected = profile.inclusive("main thread") if environment == "llnl-hatchet" else profile.total()
    assert found["total"] == pytest.approx(expected)
    assert any(name.startswith("r%C3%A9gion") for name in found["names"]) and "solve" in found["names"]


@pytest.mark.parametrize("clock", ["CPUTIME", "REALTIME"])
def test_the_legacy_form_has_the_columns_that_the_editor_shows(clock):
    total = measure(clock)
    sonde("prof", "m", "-o", "db", "--metric-db", "yes")
    found = hatchet("hatchet-legacy", "db")
    assert found["total"] == pytest.approx(total) and found["exclusive"] == pytest.approx(total)
    assert "main" in found["names"] and any(name.startswith("Loop@forest.cpp:") for name in found["names"])
    assert found["least"] > -1e-12 and not any("REALTIME" in column for column in found["columns"])


def test_the_legacy_form_loses_nothing_of_ranks_with_unequal_threads():
    job = make_job("m", 6)
    shutil.rmtree(job / "rank-000002")
    sonde("prof", job, "-o", "db", "--metric-db", "yes")
    found, total = hatchet("hatchet-legacy", "db"), Profile("db").total()
    assert found["total"] == pytest.approx(total) and found["exclusive"] == pytest.approx(total)
