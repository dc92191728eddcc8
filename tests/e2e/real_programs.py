"""Debian's LAMMPS and hpcc. Each function writes an input here and returns the command."""

import re
from pathlib import Path

import pytest
from harness import need


def packaged(path):
    return Path(path).read_text() if Path(path).exists() else pytest.skip(f"{path} is not installed")


def with_blas(name):
    """The environment that selects one of Debian's BLAS libraries, whichever is the machine's default."""
    for library in Path("/usr/lib").glob(f"*/{name}/libblas.so.3"):
        return {"LD_LIBRARY_PATH": str(library.parent)}
    pytest.skip(f"{name} is not installed")


def lammps(steps):
    text = packaged("/usr/share/lammps/examples/melt/in.melt")
    Path("in.melt").write_text(re.sub(r"(?m)^run\s.*", f"run {steps}", text))
    return [need("lmp"), "-in", "in.melt"]


def hpcc(size):
    """For two ranks."""
    text = re.sub(r"(?m)^\d+( +Ps)", r"1\1", packaged("/usr/share/doc/hpcc/examples/_hpccinf.txt"))
    Path("hpccinf.txt").write_text(re.sub(r"(?m)^\d+( +Ns)", rf"{size}\1", text))
    return [need("hpcc")]
