#!/usr/bin/env python3
"""Runs clang-tidy on all cores, except on files that passed before with the same inputs.

Most of its time goes to headers, so the sources that a unity build joins are checked together.

Usage: tidy.py CLANG-TIDY BUILD-DIRECTORY FILE...
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sonde-lint"
INCLUDE = re.compile(r'^\s*#\s*include\s+["<]([^">]+)[">]', re.MULTILINE)
# For test programs and examples, which the tests compile themselves.
STANDALONE_FLAGS = [f"-I{ROOT}", f"-I{ROOT}/hpcrun-like/api", "-D_GNU_SOURCE"]
AARCH64_FLAGS = ["--target=aarch64-linux-gnu", "-march=armv8.2-a+sve"]


def project_inputs(file: Path, seen: set[Path]) -> set[Path]:
    """The file, and the project's headers that it includes."""
    seen.add(file)
    for name in INCLUDE.findall(file.read_text()):
        for header in (file.parent / name, ROOT / name, ROOT / "hpcrun-like/api" / name):
            if header.is_file() and header.resolve() not in seen:
                project_inputs(header.resolve(), seen)
    return seen


def mpi_flags() -> list[str]:
    found = subprocess.run(["pkg-config", "--cflags-only-I", "ompi"], capture_output=True, text=True)
    return [flag.replace("-I", "-isystem", 1) for flag in found.stdout.split()]


def main(tidy: str, build: str, files: list[str]) -> int:
    entries = json.loads((Path(build) / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    version = subprocess.run([tidy, "--version"], capture_output=True, check=True).stdout
    settings = version + (ROOT / ".clang-tidy").read_bytes()
    standalone = STANDALONE_FLAGS + mpi_flags()
    PASSED.mkdir(parents=True, exist_ok=True)
    unit_of = {
        Path(source).resolve(): unit
        for unit in commands
        if unit.parent.name == "Unity"
        for source in INCLUDE.findall(unit.read_text())
    }
    units = dict.fromkeys(unit_of.get(file, file) for file in (Path(name).resolve() for name in files))

    def check(file: Path) -> bool:
        digest = hashlib.sha256(settings + commands.get(file, "").replace(str(ROOT), "").encode())
        for source in sorted(project_inputs(file, set())):
            digest.update(source.read_bytes().replace(bytes(ROOT), b""))
        stamp = PASSED / digest.hexdigest()
        if stamp.exists():
            return True
        if file in commands:
            options = ["-p", build, "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]
        else:
            options = ["--", *standalone, *(["-std=c++20"] if file.suffix == ".cpp" else [])]
            options += AARCH64_FLAGS if file.parent.name == "aarch64" else []
        result = subprocess.run([tidy, "--quiet", file, *options], capture_output=True, text=True)
        if result.returncode == 0:
            stamp.touch()
        else:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, units))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2], sys.argv[3:]))
