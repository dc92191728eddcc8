"""What only an AArch64 machine can show. scripts/aarch64-check runs these beside the other tests."""

import re
from pathlib import Path

import pytest
from harness import SONDE, WORKLOADS, mpirun, need, run, sonde
from profiles import Profile

PROTECTIONS = ["none", "standard"]
VERIFYING = ["-e", "CPUTIME@f1000", "--unwinder", "verify"]

MELT = """
lattice fcc 0.8442
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
run 300
"""


def test_lammps_unwinds_to_the_root_as_with_libunwind():
    Path("in.melt").write_text(MELT)
    run(*mpirun(2), SONDE, "run", "-o", "m", *VERIFYING, need("lmp"), "-in", "in.melt", timeout=400)
    profile = Profile("m")
    assert profile.run["ranks"] == 2
    assert profile.trust["whole_share"] >= 0.999
    # A sample in a stub of the PLT is not compared, since those have no CFI here.
    assert profile.trust["verified"] > 0.9 * profile.metrics["CPUTIME (sec)"]["samples"] > 700
    assert profile.trust["disagreements"] == 0
    assert profile.inclusive("main thread", re.compile("PairLJCut::compute")) > 0
    assert profile.inclusive("main thread", re.compile("MPI_(Send|Wait)")) > 0


def compile_with(protection, source, *flags):
    flags = ["-O2", "-march=armv8.2-a+sve", f"-mbranch-protection={protection}", *flags]
    run(need("cc"), *flags, "-o", "app", WORKLOADS / "aarch64" / source, "-pthread")


@pytest.mark.parametrize("protection", PROTECTIONS)
@pytest.mark.parametrize("vector_bytes", [16, 64])
def test_frames_that_hold_scalable_vectors(protection, vector_bytes):
    compile_with(protection, "vectors.c", "-fomit-frame-pointer")
    assert "DW_OP_bregx: 46" in run(need("readelf"), "--debug-dump=frames", "app").stdout
    sonde("run", "-o", "m", "-e", "CPUTIME@f1000", "./app", vector_bytes)
    profile = Profile("m")
    assert profile.trust["whole_share"] == 1 and profile.trust["guessed"] == 0
    assert profile.inclusive("main", "keeps_vectors", "add_up") == profile.inclusive("add_up") > 0.05
    assert profile.inclusive("main", "keeps_vectors", "handle") == profile.inclusive("handle") > 0.05


@pytest.mark.parametrize("protection", PROTECTIONS)
@pytest.mark.parametrize("frames", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_a_thread_that_blocks_in_a_leaf_has_its_callers(protection, frames):
    compile_with(protection, "leaves.c", frames)
    sonde("run", "-o", "m", "./app")
    profile = Profile("m")
    assert profile.trust["whole_share"] == 1
    for path in [
        ("main", "rest", "nap"),
        ("application thread", "contend", re.compile("pthread_mutex_lock")),
    ]:
        assert profile.inclusive(*path, metric="BLOCKED", thread="0-") > 0.25
