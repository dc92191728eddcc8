"""Reads a database or a directory of measurements as users' scripts do: through `sonde report`'s JSON.

    profile = Profile("measurements")
    profile.inclusive("solve", rank=1)                  # seconds under `solve`, recursion counted once
    profile.inclusive("main", "solve", metric="GKER")   # under a `solve` that `main` leads to
    profile.paths(thread=0)                             # {("main thread", ..., "solve(int)"): seconds}
    profile.trust["whole_share"], profile.run["ranks"], profile.processes[0]["ending"]

A name is a function's whole name, its name without parameters, or a compiled regular expression to search
for. Every query takes `metric`, `rank`, `thread` and `process` (an id in `processes`).
"""

import json
import re
from collections import defaultdict
from functools import cached_property

from harness import sonde


def is_named(frame, name):
    if isinstance(name, re.Pattern):
        return name.search(frame) is not None
    return frame == name or frame.startswith(name + "(")


def passes_through(path, *names):
    """Whether the path has frames of these names, in this order, with any others between them."""
    frames = iter(path)
    return all(any(is_named(frame, name) for frame in frames) for name in names)


class Profile:
    def __init__(self, path):
        self.path = path
        self._reports = {}

    def report(self, view, *options, metric=None, rank=None, thread=None, process=None):
        """One view's JSON, as docs/json.md describes it."""
        choices = {"--metric": metric, "--ranks": rank, "--threads": thread, "--processes": process}
        words = ("--view", view, *options, *(f"{k}={v}" for k, v in choices.items() if v is not None))
        if words not in self._reports:
            self._reports[words] = json.loads(sonde("report", self.path, "--format", "json", *words).stdout)
        return self._reports[words]

    def text(self, *options):
        """The text report with its line breaks undone, to look for sentences in."""
        return " ".join(sonde("report", self.path, *options).stdout.split())

    def rows(self, *options, **choices):
        """The top-down view with its loops and lines. Each row's `above` lists its ancestors."""
        rows = self.report("top-down", *options, **choices)["rows"]
        for row in rows:
            parent = None if row["parent"] is None else rows[row["parent"]]
            row["above"] = [*parent["above"], parent] if parent else []
        return rows

    def paths(self, **choices):
        """The cost of each call path itself. A path starts with its entry, such as "main thread"."""
        costs = defaultdict(float)
        for row in self.rows("--frames-only", **choices):
            if row["exclusive"]:
                costs[tuple(frame["name"] for frame in [*row["above"], row])] += row["exclusive"]
        return dict(costs)

    def total(self, **choices):
        return self.report("top-down", "--frames-only", **choices)["total"]

    def inclusive(self, *names, **choices):
        """The cost of the paths that pass through these names; 0 if none does."""
        return sum(cost for path, cost in self.paths(**choices).items() if passes_through(path, *names))

    def exclusive(self, *names, **choices):
        """The cost of the paths that pass through these names and end in the last."""
        return sum(
            cost
            for path, cost in self.paths(**choices).items()
            if is_named(path[-1], names[-1]) and passes_through(path[:-1], *names[:-1])
        )

    @cached_property
    def summary(self):
        return self.report("summary")

    @property
    def run(self):
        """command, ranks, threads, child_processes, wall_seconds, runs_found, ..."""
        return self.summary["run"]

    @property
    def trust(self):
        """samples, whole_share, lost, sampled_seconds, kernel_seconds, ranks_ended_early, ..."""
        return self.summary["trust"]

    @property
    def processes(self):
        """id, rank, is_child, pid, program, ending, exit_status, threads, samples, value, ..."""
        return self.summary["processes"]

    @property
    def metrics(self):
        """By name: unit, total, event, samples and multiplexed."""
        return {metric["name"]: metric for metric in self.summary["metrics"]}

    @property
    def findings(self):
        """Those about the program. On a busy machine any real run also waits for cores, and is told so."""
        return [finding for finding in self.summary["findings"] if finding["kind"] != "shared_core"]

    @property
    def warnings(self):
        return [warning["text"] for warning in self.summary["warnings"]]

    @property
    def notes(self):
        return [note["text"] for note in self.summary["notes"]]
