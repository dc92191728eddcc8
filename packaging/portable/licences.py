"""The licences of all that a package holds of other projects, taken from the packages that it came in."""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

FOLDER = "share/doc/sonde/licenses"

# What is compiled into Sonde's own files, and so cannot be told from the libraries that were copied.
COMPILED_IN = re.compile(r"libboost-headers|nlohmann_json|opencl-headers|sysroot_.*")

# Debian's packages, from scripts/debian-libraries.
FROM_DEBIAN = {
    "zydis": ("libzydis-dev", "MIT"),
    "zycore": ("libzycore-dev", "MIT"),
    "libiberty": ("libiberty-dev", "LGPL-2.0-or-later"),
}

INTRODUCTION = """\
Sonde's packages hold these parts of other projects. Their licences are in the folders beside this file.
The source of each build is with its distributor, under the name and version given here.
The libraries in lib/sonde/tools may be replaced by other builds of them. bin/sonde holds parts of glibc
(sysroot), and the tools a part of libiberty: scripts/package in Sonde's source links them again.

"""


def licence_files(package: dict[str, Any]) -> Path:
    folder = Path(package["extracted_package_dir"]) / "info/licenses"
    if not folder.is_dir():
        sys.exit(f"{folder} is gone from conda's cache. Remove build/conda/package, and try again.")
    return folder


def add_licences(tree: Path, environment: Path, bundled: list[Path]) -> None:
    target = tree / FOLDER
    records = (json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json")))
    packages = {record["name"]: record for record in records}
    files = {str(path.relative_to(environment)) for path in bundled}
    lines = []
    for name, package in packages.items():
        if files.isdisjoint(package["files"]) and not COMPILED_IN.fullmatch(name):
            continue
        files.difference_update(package["files"])
        lines.append(
            f"{name} {package['version']} {package['build']}, from conda-forge: {package['license']}"
        )
        is_gccs = name in ("libgcc", "libstdcxx")
        shutil.copytree(
            environment / "share/licenses/gcc" if is_gccs else licence_files(package), target / name
        )

    for name, (debian_name, licence) in FROM_DEBIAN.items():
        lines.append(f"{name}, from Debian 12's {debian_name}: {licence}")
        (target / name).mkdir()
        shutil.copy(environment / "share/doc" / debian_name / "copyright", target / name)
    if unknown := [file for file in files if not file.startswith("lib/libZydis.")]:
        sys.exit(f"no licence is known for {', '.join(unknown)}")

    # PAPI's package includes libpfm4, whose licence is only in its headers.
    lines.append("libpfm4, as part of papi: MIT")
    (target / "libpfm4").mkdir()
    header = (environment / "include/perfmon/pfmlib.h").read_text()
    (target / "libpfm4/COPYING").write_text(header[: header.index("*/")] + "*/\n")

    # The LGPL and GCC's exception both refer to the GPL, and come without it.
    shutil.copy(licence_files(packages["patchelf"]) / "COPYING", target / "GPL-3.0")
    (target / "README").write_text(INTRODUCTION + "\n".join(sorted(lines)) + "\n")
