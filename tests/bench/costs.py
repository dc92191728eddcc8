"""What the benchmarks share. scripts/bench runs them with the helpers of tests/e2e on the path."""

import contextlib
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import run, workload

FOREST_RANKS = 512


class Cost(NamedTuple):
    wall: float
    user: float
    system: float
    megabytes: float


def cost_of(*command):
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return Cost(time.perf_counter() - start, usage.ru_utime, usage.ru_stime, usage.ru_maxrss / 1024)


def median_cost(costs):
    return Cost(*map(statistics.median, zip(*costs)))


def cost_of_building(*builder):
    """Of writing `database`, with a cold cache, and with nothing else still on its way to the disk."""
    for directory in ["database", os.environ["XDG_CACHE_HOME"]]:
        shutil.rmtree(directory, ignore_errors=True)
    os.sync()
    return cost_of(*builder, "-o", "database")


def children_seconds():
    """The CPU time of the commands that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def has_real_hpctoolkit():
    """Sonde's stand-ins have the same names."""
    return shutil.which("hpcrun") and Path(shutil.which("hpcrun")).resolve().name != "sonde"


def measure_forest(directory, *profiler):
    if Path(directory).exists():
        return
    for rank in range(FOREST_RANKS):
        place = {"PMI_RANK": str(rank), "PMI_SIZE": str(FOREST_RANKS)}
        run(*profiler, "-e", "REALTIME@100", "-o", directory, workload("forest"), 0.1, env=place)


@contextlib.contextmanager
def scratch_directory():
    """Works there, with a cache of its own, and lets Open MPI run in a container."""
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ.update(
            XDG_CACHE_HOME=f"{directory}/cache",
            OMPI_ALLOW_RUN_AS_ROOT="1",
            OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        )
        yield Path(directory)
