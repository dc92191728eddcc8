"""Every view as JSON and CSV, and the text of those that need more than the plain made-up run."""

import json
import re

import pytest
from golden_files import UNICODE, check_golden
from harness import sonde
from made_up_runs import VIEWS, solver
from made_up_topics import gpu_run, io_run, kokkos_run, memory_run, mpi_run, openmp_run, waiting_run

TOPICS = {
    "mpi": mpi_run,
    "openmp": openmp_run,
    "kokkos": kokkos_run,
    "memory": memory_run,
    "io": io_run,
    "gpu": gpu_run,
}
# These keep the files short.
FEWER_ROWS = {"bottom-up": ["--depth", "2", "--limit", "3"], "timeline": ["--limit", "1"]}


def report(run, view, *options):
    return lambda: ["report", run(), "--view", view, *options]


def diff(view, *options):
    return lambda: ["diff", solver("old"), solver("new", slower=1.5), "--view", view, *options]


def scaling(*options):
    return lambda: ["diff", mpi_run("three"), mpi_run("six", ranks=6), *options]


TEXT_AND_DATA = {
    **{view: report(run, view) for view, run in TOPICS.items()},
    "summary-waiting": report(waiting_run, "summary"),
    "diff-scaling": scaling(),
    "diff-flat": diff("flat", "--by", "function", "--limit", "3"),
}
TEXT = {
    **TEXT_AND_DATA,
    **{f"summary-{view}": report(TOPICS[view], "summary") for view in ["gpu", "openmp"]},
    "mpi-many-ranks": report(lambda: mpi_run(ranks=18), "mpi", "--width", "120"),
    "diff-bottom-up": diff("bottom-up", "--depth", "2"),
    "diff-weak-scaling": scaling("--scaling", "weak", "--view", "top-down"),
}
DATA = {
    **TEXT_AND_DATA,
    **{view: report(solver, view, *FEWER_ROWS.get(view, [])) for view in VIEWS},
    "diff-summary": diff("summary"),
}


def rounded(text):
    """The last digits of a sum depend on the processor."""
    return re.sub(r"\d+\.\d{8,}(e-?\d+)?", lambda number: f"{float(number[0]):.7g}", text)


def in_order_of_keys(document):
    """The order of a document's tables is no promise, and that of a table's columns is."""

    def member(key, value):
        if isinstance(value, list) and value:
            return f'"{key}": [\n  ' + ",\n  ".join(map(json.dumps, value)) + "]"
        return f'"{key}": {json.dumps(value)}'

    return "{" + ",\n".join(member(*item) for item in sorted(document.items())) + "}\n"


@pytest.mark.parametrize("name", TEXT)
def test_text_reads_as_it_should(name):
    command = TEXT[name]()
    width = [] if "--width" in command else ["--width", "100"]
    check_golden(f"{name}.txt", sonde(*command, *width, env=UNICODE).stdout)


@pytest.mark.parametrize("name", DATA)
def test_json_and_csv_keep_their_keys_and_values(name):
    command = DATA[name]()
    document = json.loads(sonde(*command, "--format", "json").stdout)
    check_golden(f"{name}.json", rounded(in_order_of_keys(document)))
    check_golden(f"{name}.csv", rounded(sonde(*command, "--format", "csv").stdout))
