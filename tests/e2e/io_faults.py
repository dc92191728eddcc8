"""Planted faults of I/O, which the tests name and the benchmark fixes."""

import sys
from dataclasses import dataclass

from harness import WORKLOADS, need, run, venv_python, workload


@dataclass(frozen=True)
class Fault:
    source: str
    name: str  # which a comment at the end of the guilty line repeats
    count: int  # for about a tenth of a second; once fixed, that makes under 1,000 calls
    kind: str
    says: str
    remedy: str  # a word of it

    def __str__(self):
        return f"{self.source}-{self.name}"

    def line(self):
        lines = (WORKLOADS / "io" / self.source).read_text().splitlines()
        (number,) = (
            n for n, text in enumerate(lines, 1) if text.removesuffix(" */").endswith(f" {self.name}")
        )
        return number

    def program(self):
        path = WORKLOADS / "io" / self.source
        if path.suffix == ".py":
            return [sys.executable if self.kind == "system_calls" else venv_python("python-tools"), path]
        if path.suffix == ".f90":
            run(need("gfortran"), "-O1", "-g", "-o", "records", path)
            return ["./records"]
        return [workload(path.stem)]

    def prepare(self, count, *fixed):
        """Makes any input, and gives the command. `fixed` is nothing, or that word."""
        program = self.program()
        if self.name == "parses":
            run(*program, "formats", count, *fixed)
        return [*program, self.name, count, *fixed]


FAULTS = [
    Fault(
        "small_calls.c", "flushes", 100_000, "system_calls", "100,000 small writes to records.log", "fflush"
    ),
    Fault("small_calls.c", "reads", 300_000, "system_calls", "300,001 small reads from input.dat", "1 MiB"),
    Fault("small_calls.c", "reopens", 30_000, "system_calls", "opens history.log 30,000 times", "once"),
    Fault("streams.cpp", "ends_lines", 100_000, "system_calls", "100,000 small writes to steps.log", "endl"),
    Fault("records.f90", "flushes", 100_000, "system_calls", "100,000 small writes to steps.log", "flush"),
    Fault("script.py", "flushes", 100_000, "system_calls", "100,000 small writes to steps.log", "flush=True"),
    Fault("script.py", "reopens", 15_000, "system_calls", "opens history.log 15,000 times", "once"),
    Fault("streams.cpp", "formats", 500_000, "formatted_output", "of text for field.txt", "binary"),
    Fault("records.f90", "formats", 200_000, "formatted_output", "of text for field.txt", "unformatted"),
    Fault("script.py", "formats", 300_000, "formatted_output", "of text for field.txt", "numpy.save"),
    Fault("streams.cpp", "parses", 600_000, "formatted_input", "of text from field.txt", "binary"),
    Fault("script.py", "parses", 700_000, "formatted_input", "of text from field.txt", "numpy.load"),
]
# How long a sync takes depends on the disk, and in memory it takes no time.
SYNCS = Fault("small_calls.c", "syncs", 500, "system_calls", "syncs journal.dat 500 times", "once")
