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

# Debian's packages, from scripts/debian-libraries. Only a cross build has those after the first three.
FROM_DEBIAN = {
    "zydis": ("libzydis-dev", "MIT"),
    "zycore": ("libzycore-dev", "MIT"),
    "libiberty": ("libiberty-dev", "LGPL-2.0-or-later"),
    "elfutils": ("libdw-dev", "LGPL-3.0-or-later OR GPL-2.0-or-later"),
    "libcapstone": ("libcapstone-dev", "BSD-3-Clause"),
    "libpfm4": ("libpfm4-dev", "MIT"),
    "libunwind": ("libunwind-dev", "MIT"),
    "pugixml": ("libpugixml-dev", "MIT"),
}
DEBIAN_LISTS = Path(__file__).parents[2] / "scripts/conda"

INTRODUCTION = """\
Sonde's packages hold these parts of other projects. Their licences are in the folders beside this file.
The source of each build is with its distributor, under the name and version given here.
The libraries in lib/sonde/tools may be replaced by other builds of them. bin/sonde holds parts of glibc
(sysroot), and the tools parts of libiberty and, if it is Debian's, of elfutils: scripts/package in Sonde's
source links them again.

"""


def licence_files(package: dict[str, Any]) -> Path:
    folder = Path(package["extracted_package_dir"]) / "info/licenses"
    if not folder.is_dir():
        sys.exit(f"{folder} is gone from conda's cache. Remove build/conda, and try again.")
    return folder


def packages_in(environment: Path) -> dict[str, dict[str, Any]]:
    records = (json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json")))
    return {record["name"]: record for record in records}


def add_licences(tree: Path, environments: list[Path], bundled: list[Path]) -> None:
    target = tree / FOLDER
    environment, tools = environments[0], packages_in(environments[-1])
    packages = {name: tools[name] for name in tools if COMPILED_IN.fullmatch(name)} | packages_in(environment)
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
            environments[-1] / "share/licenses/gcc" if is_gccs else licence_files(package), target / name
        )

    listed = "".join(path.read_text() for path in sorted(DEBIAN_LISTS.glob("debian-*.txt")))
    for name, (debian_name, licence) in FROM_DEBIAN.items():
        notice = environment / "share/doc" / debian_name / "copyright"
        if not notice.exists():
            continue
        version = re.findall(rf"/{debian_name}_([^_]+)_", listed)[0]
        lines.append(f"{name} {version}, from Debian's {debian_name}: {licence}")
        (target / name).mkdir()
        shutil.copy(notice, target / name)
        files = {
            file for file in files if not file.lower().startswith("lib/" + debian_name.removesuffix("-dev"))
        }
    if files:
        sys.exit(f"no licence is known for {', '.join(files)}")

    # PAPI's package includes libpfm4, whose licence is only in its headers.
    if "papi" in packages:
        lines.append("libpfm4, as part of papi: MIT")
        (target / "libpfm4").mkdir()
        header = (environment / "include/perfmon/pfmlib.h").read_text()
        (target / "libpfm4/COPYING").write_text(header[: header.index("*/")] + "*/\n")

    # The LGPL and GCC's exception both refer to the GPL, and come without it.
    shutil.copy(licence_files(tools["patchelf"]) / "COPYING", target / "GPL-3.0")
    (target / "README").write_text(INTRODUCTION + "\n".join(sorted(lines)) + "\n")
