"""A portable tree as a tarball and as a wheel."""

import base64
import hashlib
import os
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

# A wheel holds no links. The front command goes by the name under which it was started.
LINK_AS_SCRIPT = """#!/bin/bash
exec -a "$0" "$(dirname "$(readlink -f "$0")")/{target}" "$@"
"""


def write_tarball(tree: Path, output: Path, name: str) -> Path:
    def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        return member

    path = output / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(tree, name, filter=without_owner)
    return path


def metadata(version: str) -> str:
    return (
        f"Metadata-Version: 2.1\nName: sonde\nVersion: {version}\n"
        "Summary: A sampling profiler for parallel programs\n"
        "License: BSD-3-Clause, and others for the bundled libraries\n"
    )


def wheel_members(tree: Path, stem: str) -> Iterator[tuple[str, bytes, bool]]:
    """Each file's name, its content and whether it is executable.

    The tree goes to the environment's prefix as it is. So `sonde` is the program itself, and no rank
    starts a Python to reach it.
    """
    for path in sorted(tree.rglob("*")):
        name = f"{stem}.data/data/{path.relative_to(tree)}"
        if path.is_symlink():
            yield name, LINK_AS_SCRIPT.format(target=os.readlink(path)).encode(), True
        elif path.is_file():
            yield name, path.read_bytes(), os.access(path, os.X_OK)
    yield "sonde.py", (tree / "lib/sonde/python/sonde.py").read_bytes(), False
    documents = tree / "share/doc/sonde"
    yield f"{stem}.dist-info/licenses/LICENSE", (documents / "LICENSE").read_bytes(), False
    for path in sorted((documents / "licenses").rglob("*")):
        if path.is_file():
            yield f"{stem}.dist-info/{path.relative_to(documents)}", path.read_bytes(), False


def write_wheel(tree: Path, output: Path, version: str, platform: str) -> Path:
    stem, tag = f"sonde-{version}", f"py3-none-{platform}"
    path = output / f"{stem}-{tag}.whl"
    record = []
    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, content: bytes, is_executable: bool = False) -> None:
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if is_executable else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            record.append(f"{name},sha256={digest},{len(content)}\n")

        for member in wheel_members(tree, stem):
            add(*member)
        add(f"{stem}.dist-info/METADATA", metadata(version).encode())
        header = f"Wheel-Version: 1.0\nGenerator: sonde\nRoot-Is-Purelib: false\nTag: {tag}\n"
        add(f"{stem}.dist-info/WHEEL", header.encode())
        add(f"{stem}.dist-info/RECORD", "".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode())
    return path
