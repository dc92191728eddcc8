#!/usr/bin/env python3
"""Runs the commands in the manual's `console` blocks, and writes their output into the pages.

    scripts/manual.py [PAGE...]

Each page starts in a fresh copy of examples/, with build/bin/sonde on PATH. The output gets made-up paths
for those two folders. Run it on an idle machine, and read the pages afterwards: the words round an output
must still be true of it.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TASKS = [
    "tutorial",
    "slow",
    "scaling",
    "waits",
    "hangs",
    "memory",
    "compare",
    "python",
    "timeline",
    "gpu",
    "site",
]
PAGES = [ROOT / "README.md", *(ROOT / "docs" / f"{name}.md" for name in TASKS)]
BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.S | re.M)
ENDED_BY_TIMEOUT = 124  # as the example of a hang is
SETTINGS = {
    "COLUMNS": "100",
    "LC_ALL": "C.UTF-8",
    # Open MPI needs leave to run as root, as in a container.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # One core plays the GPU, and leaves the other to the host.
    "POCL_MAX_PTHREAD_COUNT": "1",
}


def output_of(command: str, directory: Path) -> str:
    path = f"{ROOT / 'build' / 'bin'}:{os.environ['PATH']}"
    result = subprocess.run(
        ["sh", "-c", command],
        cwd=directory,
        env={**os.environ, **SETTINGS, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        check=False,
    )
    # A pipe into `head` hides the status of what comes before it, but is then empty.
    if result.returncode not in (0, ENDED_BY_TIMEOUT) or ("|" in command and not result.stdout):
        sys.exit(f"`{command}` failed:\n{result.stderr}")
    return result.stdout.rstrip("\n") + "\n" if result.stdout else ""


def refresh(page: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch, "examples")
        shutil.copytree(ROOT / "examples", directory)

        def rerun(block: re.Match[str]) -> str:
            commands = re.findall(r"^\$ (.*)", block[0], re.M)
            return "".join(f"$ {command}\n{output_of(command, directory)}" for command in commands)

        text = BLOCK.sub(rerun, page.read_text(encoding="utf-8"))
    for real, shown in {f"{directory}/": "", directory: "/scratch/me", ROOT / "build": "/opt/sonde"}.items():
        text = text.replace(str(real), shown)
    page.write_text(re.sub(" +\n", "\n", text), encoding="utf-8")


if __name__ == "__main__":
    for chosen in [Path(name) for name in sys.argv[1:]] or PAGES:
        refresh(chosen)
