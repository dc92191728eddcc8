import csv
import io
import json
import re

import pytest
from harness import ROOT, error_of, sonde
from made_up_times import Process, timed_run
from pytest import approx


def job(ranks, weak=False, facts=None, directory=None):
    """`solve` scales, `read_mesh` does not, and `halo` takes longer the more ranks there are."""
    times = {
        "main > solve": {"cpu": 64 if weak else 64 / ranks},
        "main > read_mesh > read": {"file": 4},
    } | ({"main > halo > MPI_Allreduce": {"cpu": ranks / 4}} if ranks > 2 else {})
    processes = [Process([times], rank, facts=facts or {}) for rank in range(ranks)]
    return timed_run(*processes, directory=directory or f"on-{ranks}")


def scaling(*arguments):
    return json.loads(sonde("scaling", *arguments, "--format", "json").stdout)


def column(rows, key):
    return [row[key] for row in rows]


def test_strong_scaling():
    report = scaling(job(8), job(1), job(4), job(2))
    runs = report["runs"]
    assert (report["scaling"], report["over"]) == ("strong", "rank")
    assert column(runs, "run") == ["on-1", "on-2", "on-4", "on-8"]
    assert column(runs, "elapsed_seconds") == [68, 36, 21, 14]
    assert column(runs, "speedup") == approx([1, 68 / 36, 68 / 21, 68 / 14])
    assert column(runs, "efficiency") == approx([1, 34 / 36, 17 / 21, 8.5 / 14])
    assert runs[1]["serial_fraction"] == approx(4 / 68) and runs[3]["mpi_share"] == approx(2 / 14)
    assert [(row["name"], row["lost_seconds"], row["stops_at"]) for row in report["phases"]] == [
        ("read_mesh", 3.5, 2),
        ("halo", 2, 4),
        ("solve", 0, None),
    ]
    assert "MPI_Allreduce" in report["phases"][1]["cause"]
    for run in runs:
        parts = [row["seconds"] for row in report["phase_times"] if row["run"] == run["run"]]
        assert sum(parts) == approx(run["elapsed_seconds"])
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "json.md").read_text()))
    keys = set()
    json.loads(json.dumps(report), object_hook=keys.update)
    assert keys - documented == set()


def test_weak_scaling():
    report = scaling(*(job(ranks, weak=True) for ranks in (2, 4, 16)), "--weak")
    assert column(report["runs"], "efficiency") == approx([1, 68 / 69, 68 / 72])
    assert report["runs"][2]["speedup"] == approx(8 * 68 / 72)
    assert [(row["name"], row["stops_at"]) for row in report["phases"] if row["lost_seconds"]] == [
        ("halo", 16)
    ]


def test_the_text_has_a_table_a_plot_and_the_phases():
    runs = [job(1), job(2), job(8)]
    text = sonde("scaling", *runs, "--ascii", "--width", 80).stdout
    assert text.isascii() and max(map(len, text.splitlines())) <= 80
    assert "a speed-up of 4.86 where 8 is perfect, and an efficiency of 60.7%" in " ".join(text.split())
    assert re.search(r"8 +14\.0 s +4\.86 +60\.7%", text) and re.search(r"Speed-up +Efficiency", text)
    assert re.search(r"3\.50 s +12\.5% +2 .* read_mesh", text)


def test_csv_and_a_limit():
    runs = [job(1), job(2), job(8)]
    assert column(csv.DictReader(io.StringIO(sonde("scaling", *runs, "-f", "csv").stdout)), "size") == list(
        "128"
    )
    rows = list(
        csv.DictReader(io.StringIO(sonde("scaling", *runs, "--table", "phases", "--limit", 1).stdout))
    )
    assert [(row["name"], float(row["lost_seconds"])) for row in rows] == [("read_mesh", 3.5), ("<other>", 2)]


@pytest.mark.parametrize("main_works", [True, False])
def test_threads_are_counted_if_they_work(main_works):
    def threaded(count):
        share = {"cpu": 16 / count}
        main = {"main > setup": {"cpu": 2}}
        main |= {"main > solve": share} if main_works else {"main > pthread_join": {"lock": 16 / count}}
        workers = [{"solve": share}] * (count - main_works)
        return timed_run(Process([main, *workers, {"helper > poll": {"socket": 2}}]), directory=f"on-{count}")

    report = scaling(threaded(1), threaded(2), threaded(4))
    assert report["over"] == "thread" and column(report["runs"], "size") == [1, 2, 4]
    assert report["phases"][0]["name"] == "setup"


def test_runs_of_one_size_need_their_sizes():
    runs = [job(2, directory=name) for name in "abc"]
    assert "--sizes 1,2,4" in error_of("scaling", *runs)
    report = scaling(*runs, "--sizes", "4,1,2")
    assert column(report["runs"], "run") == list("bca") and column(report["runs"], "efficiency") == [
        1,
        0.5,
        0.25,
    ]


def test_a_run_that_lacked_cores_gets_a_warning():
    ranks = [Process([{"main > solve": {"cpu": 16, "ready": 16}}], rank) for rank in range(4)]
    (warning,) = scaling(job(1), job(2), timed_run(*ranks, directory="crowded"))["warnings"]
    assert warning["text"].startswith("crowded had no core to run on for 50.0% of its time")


def test_an_incomplete_run_gets_a_warning():
    (warning,) = scaling(job(1), job(2), job(4, facts={"ending": "none"}))["warnings"]
    assert warning["text"].startswith("on-4 is incomplete")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "usage: sonde scaling RUN..."),
        ("a b", "three runs or more"),
        ("a b c --sizes 1,2", "--sizes gives 2 sizes for 3 runs"),
        ("a b c --sizes 1,0,x", "--sizes takes numbers above 0"),
        ("a b c -f json --width 80", "only to text"),
        ("a b c", "cannot open a"),
    ],
)
def test_mistakes(arguments, message):
    assert message in error_of("scaling", *arguments.split())
