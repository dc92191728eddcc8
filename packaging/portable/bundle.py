"""Puts into an installed tree all that it needs but the C library.

The tools' libraries go to lib/sonde/tools, which only the tools search. Those that may enter the measured
process get names of Sonde's own: the loader hands out a loaded library to whoever asks for its name, so under
their real names they would take the place of the program's.
"""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

OLDEST_GLIBC = (2, 28)
PART_OF_GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|pthread|rt)\.so\.\d+")
TOOL_LIBRARIES = "lib/sonde/tools"
# A binary loads only if its segments are aligned to the kernel's pages.
LARGEST_PAGES = {"x86_64": 4096, "aarch64": 65536}

# The runtime asks for the first of each group by this name, and that one needs the others.
RENAMED = {
    "libunwind-x86_64.so.8": "libsonde-bundled-unwind.so.0",
    "libunwind-aarch64.so.8": "libsonde-bundled-unwind.so.0",
    "libunwind.so.8": "libsonde-bundled-unwind-base.so.0",
    "liblzma.so.5": "libsonde-bundled-lzma.so.0",
    "libpapi.so": "libsonde-bundled-papi.so.0",
    "libpfm.so.4": "libsonde-bundled-pfm.so.0",
}

# For a system that has no descriptions of its own, such as a container.
TERMINALS = "linux screen screen-256color tmux tmux-256color vt100 xterm xterm-256color"


def output_of(*command: object) -> str:
    return subprocess.run(
        [str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def machine_of(binary: Path) -> str:
    with binary.open("rb") as file:
        return {62: "x86_64", 183: "aarch64"}[int.from_bytes(file.read(20)[18:], "little")]


def binutil(name: str, binary: Path, *options: object) -> str:
    """Runs the version of `strip` or `readelf` that knows the binary's processor."""
    machine = machine_of(binary)
    prefix = "" if machine == platform.machine() else f"{machine}-conda-linux-gnu-"
    return output_of(prefix + name, *options, binary)


def binaries_in(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink())
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def libraries_needed_by(binary: Path) -> list[str]:
    """Leaves out those of glibc."""
    dynamic = binutil("readelf", binary, "--dynamic")
    names = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    return [name for name in names if not PART_OF_GLIBC.fullmatch(name)]


def is_dynamic_tool(binary: Path) -> bool:
    return binary.suffix != ".so" and "(NEEDED)" in binutil("readelf", binary, "--dynamic")


def forget_environment(library: Path, environment: Path) -> None:
    """conda writes its own path into some libraries: ncurses would look there for terminals."""

    def under_usr(found: re.Match[bytes]) -> bytes:
        return found[0].replace(bytes(environment), b"/usr").ljust(len(found[0]), b"\0")

    library.write_bytes(re.sub(re.escape(bytes(environment)) + rb"[^\0]*", under_usr, library.read_bytes()))


def bundle_libraries(tree: Path, environment: Path) -> list[Path]:
    """Returns the files of the environment that were copied."""
    copied = []

    def copy(name: str, target: Path) -> None:
        copied.append((environment / "lib" / name).resolve())
        target.parent.mkdir(exist_ok=True)
        binutil("strip", copied[-1], "--strip-unneeded", "-o", target)
        forget_environment(target, environment)

    # DT_RPATH, unlike DT_RUNPATH, comes before the older libstdc++ that a module puts on LD_LIBRARY_PATH.
    def search_first(binary: Path, folders: str) -> None:
        output_of("patchelf", "--force-rpath", "--set-rpath", folders, binary)

    for binary in binaries_in(tree):
        binutil("strip", binary, "--strip-debug")
    for library in tree.rglob("*.so"):
        output_of("patchelf", "--set-rpath", "$ORIGIN", library)

    tools = [path for path in binaries_in(tree / "libexec") if is_dynamic_tool(path)]
    for tool in tools:
        search_first(tool, f"$ORIGIN/../../{TOOL_LIBRARIES}:$ORIGIN/../../lib/sonde")
    (capstone,) = environment.glob("lib/libcapstone.so.?")  # which the tools load when they need it
    pending = [capstone.name, *(name for tool in tools for name in libraries_needed_by(tool))]
    while pending:
        target = tree / TOOL_LIBRARIES / pending.pop()
        if not target.exists():
            copy(target.name, target)
            search_first(target, "$ORIGIN")
            pending += libraries_needed_by(target)

    # A cross build has no PAPI for its processor, and relies on the site's.
    machine = machine_of(tree / "bin/sonde")
    pending = [f"libunwind-{machine}.so.8", *(["libpapi.so"] if machine == platform.machine() else [])]
    while pending:
        name = pending.pop()
        target = tree / "lib/sonde" / RENAMED[name]
        if target.exists():
            continue
        copy(name, target)
        search_first(target, "$ORIGIN")
        output_of("patchelf", "--set-soname", target.name, target)
        for needed in libraries_needed_by(target):
            output_of("patchelf", "--replace-needed", needed, RENAMED[needed], target)
            pending.append(needed)
    return copied


def bundle_terminal_descriptions(tree: Path, environment: Path) -> None:
    for name in TERMINALS.split():
        target = tree / "share/sonde/terminfo" / name[0] / name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(next((environment / "share/terminfo").glob(f"*/{name}")), target)


def check_needs(tree: Path) -> None:
    """Exits if a binary needs a later glibc, small pages, or a library that it has no right to."""
    faults = []
    machine = machine_of(tree / "bin/sonde")
    for binary in binaries_in(tree):
        if machine_of(binary) != machine:
            faults.append(f"{binary} is not for {machine}")
        alignments = re.findall(r"LOAD .* (0x\w+)$", binutil("readelf", binary, "--segments", "--wide"), re.M)
        if any(int(alignment, 16) < LARGEST_PAGES[machine] for alignment in alignments):
            faults.append(f"{binary} cannot be loaded with pages of {LARGEST_PAGES[machine]} bytes")
        versions = binutil("readelf", binary, "--version-info")
        for major, minor in re.findall(r"GLIBC_(\d+)\.(\d+)", versions.partition("Version needs")[2]):
            if (int(major), int(minor)) > OLDEST_GLIBC:
                faults.append(f"{binary} needs glibc {major}.{minor}")
        enters_program = binary.parent == tree / "lib/sonde"
        folder = tree / ("lib/sonde" if enters_program else TOOL_LIBRARIES)
        for name in libraries_needed_by(binary):
            if not (folder / name).exists():
                faults.append(f"{binary} needs {name}")
    if faults:
        sys.exit("\n".join(faults))
