"""The programs of tests/workloads/calls/ranks.c, built once for each MPI."""

from functools import cache
from pathlib import Path

from harness import WORKLOADS, need, run, venv_python


@cache
def build(compiler, directory):
    program = Path(directory) / Path(compiler).name / "ranks"
    program.parent.mkdir(exist_ok=True)
    run(compiler, "-O1", "-g", "-w", WORKLOADS / "calls/ranks.c", "-o", program)
    return program


def tool(name, flavour):
    """`mpicc` or `mpirun`, of "openmpi", "mpich", or "abi": MPICH 5 with the standard's binary interface."""
    if flavour != "abi":
        return need(f"{name}.{flavour}")
    return venv_python("mpich").with_name({"mpicc": "mpicc_abi"}.get(name, name))


def program_for(flavour, tmp_path_factory):
    return build(tool("mpicc", flavour), tmp_path_factory.getbasetemp())
