"""The summary of a large job reads a sample of its ranks, and says what all of them would."""

import json
import re
from pathlib import Path

import pytest
from databases import files_in, make_large_job
from harness import error_of, sonde

RANKS, CULPRIT, TYPICAL = 400, 333, 30
SAMPLE = ["--sample", TYPICAL]


def job_with(fault):
    return make_large_job("job", RANKS, fault, CULPRIT, ranks_on_host=4, steps=10, cold_nodes=10)


def summary(*options):
    return json.loads(sonde("report", "job", "--format", "json", *options).stdout)


def both(fault):
    """The summaries from a sample, in which the culprit is no typical rank, and from all ranks."""
    job_with(fault)
    sampled, whole = summary(*SAMPLE), summary("--sample", "all")
    assert sampled["sample"]["ranks_read"] == len(sampled["processes"]) < 2 * TYPICAL
    assert "sample" not in whole and len(whole["processes"]) == whole["run"]["ranks"]
    assert fault in ("none", "absent") or CULPRIT in sampled["sample"]["outliers"]
    return sampled, whole


def column(report, table, key, value):
    return {row[key]: row[value] for row in report[table]}


def warnings_of(report):
    return " ".join(row["text"] for row in report["warnings"])


@pytest.mark.parametrize("fault", ["none", "slow", "slow_node", "writer", "crowded", "absent", "killed"])
def test_totals_counts_and_efficiencies_are_the_whole_jobs(fault):
    sampled, whole = both(fault)
    assert sampled["run"] == whole["run"]
    assert sampled["total"] == pytest.approx(whole["total"])
    for key, value in whole["trust"].items():
        assert sampled["trust"][key] == pytest.approx(value), key
    for table, key, value in (
        ("metrics", "name", "total"),
        ("metrics", "name", "samples"),
        ("wall_time", "part", "seconds"),
        ("wall_time", "part", "mean"),
        ("wall_time", "part", "max"),
    ):
        ours = column(sampled, table, key, value)
        assert ours == pytest.approx({name: column(whole, table, key, value)[name] for name in ours})
    # A replay, which ends with the last call that returned, gives the whole job's.
    for key in ("parallel", "load_balance", "communication") if fault != "killed" else ():
        assert sampled["efficiency"][key] == pytest.approx(whole["efficiency"][key], abs=1e-3)
    ours, theirs = (column(report, "functions", "name", "value") for report in (sampled, whole))
    for function in "diffuse", "react":
        assert ours[function] == pytest.approx(theirs[function], rel=2e-3)
    ours, theirs = (column(report, "phases", "name", "seconds") for report in (sampled, whole))
    assert ours["diffuse"] == pytest.approx(theirs["diffuse"], rel=0.01)


@pytest.mark.parametrize(
    ("fault", "kind", "ranks"),
    [
        ("slow", "imbalance", [CULPRIT]),
        ("slow_node", "slow_host", [332, 333, 334, 335]),
        ("crowded", "shared_core", [332, 333, 334, 335]),
        ("killed", "deadlock", [332, 333, 334]),
        ("crossed", "deadlock", [133, CULPRIT]),
    ],
)
def test_the_first_finding_is_the_same(fault, kind, ranks):
    sampled, whole = both(fault)
    ours, theirs = sampled["findings"][0], whole["findings"][0]
    assert (ours["kind"], ours["ranks"], ours["headline"]) == (kind, ranks, theirs["headline"])
    # The culprit is a thirtieth of this sample's mean.
    assert ours["seconds"] == pytest.approx(theirs["seconds"], rel=0.04)
    assert "Other jobs" not in str(sampled["findings"])


def test_threads_that_share_one_window_of_calls_write_the_bytes_that_one_does():
    job_with("slow")
    sonde("prof", "job", "-j1", "-o", "alone")
    sonde("prof", "job", "-j3", "--memory", "1M", "-o", "shared")
    assert files_in("shared") == files_in("alone")


def test_a_sound_job_has_nothing_to_fix():
    sampled, _ = both("none")
    assert {finding["kind"] for finding in sampled["findings"]} == {"hot_function"}
    assert sampled["warnings"] == []


def test_one_rank_that_writes_is_named_and_not_scaled_up():
    sampled, whole = both("writer")
    assert (sampled["findings"][0]["kind"], sampled["findings"][0]["ranks"]) == ("blocked", [CULPRIT])
    assert sampled["waits"] == whole["waits"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("stuck", "Rank 333 is late, and no deadlock is seen"),
        ("killed", "Rank 333 went first: it fell silent"),
        ("crashed", "Rank 333 went first: it crashed with SIGSEGV"),
        ("absent", "Rank 333 of 400 is absent"),
    ],
)
def test_the_one_stuck_or_dead_rank_is_named(fault, words):
    for report in both(fault):
        assert words in warnings_of(report)


def test_a_hang_that_the_sample_does_not_explain_has_all_ranks_read():
    job_with("ring")
    result = sonde("report", "job", *SAMPLE)
    assert "so all are read" in result.stderr
    assert "ranks 0-399 wait for each other" in result.stdout and "Sample:" not in result.stdout


@pytest.mark.parametrize("size", [100, 4000, 14_000])
def test_a_damaged_file_outside_the_sample_is_named(size):
    (file,) = job_with("none").glob("rank-000222/*.sonde")
    assert 222 not in summary(*SAMPLE)["sample"]["ranks"]
    file.write_bytes(file.read_bytes()[:size])
    assert any(file.name in note["text"] for note in summary(*SAMPLE)["notes"])


def test_the_text_states_the_sample():
    job_with("slow")
    text = " ".join(sonde("report", "job", *SAMPLE).stdout.split())
    assert "400 ranks on 100 nodes" in text and "--sample all" in text
    assert f"Sample: {summary(*SAMPLE)['sample']['ranks_read']} ranks were read in full" in text


def test_a_job_of_ten_times_the_sample_is_read_whole():
    job_with("slow")
    assert summary("--sample", RANKS // 10) == summary() == summary("--sample", "all")
    assert "sample" in summary("--sample", RANKS // 10 - 1)


def test_a_cached_sample_passes_for_nothing_else(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))
    job_with("slow")
    summary(*SAMPLE)
    cached = Path(sonde("prof", f"--cached-sample={TYPICAL}", "job").stdout.strip())
    assert list(cached.parent.iterdir()) == [cached]
    for command in (
        ["report"],
        ["view"],
        ["export", "-f", "folded"],
        ["diff", cached],
        ["scaling", cached, cached],
    ):
        assert "is a cached sample" in error_of(*command, cached)
    assert len(summary("--view", "ranks")["rows"]) == RANKS
    assert re.search(rf"\b{RANKS} profiles", sonde("prof", "job", "-o", "db").stderr)
    assert "is a database" in error_of("report", "db", *SAMPLE)
    for option in ["--view", "ranks"], ["--ranks", "0-"], ["--all"], ["-o", "page.html"], ["-f", "csv"]:
        assert "--sample has no effect" in error_of("report", "job", *SAMPLE, *option)
