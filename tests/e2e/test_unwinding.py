"""Call paths through code that has no CFI: assembly, Go, and C that was compiled without it."""

import re
from pathlib import Path

import pytest
from harness import WORKLOADS, need, run, sonde, workload
from profiles import Profile
from real_programs import with_blas

OPENBLAS_KERNELS = {
    "Prescott": "pni",
    "Nehalem": "sse4_2",
    "Sandybridge": "avx",
    "Haswell": "avx2",
    "SkylakeX": "avx512vl",
}


def measure(*command, rate=2000, env=None):
    sonde("run", "-o", "m", "-e", f"CPUTIME@f{rate}", *command, env=env)
    return Profile("m")


def callers(profile, function):
    """Each chain of callers that the function has, without the entry."""
    return {path[1 : path.index(function)] for path in profile.paths() if function in path}


@pytest.mark.parametrize("flags", [["-O2"], ["-O0"], ["-O2", "-fno-asynchronous-unwind-tables"]])
def test_kernels_with_large_frames_have_their_true_callers(flags):
    run(need("cc"), *flags, "-o", "app", WORKLOADS / "kernels.c", WORKLOADS / "kernels.S")
    profile = measure("./app")
    assert profile.trust["whole_share"] == 1
    assert callers(profile, "keeps_sp_in_memory") == {("main", "second")}
    assert callers(profile, "keeps_sp_in_a_register") == {
        ("main", "first"),
        ("main", "second", "keeps_sp_in_memory"),
    }


@pytest.mark.parametrize("core", OPENBLAS_KERNELS)
def test_openblas_kernels_reach_their_caller(core):
    if OPENBLAS_KERNELS[core] not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor cannot run the kernels for {core}")
    profile = measure(workload("multiply"), env={**with_blas("openblas-serial"), "OPENBLAS_CORETYPE": core})
    kernel = re.compile(f"gemm_kernel.*{core.upper()}")
    assert profile.trust["whole_share"] == 1
    assert (
        profile.inclusive("main", "multiply", re.compile("gemm_$"), kernel) == profile.inclusive(kernel) > 0.1
    )


def test_destructors_are_unwound_while_their_library_is_unloaded():
    profile = measure(workload("unloads"), rate=10000)
    assert profile.trust["whole_share"] == 1
    assert profile.inclusive("main", re.compile("dlclose")) > 0


@pytest.fixture(scope="module", params=["exe", "pie"])
def go_program(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "stacks"
    options = ["-buildvcs=false", f"-buildmode={request.param}", "-o", program]
    run(need("go"), "build", *options, ".", cwd=WORKLOADS / "go", timeout=600)
    return program


def test_go_has_whole_paths_and_only_its_true_callers(go_program):
    profile = measure(go_program)
    assert profile.trust["whole_share"] > 0.99  # a few instructions lie between two stacks

    def own_callers(function):
        own = re.compile(r"main\.(main|worker|descend|calledBack)$|work_by_callback$")
        return {tuple(dict.fromkeys(filter(own.match, chain))) for chain in callers(profile, function)}

    callback = ("main.main", "work_by_callback", "main.calledBack")
    assert own_callers("main.crunch") == {("main.main",), ("main.worker", "main.descend"), callback}
    assert own_callers("work") == {("main.main",), callback}
    assert callers(profile, "main.main") == {("runtime.goexit.abi0", "runtime.main")}
    # The collector works on the scheduler's stack.
    assert profile.inclusive(re.compile("goexit"), re.compile("systemstack"), re.compile("gcDrain")) > 0
