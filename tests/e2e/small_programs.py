"""Compiling a few lines of source in a test, measuring them, and reading the report's JSON."""

import json
from pathlib import Path

from harness import need, run, sonde

# Runs for some CPU time whatever the machine. All on one line, so that it shifts no other.
SPIN = "static volatile double sink; enum { TURNS = 20000000 };\n"


def compile_program(files, flags="-O2 -g", compiler="gcc", output="app"):
    """`files` maps paths to their text. Headers are only written."""
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    run(need(compiler), *(path for path in files if not path.endswith(".h")), *flags.split(), "-o", output)
    return Path(output).absolute()


def sample(*command, output="m", **options):
    sonde("run", "-e", "CPUTIME@f1000", "-o", output, *command, **options)
    return output


def report(*arguments, **options):
    return json.loads(sonde("report", *arguments, "-f", "json", **options).stdout)


def functions(source="m", **options):
    """The rows of the flat view, with `share` for the inclusive part of the total."""
    data = report(source, "--view", "flat", "--by", "function", **options)
    rows = [row for row in data["rows"] if row["depth"] == 0]
    return [{**row, "share": row["inclusive"] / data["total"]} for row in rows]


def share(name, source="m", **options):
    return sum(row["share"] for row in functions(source, **options) if row["name"] == name)
