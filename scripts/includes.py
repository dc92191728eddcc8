#!/usr/bin/env python3
"""includes.py FILE...: checks the direction of includes, and that <cstdint> is not had only by accident.

A file of the second kind builds with GCC 12, and not with later ones, whose headers include less.
"""

import functools
import re
import sys
from pathlib import Path

# A folder includes only from those before it. docs/architecture.md says what each holds.
RUNTIME = (
    "api format arch base unwind store time python handler helper sources runtime plugins launcher events"
    " site doctor"
)
STRUCTURE = "elf/ arch/ flow/ code/ dwarf/ hpcstruct/ cache. recover. main."
LAYERS = [
    "common/",
    *(f"hpcrun-like/{folder}/" for folder in RUNTIME.split()),
    "structure/",
    *(f"structure/{part}" for part in STRUCTURE.split()),
    "prof-db/",
    "viewer-cli/",
    "driver/",
    "",
]


def layer_of(path: str) -> int:
    return LAYERS.index(max((layer for layer in LAYERS if path.startswith(layer)), key=len))


def upward_includes(path: Path) -> list[str]:
    headers = re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE)
    return [header for header in headers if layer_of(header) > layer_of(str(path))]


def uses_integers(path: Path) -> bool:
    return re.search(r"std::u?int\w+_t", re.sub("//.*", "", path.read_text())) is not None


@functools.cache
def sees_cstdint(path: Path) -> bool:
    text = path.read_text() if path.is_file() else ""
    headers = re.findall(r'^#include "(.+)"', text, re.MULTILINE)
    return "#include <cstdint>" in text or any(
        sees_cstdint(Path(header)) or sees_cstdint(path.parent / header) for header in headers
    )


def main() -> int:
    paths = [Path(name) for name in sys.argv[1:]]
    faults = [
        f"{path}: include <cstdint>" for path in paths if uses_integers(path) and not sees_cstdint(path)
    ]
    faults += [f"{path}: {header} is in a higher layer" for path in paths for header in upward_includes(path)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
