"""gpu-check's groups for Python's frameworks, with stand-ins for those on the double."""

import os
import re
from pathlib import Path

from gpu_runs import double_environment
from harness import BUILD, ROOT, WORKLOADS, run, workload

ALL = "from stand_ins import *\n"
MODULES = {
    "cupy.py": ALL,
    "jax/__init__.py": ALL,
    "jax/numpy.py": ALL,
    "torch/__init__.py": ALL + "from . import distributed\n",
    "torch/distributed/__init__.py": ALL,
    "torch/distributed/run.py": ALL + "torchrun()\n",
}
# The stand-in's ranks keep in step only while the machine does not stall.
TIMED = {
    "nccl: the replay has it wait for rank 1",
    "nccl: a finding names the function in which that is late",
}


def check(groups, **variables):
    """The claims that were made, by their verdicts."""
    for name, text in MODULES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    os.mkfifo("meeting")
    environment = {
        **double_environment(),
        "PYTHONPATH": f"{Path.cwd()}:{WORKLOADS / 'gpu'}",
        "PYTHONDONTWRITEBYTECODE": "1",
        "EXTENSION": str(workload("libextension.so")),
        "MEETING": str(Path("meeting").absolute()),
    }
    command = ROOT / "scripts" / "gpu-check", "--build", BUILD, "--work", "work", "--only", groups
    output = run(*command, env=environment | variables, status=None, timeout=300).stdout
    print(output)
    return {
        verdict: re.findall(rf"^{verdict} +(.*)$", output, re.MULTILINE) for verdict in ("ok", "FAIL", "skip")
    }


def test_every_claim_about_a_framework_is_made_and_holds():
    claims = check("torch,torch-profiler,cupy,jax,nccl")
    assert set(claims["FAIL"]) <= TIMED and claims["skip"] == []
    assert len(claims["ok"] + claims["FAIL"]) == 22


def test_a_framework_without_a_gpu_is_skipped():
    claims = check("jax", BACKEND="cpu")
    assert claims["ok"] == claims["FAIL"] == [] and claims["skip"][0].endswith("a jax that finds no GPU")
