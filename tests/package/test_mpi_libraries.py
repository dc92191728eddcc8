"""The main job from the tarball, on glibc 2.28, in a conda environment of each MPI library."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from databases import files_in
from harness import SONDE, WORKLOADS, hpcdb, run
from packages import CONDA, on_old_glibc
from profiles import Profile


@dataclass
class Mpi:
    environment: str
    library: str = "libmpi.so"
    headers: str = ""  # Intel's package has none, and its interface is MPICH's.
    flags: tuple = ()

    @property
    def prefix(self):
        return CONDA / self.environment

    def build(self, source):
        headers = CONDA / (self.headers or self.environment) / "include"
        library = self.prefix / "lib" / self.library
        linking = [library, f"-Wl,-rpath,{library.parent},--allow-shlib-undefined", "-lm", "-ldl", "-pthread"]
        # The compiler's own environment holds Open MPI 5, and would otherwise come first in the run path.
        on_old_glibc("gcc", "-O2", "-g", "-w", *self.flags, f"-I{headers}", source, "-o", "program", *linking)
        run(CONDA / "package/bin/patchelf", "--force-rpath", "--set-rpath", library.parent, "program")

    def launch(self, ranks, *command, **settings):
        """No path leads to the library: the builder has to find it by the launcher."""
        settings = {
            "I_MPI_FABRICS": "shm",
            "I_MPI_ROOT": str(self.prefix) if self.environment == "intel-mpi" else "",
            "OMPI_MCA_plm_rsh_agent": "false",
            **settings,
        }
        return on_old_glibc(self.prefix / "bin/mpiexec", "-n", ranks, *command, env=settings)


LIBRARIES = {
    "Open MPI 4": Mpi("openmpi4"),
    "Open MPI 5": Mpi("old-system"),
    "MPICH": Mpi("mpich"),
    "Intel MPI": Mpi("intel-mpi", headers="mpich"),
    "standard ABI": Mpi("mpich", "libmpi_abi.so", flags=("-DMPI_ABI",)),
}


@pytest.mark.parametrize("name", LIBRARIES)
def test_calls_are_measured_and_ranks_build_the_database(name):
    mpi = LIBRARIES[name]
    mpi.build(WORKLOADS / "calls/messages.c")
    mpi.launch(3, SONDE, "run", "-o", "m", "./program", "blocking", "exchange")

    choice = {"SONDE_MPI": str(mpi.prefix / "lib" / mpi.library)} if name == "standard ABI" else {}
    on_old_glibc(SONDE, "prof", "m", "-o", "db")
    alone = files_in("db")
    together = mpi.launch(2, SONDE, "prof", "m", "-O", "db", **choice)
    assert "alone" not in together.stderr
    built = files_in("db")
    assert [name for name in {*alone, *built} if built.get(name) != alone.get(name)] == []
    hpcdb("check", "db")

    profile = Profile("db")
    expected = {"MPI Bytes Sent": [4012, 0, 0], "MPI Bytes Received": [0, 4012, 0], "MPI Calls": [6, 7, 0]}
    for metric, values in expected.items():
        assert [profile.inclusive("blocking", metric=metric, rank=rank) for rank in range(3)] == values
    assert "3.93 KiB" in on_old_glibc(SONDE, "report", "db", "--view", "mpi").stdout


@pytest.mark.parametrize("name", ["Open MPI 5", "MPICH"])
def test_one_command_in_an_active_environment(name):
    mpi = LIBRARIES[name]
    mpi.build(WORKLOADS / "shares.c")
    command = [SONDE, "profile", "-n", "2", "--database", "db", "./program"]
    report = on_old_glibc("sh", "-c", 'PATH=$0/bin:$PATH exec "$@"', mpi.prefix, *command).stdout
    assert "2 ranks" in report and "heavy" in report and Path("db/meta.db").exists()
