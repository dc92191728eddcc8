"""Debian's programs on two ranks, with an uneven division of their work and with its fix.

Each function writes the inputs here, and returns the two commands and what finds the seconds in their output.
"""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from harness import need, run
from real_programs import packaged


class Job(NamedTuple):
    uneven: list
    fixed: list
    seconds: str  # a pattern; its last match counts


def lammps():
    """Its `balance` example, without and with `fix balance`."""
    text = packaged("/usr/share/lammps/examples/balance/in.balance")
    text = re.sub(r"(?m)^run\s.*", "run 1500", text).replace(" f_10[3] f_10", "")
    Path("in.fixed").write_text(text)
    Path("in.plain").write_text(re.sub(r"(?m)^fix\s+10 .*", "", text))
    program = [need("lmp"), "-var", "x", 300, "-var", "y", 120, "-var", "d", 120, "-in"]
    return Job([*program, "in.plain"], [*program, "in.fixed"], r"Loop time of (\S+)")


def gromacs():
    """A slab of water at one end of its box, without and with dynamic load balancing."""
    tool = [need("gmx"), "-quiet", "-nobackup"]
    Path("topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[system]\nslab\n[molecules]\n'
    )
    Path("md.mdp").write_text(
        "nsteps=600\ndt=0.001\ncoulombtype=reaction-field\ntcoupl=v-rescale\ntc-grps=System\ntau-t=0.1\n"
        "ref-t=300\ngen-vel=yes\ngen-seed=1\n"
    )
    run(*tool, "solvate", "-cs", "spc216", "-box", 8, 3, 3, "-p", "topol.top", "-o", "water.gro")
    run(
        *tool, "editconf", "-f", "water.gro", "-box", 13, 3.2, 3.2, "-center", 4.4, 1.6, 1.6, "-o", "slab.gro"
    )
    Path("relax.mdp").write_text("integrator=steep\nnsteps=40\ncoulombtype=reaction-field\n")
    run(*tool, "grompp", "-f", "relax.mdp", "-c", "slab.gro", "-o", "relax.tpr", "-maxwarn", 3)
    run(*tool, "mdrun", "-deffnm", "relax", "-nt", 1)
    run(*tool, "grompp", "-f", "md.mdp", "-c", "relax.gro", "-o", "md.tpr", "-maxwarn", 3)
    program = [need("gmx_mpi"), *tool[1:], "mdrun", "-s", "md.tpr", "-ntomp", 1, "-dd", 2, 1, 1, "-noconfout"]
    return Job([*program, "-dlb", "no"], [*program, "-dlb", "yes"], r"Time: +\S+ +(\S+)")


def decompose(case, settings, option):
    header = "FoamFile{version 2.0; format ascii; class dictionary; object decomposeParDict;}"
    Path(case, "system/decomposeParDict").write_text(f"{header}\n{settings}\n")
    run(need("decomposePar"), "-case", case, option)


def openfoam():
    """simpleFoam's pitzDaily, divided 3 to 1 and evenly."""
    os.environ["WM_PROJECT_DIR"] = "/usr/share/openfoam"
    example = Path("/usr/share/doc/openfoam-examples/examples/incompressible/simpleFoam/pitzDaily")
    control = packaged(example / "system/controlDict").partition("\nfunctions")[0]
    for case, first_strips in ("uneven", 3), ("fixed", 2):
        shutil.copytree(example, case, dirs_exist_ok=True)
        Path(case, "system/controlDict").write_text(re.sub(r"(?m)^endTime.*", "endTime 90;", control))
        run(need("blockMesh"), "-case", case)
        decompose(case, "numberOfSubdomains 4; method simple; coeffs{n (4 1 1);}", "-cellDist")
        head, _, strips = Path(case, "constant/cellDecomposition").read_text().partition("\n(")
        halves = strips.translate(str.maketrans("0123", ("0" * first_strips).ljust(4, "1")))
        Path(case, "constant/halves").write_text(f"{head}\n({halves}")
        decompose(case, 'numberOfSubdomains 2; method manual; coeffs{dataFile "halves";}', "-force")
    program = [need("simpleFoam"), "-parallel", "-case"]
    return Job([*program, "uneven"], [*program, "fixed"], r"ExecutionTime = (\S+)")


JOBS = {"lammps": lammps, "gromacs": gromacs, "openfoam": openfoam}
