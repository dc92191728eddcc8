"""What has to hold for each version of CPython."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import ROOT, need, run
from measuring import measure_command
from profiles import passes_through
from pythons import SCRIPTS, for_each_python, native_library

UNREADABLE = "<unreadable Python frames>"


def offsets_in_headers(python):
    include = Path(python.config["include"])
    if not (include / "Python.h").exists():
        pytest.skip(f"Python {python.version} has no headers installed")
    paths = [f"-I{include / part}" for part in ("", "internal", "internal/mimalloc")]
    run(need("cc"), "-xc", SCRIPTS / "offsets.c.in", *paths, "-o", "offsets")
    return [line.split() for line in run("./offsets").stdout.splitlines()]


@for_each_python
def test_the_table_agrees_with_the_headers(python):
    offsets = [entry for entry in offsets_in_headers(python) if entry[0] != "frame_in_object"]
    assert len(offsets) >= 19
    Path("check.cpp").write_text(
        '#include "hpcrun-like/python/layout.hpp"\nusing namespace sonde::python;\n'
        f"constexpr Layout row = *find_layout({python.minor}, {int(python.free_threaded)});\n"
        + "".join(f"static_assert({'row.' * ('.' in name)}{name} == {value});\n" for name, value in offsets)
    )
    run(need("c++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT}", "check.cpp")


def line_of(marker):
    lines = (SCRIPTS / "known_times.py").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {marker}"))


@for_each_python
def test_known_times(python):
    profile = measure_command(
        "-e", "CPUTIME@f1000", python.path, SCRIPTS / "known_times.py", native_library()
    )
    spent = json.loads(profile.printed)
    main = ("main thread", "<module>", "main")
    found = {
        "calls_native": profile.inclusive(*main, "calls_native", "native_spin"),
        "called_back": profile.inclusive(*main, "calls_back", "native_call_back", "called_back", "burn"),
        "generator": profile.inclusive(*main, "generator", "burn"),
        "coroutine": profile.inclusive(*main, "run", "awaits", "coroutine", "burn"),
        "on_thread": profile.inclusive("application thread", "on_thread", "burn"),
    }
    for marker in ("first line", "second line"):
        found[marker] = sum(
            row["inclusive"]
            for row in profile.rows()
            if row["name"] == "burn" and row["call_line"] == line_of(marker)
        )
    assert found == pytest.approx(spent, rel=0.05)
    # Nothing of the interpreter's lies above, between or beneath.
    assert profile.paths()[(*main, "two_lines", "burn")] > 0.8 * (spent["first line"] + spent["second line"])
    assert profile.trust["whole_share"] > 0.99


def python_stack(row):
    """As tracebacks.py prints it. Native frames have a module."""
    steps = [*row["above"], row]
    return tuple(
        (frame["name"], frame["file"], frame["line"], callee["call_line"])
        for frame, callee in zip(steps, steps[1:])
        if frame["kind"] == "function" and not frame["module"]
    )


@for_each_python
def test_paths_agree_with_tracebacks(python):
    profile = measure_command("-r", "-e", "IO", python.path, SCRIPTS / "tracebacks.py", native_library())
    expected = {tuple(map(tuple, stack)) for stack in json.loads(profile.printed)}
    rows = profile.rows("--all", metric="IO Bytes Written")
    writes = [row for row in rows if row["name"].endswith("write") and row["kind"] == "function"]
    writes = [row for row in writes if any(frame["name"] == "probe" for frame in row["above"])]
    assert len(expected) > 35
    assert {python_stack(row) for row in writes} == expected

    paths = {tuple(frame["name"] for frame in row["above"] if frame["kind"] == "function") for row in writes}
    nested = ("main", "native_call_back", "outer_callback", re.compile("<lambda>"), "native_call_back")
    assert any(passes_through(path, *nested, "inner_callback", "recurse", "probe") for path in paths)
    assert any(passes_through(path, "native_thread", "on_foreign_thread") for path in paths)
    for path in paths:
        assert not any(
            re.match("_?Py", name) for name in path[: path.index("probe")] if "CFuncPtr" not in name
        )
        # A callback's frames start directly under ctypes', and end before the next native call.
        for callback in {"outer_callback", "inner_callback"}.intersection(path):
            assert path[path.index(callback) - 1] not in ("main", "native_call_back")


@for_each_python
def test_threads_garbage_and_short_lived_code_at_ten_kilohertz(python):
    seconds = os.environ.get("SONDE_STRESS_SECONDS", "0.7")
    profile = measure_command(
        "-e", "REALTIME@f10000", python.path, SCRIPTS / "stress.py", seconds, timeout=600
    )
    assert profile.printed == "done\n"
    assert profile.trust["samples"] > 2000 and profile.trust["lost"] == 0
    rows = profile.report("flat", "--all")["rows"]
    made = [row for row in rows if re.fullmatch(r"(made|steps)_\d+", row["name"])]
    assert len(made) > 20
    assert [row for row in made if row["file"] != f"<made {row['name'][-4:]}>"] == []
    # One sample can carry a long wait for a core, so that time says little about how many were unreadable.
    parts = "CPUTIME", "BLOCKED"
    unreadable = sum(profile.inclusive(UNREADABLE, metric=part) for part in parts)
    assert unreadable < 0.002 * sum(profile.total(metric=part) for part in parts)


@for_each_python
def test_a_bad_pointer_costs_only_frames(python):
    offsets = dict(offsets_in_headers(python))
    arguments = [offsets[name] for name in ("frame_in_object", "frame.previous", "frame.code")]
    profile = measure_command(
        "-e", "CPUTIME@f1000", python.path, SCRIPTS / "bad_pointers.py", native_library(), *arguments
    )
    assert profile.printed == "done\n"
    assert profile.inclusive("<module>", "bad_code", UNREADABLE, "innermost", "native_spin") > 0.08
    assert profile.inclusive("spoilt", "innermost", "native_spin") > 0.08
    assert profile.inclusive(UNREADABLE, "spoilt", "innermost", "native_spin") > 0.06
