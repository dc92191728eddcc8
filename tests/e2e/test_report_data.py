"""The numbers in JSON and CSV, the options that choose them, and bad input."""

import csv
import io
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, SONDE, error_of, run, shared, sonde
from made_up import Thread, make_database
from made_up_runs import HOSTILE_NAMES, VIEWS, hostile, random_threads, solver
from profiles import Profile
from pytest import approx


def frames_of(path):
    return [step.removeprefix("inline ") for step in path.split(" > ") if not step.startswith((":", "loop "))]


def top_rows(report):
    return [row for row in report["rows"] if row["parent"] is None]


def check_sums(profile):
    total = approx(profile.total())
    assert sum(row["inclusive"] for row in top_rows(profile.report("top-down"))) == total
    assert sum(row["exclusive"] for row in profile.report("flame")["rows"]) == total
    assert sum(row["exclusive"] for row in top_rows(profile.report("bottom-up", "--depth=1"))) == total
    for level in ["module", "file", "function"]:
        assert sum(row["exclusive"] for row in top_rows(profile.report("flat", "--by", level))) == total
    assert sum(row["exclusive"] for row in profile.report("source")["rows"]) == total
    for grouping in ["rank", "thread", "node"]:
        assert sum(row["value"] for row in profile.report("ranks", "--by", grouping)["rows"]) == total
    assert sum(row["value"] for row in profile.report("summary", "--all")["functions"]) == total
    assert sum(row["value"] for row in profile.summary["activities"][1:]) == total


@pytest.mark.parametrize("seed", range(4))
def test_views_agree_with_a_count_of_the_paths(seed):
    threads = random_threads(seed)
    profile = Profile(make_database("db", threads))
    inclusive, exclusive, by_caller = Counter(), Counter(), Counter()
    for thread in threads:
        for path, cost in thread.costs.items():
            frames = frames_of(path)
            exclusive[frames[-1]] += cost
            for name in set(frames):
                inclusive[name] += cost
                innermost = len(frames) - 1 - frames[::-1].index(name)
                entry = "application thread" if thread.number else "main thread"
                by_caller[name, [entry, *frames][innermost]] += cost

    assert profile.total() == approx(sum(exclusive.values()))
    check_sums(profile)
    bottom_up = profile.report("bottom-up", "--depth=2")
    for report in [bottom_up, profile.report("flat", "--by=function")]:
        assert {row["name"]: row["inclusive"] for row in top_rows(report)} == approx(inclusive)
        assert {row["name"]: row["exclusive"] for row in top_rows(report)} == approx(exclusive)
    callers = Counter()
    for row in bottom_up["rows"]:
        if row["parent"] is not None:
            callers[bottom_up["rows"][row["parent"]]["name"], row["name"]] += row["inclusive"]
    assert callers == approx(by_caller)


@pytest.mark.parametrize(
    "sample", ["small", "loops-cputime-t", "loops-cuda-nvidia-t", "loops-cuda-nvidiapc-t"]
)
def test_views_of_hpctoolkits_databases_sum_to_the_total(sample):
    profile = Profile(shared(f"samples/{sample}/database"))
    assert profile.total() > 0
    check_sums(profile)


def test_rows_that_are_left_out_are_still_counted():
    report = Profile(make_database("db", random_threads(0))).report("bottom-up", "--depth=1", "--limit=2")
    assert [row["kind"] for row in report["rows"]] == ["function", "function", "rest"]
    assert sum(row["exclusive"] for row in report["rows"]) == approx(report["total"])


def test_data_has_every_row_at_full_precision():
    costs = {f"f{index}": 1 / (3 + index) ** 4 for index in range(500)}
    database = make_database("db", [Thread(costs)])
    rows = Profile(database).report("flat", "--by=function")["rows"]
    assert {row["name"]: row["exclusive"] for row in rows} == costs
    table = csv.DictReader(
        io.StringIO(sonde("report", database, "-v", "flat", "--by=function", "-f", "csv").stdout)
    )
    assert {row["name"]: float(row["exclusive"]) for row in table} == costs


def test_the_timeline_holds_the_traced_time_of_each_function():
    rows = Profile(solver()).report("timeline", "--depth=3", "--from=0.25", rank=2)["rows"]
    assert [row[end] for row in rows[:3] for end in ("start", "end")] == approx(
        [0.25, 0.5, 0.5, 3.5, 3.5, 5.125]
    )
    assert sum(row["end"] - row["start"] for row in rows if row["name"] == "refine") == approx(3.25)
    assert {row["rank"] for row in rows} == {2}


def test_views_are_limited_to_ranks_and_threads():
    threads = random_threads(1)
    profile = Profile(make_database("db", threads))
    chosen = [thread for thread in threads if thread.rank != 1 and thread.number == 1]
    assert profile.total(rank="0-2:2", thread=1) == approx(sum(sum(one.costs.values()) for one in chosen))


def test_the_spread_over_ranks():
    report = Profile(solver()).report("ranks", "--search=refine")
    assert [row["value"] for row in report["rows"]] == [1.25, 1.25, 3.25, 1.25]
    expected = {
        "name": "all",
        "sum": 7,
        "min": 1.25,
        "mean": 1.75,
        "max": 3.25,
        "deviation": approx(0.75**0.5),
    }
    assert report["statistics"] == [expected]


def test_hiding_folding_and_zooming():
    profile = Profile(solver())

    def exclusive(*options):
        return {
            row["name"]: row["exclusive"]
            for row in profile.report("bottom-up", "--depth=1", *options)["rows"]
        }

    assert exclusive("--hide=flux")["relax"] == 24 and "flux" not in exclusive("--hide=flux")
    assert exclusive("--fold=^MPI_")["MPI_Allreduce"] == 7 and "poll_queue" not in exclusive("--fold=^MPI_")
    assert exclusive("--hide=libmpi")["main"] == 7
    assert exclusive("--zoom=relax") == {"flux": 16, "relax": 8}


def test_unknown_lines_stay_with_their_functions():
    profile = Profile(make_database("db", [Thread({"main > :0": 1.0, "main > :0 > solve > :0": 3.0})]))
    assert [row["exclusive"] for row in profile.report("flat", "--by=line")["rows"]] == [3, 1]
    assert re.search(r"3.00 s 75.0% \S+ <unknown line> in solve", profile.text("--view=flat", "--by=line"))


def test_a_search_finds_loops_and_lines_by_their_function():
    profile = Profile(solver())

    def found(level, pattern):
        return [row["name"] for row in top_rows(profile.report("flat", "--by", level, "--search", pattern))]

    assert found("loop", "relax") == ["loop at solver.c:7", "loop at solver.c:6"]
    assert found("line", "refine") == ["solver.c:14", "solver.c:15"]
    assert "Nothing here matches 'absent'." in profile.text("--view=flat", "--search=absent")


def test_a_derived_metric_is_worked_out_row_by_row():
    rows = Profile(solver()).report(
        "bottom-up", "--depth=1", "--derive=rate = instructions / [CPUTIME (sec)]"
    )["rows"]
    rates = {row["name"]: (row["inclusive:rate"], row["exclusive:rate"]) for row in rows}
    assert rates["relax"] == (4.5e9, 1.5e9) and rates["main"][1] is None


def test_a_very_deep_path_is_no_trouble():
    database = make_database("db", [Thread({" > ".join(["ping", "pong"] * 10_000): 1.0})])
    for command in [
        ["report"],
        ["report", "-v", "flame"],
        ["export", "-f", "pprof", "-o", "p"],
        ["diff", database],
    ]:
        sonde(*command, database)
    assert Profile(database).report("flame")["rows"][-1]["depth"] == 20_000


@pytest.mark.parametrize("view", VIEWS)
def test_no_formula_reaches_a_csv(view):
    metrics = (
        ["--metric", "$0", "--metric", "$1"] if view in ("top-down", "bottom-up", "flat", "flame") else []
    )
    text = sonde("report", hostile(), "--view", view, "--format", "csv", *metrics).stdout
    rows = list(csv.reader(io.StringIO(text)))
    assert len(rows) > 1 and {len(row) for row in rows} == {len(rows[0])}
    assert not [cell for row in rows for cell in row if re.match(r"\s*[=+\-@]|.*[\x00-\x1f]", cell)]


def test_json_keeps_strange_names():
    names = {row["name"] for row in Profile(hostile()).report("bottom-up")["rows"]}
    assert {name.replace("\udcff", "\ufffd") for name in HOSTILE_NAMES} <= names


def test_every_key_of_the_json_is_documented():
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "json.md").read_text()))
    old, new = solver("old"), solver("new", slower=2, tables={"notes": [{"process": 0, "text": "Hello."}]})
    keys = set()
    for command in [*(["report", new, "--view", view] for view in VIEWS), ["diff", old, new]]:
        json.loads(sonde(*command, "--format", "json").stdout, object_hook=keys.update)
    assert len(keys) > 80 and keys - documented == set()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metric", "cycles"], "unknown metric 'cycles'; this database has: CPUTIME (sec), instructions"),
        (
            ["-v", "flat", "--derive", "x = time +"],
            "bad formula 'time +': expected a metric or a number at the end",
        ),
        (["-v", "flat", "--derive", "x = (time"], "expected ')'"),
        (["-v", "flat", "--derive", "x = flops / time"], "unknown metric 'flops'"),
        (["--view", "sideways"], "the choices are summary, top-down"),
        (["--hide", "a("], "bad regular expression 'a('"),
        (["--ranks", "3-1"], "not a list of numbers"),
        (["--ranks", "9"], "this database has ranks 0-3"),
        (["--zoom", "absent"], "no function matches 'absent'"),
        (["--view", "flat", "--sort", "size"], "cannot sort by 'size'"),
        (["--view", "timeline", "--from", "11"], "which lasts 10.0 s"),
        (["--dept", "1"], "did you mean '--depth'?"),
        (["--table", "nothing"], "it has run, warnings, findings"),
    ],
)
def test_a_bad_option_gets_a_clear_error(options, message):
    assert message in error_of("report", solver(), *options)


def test_a_timeline_needs_a_trace():
    assert "sonde run -t" in error_of(
        "report", make_database("db", [Thread({"main": 1.0})]), "-v", "timeline"
    )


def test_a_file_is_replaced_only_with_force_and_only_when_whole():
    database, output = solver(), Path("out.json")
    output.write_text("mine")
    assert "--force" in error_of("report", database, "-o", output)
    error_of("report", database, "-o", output, "--force", "--view", "flat", "--sort", "size")
    assert output.read_text() == "mine"
    sonde("report", database, "-o", output, "--force")
    assert json.loads(output.read_text())["total"] == 40
    assert sorted(path.name for path in Path().iterdir()) == ["out.json", "solver"]


def test_a_file_behind_a_link_is_as_safe():
    database, target, link = solver(), Path("mine"), Path("out.json")
    target.write_text("mine")
    link.symlink_to(target)
    assert "--force" in error_of("report", database, "-o", link)
    error_of("report", database, "-o", link, "--force", "--view", "flat", "--sort", "size")
    assert target.read_text() == "mine"
    sonde("report", database, "-o", link, "--force")
    assert link.is_symlink() and json.loads(target.read_text())["total"] == 40


def test_redirected_output_can_be_named():
    run("sh", "-c", '"$0" report "$1" -f json -o /dev/stdout >out', SONDE, solver())
    assert json.loads(Path("out").read_text())["total"] == 40


@pytest.mark.parametrize("name", ["meta.db", "profile.db", "cct.db", "trace.db", "sonde.db"])
def test_a_file_that_is_cut_short_or_missing_is_named(name):
    file = solver() / name
    file.write_bytes(file.read_bytes()[:100])
    assert name in error_of("report", file.parent)
    file.unlink()
    if name in ("trace.db", "sonde.db"):
        assert Profile(file.parent).total() == 40
    else:
        assert f"it has no {name}" in error_of("report", file.parent)


@pytest.mark.parametrize("name", ["meta.db", "profile.db", "cct.db", "trace.db", "sonde.db"])
def test_a_damaged_file_gives_a_report_or_an_error(name):
    database, chance = solver(), random.Random(name)
    whole = (database / name).read_bytes()
    commands = [
        *(["report", "--view", view] for view in VIEWS),
        ["export", "-f", "svg"],
        ["diff", solver("other")],
    ]
    for command in commands * 4:
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[chance.randrange(16, len(whole) - 8)] = chance.choice(
                [0, 1, 0x7F, 0xFF, chance.randrange(256)]
            )
        (database / name).write_bytes(damaged)
        result = sonde(*command, database, status=None, timeout=30)
        assert result.returncode == 0 or (
            result.returncode == 1 and result.stderr.startswith("sonde: error: ")
        )
