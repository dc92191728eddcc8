#!/usr/bin/env python3
"""includes.py FILE...: finds C++ files that get the fixed-width integers only by accident.

Such a file builds with GCC 12, and not with later ones, whose headers include less.
"""

import functools
import re
import sys
from pathlib import Path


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
    lacking = [path for path in paths if uses_integers(path) and not sees_cstdint(path)]
    for path in lacking:
        print(f"{path}: include <cstdint>", file=sys.stderr)
    return 1 if lacking else 0


if __name__ == "__main__":
    sys.exit(main())
