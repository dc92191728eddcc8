"""All the sources that intercept calls, in one run, and none of them unless asked for."""

from pathlib import Path

import pytest
from harness import SONDE, error_of, hpcdb, mpirun, run, sonde, workload
from profiles import Profile


@pytest.mark.parametrize("options", ["-e CPUTIME@2000", "-e REALTIME@2000 -t --writer thread"])
def test_each_source_is_exact_beside_the_others(options):
    events = [word for event in ("MPI", "KOKKOS", "MEMORY,exact", "IO") for word in ("-e", event)]
    command = SONDE, "run", *options.split(), *events, "-o", "m", workload("views"), "together"
    assert run(*mpirun(2), *command).stdout == "written\n" * 4
    sonde("prof", "m", "-o", "db")
    hpcdb("check", "db")
    profile, region = Profile("db"), ("main", "together", "all")
    for rank in 0, 1:
        assert profile.inclusive(*region, metric="MPI Bytes Sent", rank=rank) == 800
        assert profile.inclusive(*region, metric="Kokkos Bytes Allocated", rank=rank) == 800
        assert profile.inclusive(*region, "keep_bytes", metric="Bytes Leaked", rank=rank) == 2 * 4321
        assert profile.inclusive(*region, "write_bytes", metric="IO Bytes Written", rank=rank) == 16
        assert profile.inclusive(*region, "work", rank=rank) > 0.17
    also = profile.text().split("Also: ")[1].split("more with --all")[0]
    assert also.count("MPI ") == also.count("IO ") == 1 and also.count("(sec)") >= 2
    known = {
        "mpi": "Allreduce",
        "openmp": "together",
        "kokkos": "values",
        "memory": "leaked",
        "io": "write_bytes",
    }
    for view, word in known.items():
        assert word in profile.text("--view", view, "--width", 80), view


def test_what_was_not_asked_for_is_not_loaded_and_has_no_view():
    maps = sonde("run", "-o", "m", "cat", "/proc/self/maps").stdout
    assert "libsonde.so" in maps
    assert not any(f"libsonde-{name}" in maps for name in ("mpi", "kokkos", "memory", "io"))
    for view in "mpi", "kokkos", "memory":
        assert f"-e {view.upper()}" in error_of("report", "m", "--view", view)
    assert "-e MPI" in error_of("export", "m", "--format", "mpip", "-o", "report")
    assert "-e KOKKOS" in error_of("export", "m", "--format", "kokkos-memory", "-o", "events")
    assert not Path("report").exists() and not Path("events").exists()
