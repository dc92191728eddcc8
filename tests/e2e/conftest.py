import os

import pytest

pytest.register_assert_rewrite("measuring", "harness")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Keeps the user's cache and job out of the tests, and lets Open MPI run in a small container."""
    for name in list(os.environ):
        if name.startswith(("SLURM_", "PMI_", "PMIX_", "PBS_", "LSB_", "FLUX_", "DEBUGINFOD_")):
            del os.environ[name]
    os.environ.update(
        XDG_CACHE_HOME=str(tmp_path_factory.mktemp("cache")),
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        OMPI_MCA_rmaps_base_oversubscribe="1",
        OMPI_MCA_hwloc_base_binding_policy="none",
        OMPI_MCA_mpi_yield_when_idle="1",
        PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    )


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
