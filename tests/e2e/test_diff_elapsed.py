"""A comparison leads with the elapsed time, its rows add up to the change, and the gate judges it."""

import json
import re
from pathlib import Path

import pytest
from harness import need, run, sonde
from made_up import Place, Thread, make_database
from made_up_times import LIBC, Process, timed_run
from pytest import approx


def diff(*arguments):
    return json.loads(sonde("diff", *arguments, "--format", "json").stdout)


def changes(report):
    """Of the phases that count, once the rows have been seen to add up."""
    for table in ("phases", "causes"):
        for key in ("before", "after", "change"):
            assert sum(row[key] for row in report[table]) == approx(report["elapsed"][key], abs=1e-9)
    return {row["name"]: row["change"] for row in report["phases"] if row["significant"]}


def serial(directory, times, facts=None, **options):
    return timed_run(Process([times], facts=facts or {}), directory=directory, **options)


def cpu(**seconds):
    return {f"main > {name}": {"cpu": time} for name, time in seconds.items()}


def test_a_second_thread_makes_the_run_faster_for_more_cpu_time():
    old = serial("old", cpu(solve=12))
    new = timed_run(Process([cpu(solve=8), {"solve": {"cpu": 8}}]), directory="new")
    text = sonde("diff", old, new, "--fail-above", "3%").stdout
    assert text.startswith(
        "Elapsed time has fallen by 4.00 s (33.3%), from 12.0 s to 8.00 s: a speed-up of 1.50"
    )
    assert "Scaling from 1 to 2 threads" in text and "CPUTIME (sec) has grown by 4.00 s" in text
    report = diff(old, new)
    assert changes(report) == {"solve": -4} and report["elapsed"]["strong_efficiency"] == 0.75
    failed = sonde("diff", old, new, "--fail-above", "3%", "--metric", "CPUTIME", status=2)
    assert "33.3% more CPUTIME (sec)" in failed.stderr
    assert "50.0% more elapsed time" in sonde("diff", new, old, "--fail-above", "3%", status=2).stderr


def test_a_wait_fails_the_gate_though_it_takes_no_cpu_time():
    old = serial("old", cpu(solve=10, save=1))
    new = serial("new", cpu(solve=10, save=1) | {"main > save > :7 > fsync": {"file": 3}})
    text = sonde("diff", old, new, "--fail-above", "3%", status=2).stdout
    assert "Of that change: I/O +3.00 s." in text and re.search(r"\+3\.00 s .* I/O in save .* fsync", text)
    report = diff(old, new)
    assert changes(report) == {"save": 3} and report["phases"][0]["io"] == 3
    sonde("diff", old, new, "--fail-above", "3%", "--zoom", "solve")


@pytest.mark.parametrize(
    ("facts", "flaw"),
    [({"ending": "none"}, "rank 0 ended early"), ({"exit_status": 3}, "rank 0 exited with status 3")],
)
def test_an_incomplete_run_is_not_called_faster_and_fails_the_gate(facts, flaw):
    whole, cut = serial("whole", cpu(solve=10)), serial("cut", cpu(solve=5), facts)
    for order in [(whole, cut), (cut, whole)]:
        result = sonde("diff", *order, "--fail-above", "1000%", status=2)
        assert f"cut is incomplete, so the comparison fails: {flaw}" in result.stderr
        assert "speed-up" not in result.stdout and flaw in result.stdout.splitlines()[0]
    report = diff(whole, cut)
    assert [row["incomplete"] for row in report["runs"]] == [None, flaw]
    assert report["elapsed"]["speedup"] is None


@pytest.mark.parametrize(("parent", "status"), [("/bin/sh", 2), ("/opt/solver", 0)])
def test_a_script_does_not_hide_a_killed_program_but_a_pool_may_kill_its_worker(parent, status):
    def job(directory, ending):
        script = Process([{"main > wait4": {"child": 10}}], facts={"program": parent})
        program = Process([cpu(solve=10)], facts={"is_child": 1, "ending": ending})
        return timed_run(script, program, directory=directory)

    result = sonde("diff", job("old", "exit"), job("new", "none"), "--fail-above", "3%", status=status)
    assert ("solver on rank 0 ended early" in result.stderr) == (status == 2)


def test_work_that_moves_to_another_thread_is_no_change_in_its_function():
    old = serial("old", cpu(solve=12))
    new = timed_run(Process([cpu(solve=6), {"start > solve": {"cpu": 6}}]), directory="new")
    assert diff(old, new)["functions"] == []


def test_a_status_that_both_runs_have_is_no_failure():
    runs = [serial(name, cpu(solve=10), {"exit_status": 3}) for name in ("old", "new")]
    assert sonde("diff", *runs, "--fail-above", "3%").stdout.startswith("No significant change.")


def test_a_run_that_lacks_a_rank_is_no_smaller_job():
    both = make_database("both", [Thread({"main": 1.0}, rank) for rank in (0, 1)])
    one = make_database("one", [Thread({"main": 1.0})], run={"rank_count": 2})
    result = sonde("diff", both, one, "--fail-above", "3%", status=2)
    assert "rank 1 is absent" in result.stderr and "caling" not in result.stdout


def test_a_program_that_fails_fails_the_gate():
    Path("app.c").write_text(
        "#include <time.h>\nint main(int n) { while (clock() < CLOCKS_PER_SEC / 20) {} return n - 1; }"
    )
    run(need("gcc"), "app.c", "-o", "app")
    sonde("run", "-o", "whole", "./app")
    sonde("run", "-o", "failed", "./app", "fail", status=1)
    assert "exited with status 1" in sonde("diff", "whole", "failed", "--fail-above", "3%", status=2).stderr
    sonde("diff", "whole", "whole", "--fail-above", "3%")


def test_waiting_in_mpi_is_a_row():
    def job(directory, *solving):
        ranks = [
            Process([cpu(solve=time) | {"main > halo > MPI_Wait": {"cpu": max(solving) - time + 1}}], rank)
            for rank, time in enumerate(solving)
        ]
        return timed_run(*ranks, directory=directory)

    report = diff(job("old", 18, 2), job("new", 11, 11))
    assert changes(report) == {"halo": -8, "solve": 1}
    cause = report["causes"][0]
    assert (cause["function"], cause["use"], cause["call"], cause["change"]) == (
        "halo",
        "mpi",
        "MPI_Wait",
        -8,
    )


def test_ranks_that_end_early_leave_the_rows_adding_up():
    def job(directory, *times):
        return timed_run(
            *(Process([cpu(solve=t)], rank) for rank, t in enumerate(times)), directory=directory
        )

    report = diff(job("old", 18, 2), job("new", 10, 10))
    assert changes(report) == {"<other>": -8}
    assert report["causes"][0]["consists_of"] == "after the first ranks had ended"


@pytest.mark.parametrize("metric", ["CPUTIME", "IO Writes"])
def test_mpi_io_counts_for_the_function_that_does_it(metric):
    def job(directory, writes):
        costs = {
            "main > solve": (2.0, 0),
            "main > save > MPI_File_write_at > pwrite": (writes / 1000, writes),
        }
        metrics = ["CPUTIME (sec)", "IO Writes"]
        return make_database(directory, [Thread(costs)], metrics=metrics, places={"pwrite": LIBC})

    report = diff(job("old", 4000), job("new", 10), "--metric", metric)
    assert [(row["name"], row["call"]) for row in report["functions"]] == [("save", "MPI_File_write_at")]
    assert changes(report) == approx({"save": -3.99}) and report["phases"][0]["io"] == approx(-3.99)


def test_formatting_spread_over_a_library_counts_for_the_phase_that_writes():
    """The shape of a solver that writes its fields as text, and then in binary."""
    insides = [f"digits{index}" for index in range(40)]
    places = dict.fromkeys([*insides, "fprintf", "fwrite"], LIBC)
    steps = {"main > loop 9 > solve > smooth": {"cpu": 10}, "main > loop 9 > assemble": {"cpu": 5}}
    write = "main > loop 9 > write_results > write_field > write_list"
    text = {f"{write} > put > fprintf > {name}": {"cpu": 0.5} for name in insides}
    old = serial("old", steps | text, places=places)
    new = serial("new", steps | {f"{write} > fwrite": {"cpu": 0.5}}, places=places)
    report = diff(old, new)
    assert changes(report) == {"write_results": -19.5}
    assert (report["causes"][0]["function"], report["causes"][0]["consists_of"]) == ("put", "formatting text")
    assert report["functions"][0]["name"] == "put" and report["functions"][0]["change"] == -20


@pytest.mark.parametrize("has_sources", [True, False])
def test_the_line_of_a_script_is_followed_through_an_edit_and_a_new_name(has_sources):
    """The shape of a script that makes many small writes through a package."""

    def script(name, lines):
        path = f"/home/ada/{name}.py"
        package = Place("", "/usr/lib/python3/site-packages/h5py/dataset.py", 5)
        places = {"<module>": Place("", path, 1)} | dict.fromkeys(["__setitem__", "create", "flush"], package)
        times = {
            f"<module> > :{number} > {call}": {"cpu": time}
            for number, (_, call, time) in enumerate(lines, 1)
            if time
        }
        sources = {path: "".join(f"{text}\n" for text, _, _ in lines)} if has_sources else {}
        return serial(name, times, places=places, sources=sources)

    create, other, flush = ("a = create()", "create", 2), ("b[:] = x", "__setitem__", 3), ("f()", "flush", 1)
    old = script("v1", [create, ("for i in n: a[i] = x[i]", "__setitem__", 8), other, flush])
    new = script("v2", [("# faster", "", 0), create, ("a[:] = x", "__setitem__", 1), other, flush])
    report = diff(old, new)
    assert changes(report) == {"<module>": -7}
    rows = {row["line"]: (row["before"], row["after"]) for row in report["phases"]}
    assert rows == {2: (2, 2), 3: (8, 1), 4: (3, 3), 5: (1, 1)}


def test_a_wait_for_a_loader_process_is_the_row_and_its_work_is_listed():
    """The shape of a training loop whose images are decoded in a child."""

    def training(directory, decoding):
        main = cpu(train=4) | {"main > next_batch > poll": {"pipe": decoding - 4 + 1}}
        loader = Process([{"load > decode": {"cpu": decoding}}], start=0.5, facts={"is_child": 1})
        return timed_run(Process([main]), loader, directory=directory)

    old, new = training("old", 13), training("new", 4)
    report = diff(old, new)
    assert changes(report) == {"next_batch": -9} and report["phases"][0]["waiting"] == -9
    assert report["scaling"]["over"] is None
    assert re.search(r"-9\.00 s .* decode", sonde("diff", old, new).stdout)


def test_a_busier_machine_is_told_from_slower_code():
    old, new = serial("old", cpu(solve=10)), serial("new", {"main > solve": {"cpu": 10, "ready": 6}})
    assert "Most of the change is time with no core" in sonde("diff", old, new).stdout
    assert diff(old, new)["phases"][0]["ready"] == 6


def test_rows_that_are_left_out_go_into_the_rest():
    old, new = serial("old", cpu(a=4, b=4, c=4)), serial("new", cpu(a=9, b=1, c=6))
    assert changes(diff(old, new)) == {"a": 5, "b": -3, "c": 2}
    assert [(row["name"], row["change"]) for row in diff(old, new, "--limit", 1)["phases"]] == [
        ("a", 5),
        ("<other>", -1),
    ]


def test_hidden_frames_are_no_phases():
    old, new = (
        serial(name, cpu(a=4) | {"main > b > c": {"cpu": time}}) for name, time in [("o", 4), ("n", 2)]
    )
    assert changes(diff(old, new)) == {"b": -2} and changes(diff(old, new, "--hide", "^b$")) == {"c": -2}


def test_the_same_threads_are_no_scaling():
    def job(directory, time):
        return timed_run(Process([cpu(solve=time), {"task": {"cpu": 0.05}}]), directory=directory)

    assert not re.search("caling|differ in", sonde("diff", job("old", 30), job("new", 0.1)).stdout)


def test_more_commands_in_a_script_are_no_scaling():
    def script(directory, count):
        commands = [
            Process([cpu(solve=1)], start=1.1 * index, facts={"is_child": 1}) for index in range(count)
        ]
        return timed_run(Process([{"main > wait4": {"child": 1.1 * count}}]), *commands, directory=directory)

    assert diff(script("old", 2), script("new", 4))["scaling"]["over"] is None


def test_the_loaders_time_is_a_part_of_the_elapsed_time():
    def job(directory, loading):
        times = cpu(solve=8) | {"<loader and constructors>": {"cpu": loading}}
        return serial(directory, times, {"wall_seconds": 8.0})

    report = diff(job("old", 3), job("new", 1))
    assert (report["elapsed"]["before"], report["elapsed"]["after"]) == (11, 9)
    assert changes(report) == {"<loader and constructors>": -2}
    assert "11.0 s wall" in sonde("report", "old").stdout


def test_mpis_own_thread_is_no_worker_beside_a_rank_that_sleeps():
    threads = [{"main > nanosleep": {"cpu": 0.1, "sleep": 4}}, {"progress": {"cpu": 0.1, "socket": 4}}]
    places = {"progress": Place("/usr/lib/libopen-pal.so.40", "", 0)}
    ranks = [Process([threads[0] | cpu(solve=1), threads[1]], rank) for rank in range(2)]
    old, new = (timed_run(*ranks, directory=name, places=places) for name in ("old", "new"))
    assert [row["threads"] for row in diff(old, new)["runs"]] == [2, 2]
