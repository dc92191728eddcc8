"""-e KOKKOS, against the real Kokkos."""

import re

import pytest
from harness import hpcdb, run, sonde, workload
from profiles import Profile

MIB = 1 << 20

pytestmark = pytest.mark.xdist_group("kokkos")


def about(seconds):
    return pytest.approx(seconds, abs=0.025)


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    directory = tmp_path_factory.mktemp("kokkos")
    command = workload("views"), "kernels", "threaded"
    sonde("run", "-e", "KOKKOS", "-e", "CPUTIME@2000", "-o", "m", *command, cwd=directory)
    sonde("prof", "m", "-o", "db", cwd=directory)
    return Profile(directory / "db")


def test_labels_are_frames(known):
    assert known.inclusive("main", "kernels", "solve", "stencil", "work") == about(0.3)
    assert known.inclusive("main", "kernels", "solve", "norm", "work") == about(0.1)
    assert known.inclusive("kernels", "work") - known.inclusive("solve", "work") == about(0.05)
    assert known.exclusive("solve", "stencil", metric="Kokkos Launches") == 3
    callers = {path[path.index("solve") - 1] for path in known.paths() if "solve" in path}
    assert callers == {"kernels"}


def test_workers_are_under_the_label_too(known):
    assert known.inclusive("main", "threaded", "threads", "work", thread=1) == about(0.1)


def test_allocations_and_copies_are_on_the_call_path(known):
    views = re.compile("Kokkos::View<.*>::View")  # Kokkos has scratch memory of its own too
    assert known.inclusive("kernels", "solve", views, metric="Kokkos Bytes Allocated") == 22 * MIB
    assert known.inclusive("kernels", "solve", metric="Kokkos Bytes Copied") == 16 * MIB
    hpcdb("check", known.path)


@pytest.mark.parametrize("way", ["KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS", "argument"])
def test_the_users_tool_gets_what_it_would_have_got(way):
    tool = str(workload("libkokkos_tool.so"))
    alone = run(workload("views"), "kernels", env={"KOKKOS_PROFILE_LIBRARY": tool}).stdout
    assert "begin stencil" in alone and "event solved" in alone and "finalize" in alone
    words, env = ([f"--kokkos-tools-library={tool}"], {}) if way == "argument" else ([], {way: tool})
    measured = sonde("run", "-e", "KOKKOS", "-o", "m", workload("views"), *words, "kernels", env=env).stdout
    assert measured == alone.replace("init 0", "init 1")
    assert Profile("m").inclusive("stencil", metric="Kokkos Launches") == 3


def test_no_fence_is_added():
    assert sonde("run", "-e", "KOKKOS", "-o", "m", workload("kokkos_host")).stdout == ""
    assert Profile("m").inclusive("region", "kernel", metric="Kokkos Launches") == 1
    env = {"KOKKOS_TOOLS_LIBS": str(workload("libkokkos_tool.so"))}
    alone = run(workload("kokkos_host"), env=env).stdout
    assert alone.count("fence") == 2
    measured = sonde("run", "-e", "KOKKOS", "-o", "m2", workload("kokkos_host"), env=env).stdout
    assert measured == alone.replace("init 0", "init 1")


def test_a_tool_that_cannot_be_loaded_costs_a_warning():
    result = sonde(
        "run", "-e", "KOKKOS", "-o", "m", workload("kokkos_host"), env={"KOKKOS_TOOLS_LIBS": "./no.so"}
    )
    assert "going on without your Kokkos tool: ./no.so" in result.stderr
