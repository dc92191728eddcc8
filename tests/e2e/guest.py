"""Runs the tests' programs on an emulated AArch64 machine, and the analysis of their measurements on this one.

scripts/aarch64-check sets SONDE_GUEST to a folder that has the machine's `root`, its `initrd`, and the `scratch`
in which the tests work. Both machines have that and the checkout under the same paths.
"""

from __future__ import annotations

import atexit
import os
import select
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path(os.environ["SONDE_GUEST"]) if "SONDE_GUEST" in os.environ else None
SLOWDOWN = 10  # of time limits
ANALYSING = {"prof", "report", "struct", "export", "diff"}
CROSS_TOOLS = {"cc": "gcc", "nm": "nm", "readelf": "readelf"}

# SVE as on A64FX, and QEMU's own cipher for pointer authentication, which is the faster.
PROCESSOR = "max,sve512=on,sme=off,pauth-impdef=on"
# The machine's clock counts instructions, 4 ns each, so a busy host does not bend its times.
CLOCK = "shift=2"


def read_status(machine: subprocess.Popen, seconds: float) -> int:
    said = b""
    while select.select([machine.stdout], [], [], seconds)[0] and (line := machine.stdout.readline()):
        if line.startswith(b"status "):
            return int(line.split()[1])
        said += line
    machine.kill()
    boot.cache_clear()
    pytest.fail(f"the emulated machine does not answer:\n{said.decode(errors='replace')}")


@cache
def boot() -> subprocess.Popen:
    shares = {"system": FOLDER / "root", "checkout": ROOT, "scratch": FOLDER / "scratch"}
    kernel_options = f"console=ttyAMA0 loglevel=1 panic=-1 checkout={ROOT} scratch={shares['scratch']}"
    command = ["qemu-system-aarch64", "-M", "virt", "-cpu", PROCESSOR, "-icount", CLOCK, "-smp", "2", "-m", "2G"]
    command += ["-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-append", kernel_options]
    command += ["-kernel", max(FOLDER.glob("root/boot/vmlinuz-*")), "-initrd", FOLDER / "initrd"]
    for tag, path in shares.items():
        command += ["-fsdev", f"local,id={tag},path={path},security_model=none,multidevs=remap"]
        command += ["-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"]
    machine = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    atexit.register(machine.kill)
    read_status(machine, 600)
    return machine


def for_this_machine(words: list[str]) -> list[str] | None:
    """The command that does the same here, or None if it has to be emulated."""
    name = Path(words[0]).name
    if name == "sonde" and words[1] in ANALYSING:
        return [str(ROOT / "build" / "bin" / "sonde"), *words[1:]]
    return [f"aarch64-linux-gnu-{CROSS_TOOLS[name]}", *words[1:]] if name in CROSS_TOOLS else None


def which(name: str) -> str | None:
    return f"/usr/bin/{name}" if name in CROSS_TOOLS or (FOLDER / "root/usr/bin" / name).exists() else None


def run(words: list[str], env: dict[str, str], timeout: float) -> subprocess.CompletedProcess:
    kept = {name: value for name, value in os.environ.items() if name.startswith(("OMPI_", "PRTE_"))}
    variables = [f"{name}={value}" for name, value in {"PATH": "/usr/bin", "HOME": "/root", **kept, **env}.items()]
    command = ["timeout", "--signal=KILL", str(SLOWDOWN * timeout), "env", "-i", *variables, *words]
    with tempfile.TemporaryDirectory(dir=FOLDER / "scratch") as folder:
        job, out, err = (Path(folder, name) for name in ("job", "out", "err"))
        job.write_text(f"cd {shlex.quote(os.getcwd())} && exec {shlex.join(command)} >{out} 2>{err}\n")
        machine = boot()
        machine.stdin.write(f"{job}\n".encode())
        status = read_status(machine, SLOWDOWN * timeout)
        printed = (path.read_text(errors="surrogateescape") for path in (out, err))
        return subprocess.CompletedProcess(words, 128 - status if status > 128 else status, *printed)
