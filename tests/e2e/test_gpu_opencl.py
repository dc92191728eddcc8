"""gpu=opencl on PoCL, which also proves the vendor-neutral core on a real implementation."""

import json
import subprocess
from pathlib import Path

import pytest
from gpu_runs import GpuRun, line_with, opencl_environment, run_opencl
from harness import ROOT, SONDE, hpcdb, run, sonde, started, wait_until, workload
from profiles import Profile
from pytest import approx


def assert_gaps_have_their_idleness(profile, share):
    """Time in which the process stood still may be charged to no code."""
    facts = profile.facts
    held_up = {"prepare_on_host": facts["unsampled"], "doze": 2 * (facts["doze"] - facts["asked_to_doze"])}
    for function, unsure in held_up.items():
        idle = profile.inclusive(function, metric="GIDLE")
        assert idle == approx(facts[function], abs=share * facts[function] + unsure), function


def test_counts_and_bytes_are_exact_on_a_queue_without_profiling():
    profile = run_opencl("counts")
    assert profile.result.stderr == "" and profile.losses == []
    assert profile.table("kernels", "name", "launches", "grid", "block", "shared_bytes", "function") == [
        ("scale", 20, "64", "16", 0, "scale_often"),
        ("shift", 7, "64", "16", 64 if profile.facts["local_bytes"] else 0, "shift_often"),
    ]
    assert profile.table("kernels", "line", name="scale") == [
        (line_with("opencl_cases.cpp", "void scale_often(") + 2,)
    ]
    assert profile.table("copies", "function", "kind", "sort", "count", "bytes", "callee") == sorted(
        [
            ("upload", "copy", "H2D", 10, 40960, "clEnqueueWriteBuffer"),
            ("download", "copy", "D2H", 1, 4096, "clEnqueueReadBuffer"),
            ("move_otherwise", "fill", "DEV", 1, 8192, "clEnqueueFillBuffer"),
            ("move_otherwise", "copy", "D2D", 1, 512, "clEnqueueCopyBuffer"),
            ("move_otherwise", "copy", "D2H", 1, 32, "clEnqueueReadBufferRect"),
            ("move_otherwise", "copy", "H2A", 1, 512, "clEnqueueWriteImage"),
            ("move_otherwise", "copy", None, 1, 0, "clEnqueueMapBuffer"),
            ("move_otherwise", "copy", None, 1, 0, "clEnqueueUnmapMemObject"),
        ],
        key=str,
    )
    assert profile.inclusive("upload", "<gpu copyin>", metric="GXCOPY_BLOCKING") > 0
    assert profile.inclusive("download", metric="GXCOPY_BLOCKING") == 0
    assert profile.inclusive("main", "scale_often", "<gpu kernel>", "scale", metric="GKER:COUNT") == 20
    assert profile.table("calls", "function", "sort", "count", kind="wait") == [
        ("download", "STR", 1),
        ("move_otherwise", "STR", 1),
        ("shift_often", "EVT", 7),
    ]
    assert (profile.amount("GMEM:DEV (B)"), profile.amount("GMEM:ARY (B)")) == (3 * 4096, 1024)
    assert profile.inclusive("make_mistakes", metric="GMEM:COUNT") == 0


def test_the_database_passes_the_independent_checker():
    sonde("prof", run_opencl("counts", options=["-t"]).path, "-o", "database")
    hpcdb("check", "database")


def test_the_program_cannot_tell_that_its_queues_are_profiled():
    alone = run(workload("opencl_cases"), "disguise", env=opencl_environment())
    profile = run_opencl("disguise")
    assert profile.result.stdout == alone.stdout and "profiling -7" in alone.stdout
    assert profile.run["gpu_streams"] == 3 and profile.losses == []


def test_idleness_goes_to_what_the_host_did_meanwhile():
    profile = run_opencl("gaps", options=["-e", "REALTIME@1000", "-t"])
    facts = profile.facts
    assert profile.amount("GKER (sec)") == approx(facts["kernels"], rel=1e-6)
    (device,) = profile.table("devices")
    assert device["busy_seconds"] == approx(facts["kernels"], rel=1e-6)
    assert profile.amount("GIDLE (sec)") == approx(device["idle_seconds"], rel=1e-6)
    assert_gaps_have_their_idleness(profile, 0.1)

    # Each kernel ends before the gap that follows it starts, so the clocks agree.
    sonde("export", profile.path, "--format", "chrome", "-o", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert "GPU 0 stream 1" in [event["args"]["name"] for event in events if event["ph"] == "M"]
    starts = [(event["ts"], event["name"]) for event in events if event.get("name") in ("grind", "doze")]
    names = [name for _, name in sorted(starts)]
    assert [a for a, b in zip(names, [*names[1:], ""]) if a != "doze" or b != "doze"] == [
        "grind",
        "grind",
        "doze",
    ] * 6
    assert "grind" in profile.text("--view", "timeline")


def test_a_default_run_blames_a_sleep_and_not_running_code():
    assert_gaps_have_their_idleness(run_opencl("gaps"), 0.2)


def test_threads_queues_and_devices_are_kept_apart():
    profile = run_opencl("threads", env={"POCL_DEVICES": "pthread pthread"})
    assert [device["device"] for device in profile.table("devices")] == [0, 1]
    streams = profile.report("ranks", "--by", "thread", metric="GKER:COUNT")["rows"]
    assert sorted(row["value"] for row in streams if row["stream"] is not None) == [100, 200, 300, 400]
    assert profile.inclusive("application thread", "scale_often", metric="GKER:COUNT") == 1000


@pytest.mark.parametrize("how", ["_exit", "exec", "fork"])
def test_no_ending_loses_or_doubles_an_operation(how):
    profile = run_opencl("ending", how)
    assert profile.inclusive("scale_often", metric="GKER:COUNT") == profile.amount("GKER:COUNT") == 50
    assert profile.table("devices")[0]["busy_seconds"] > 0


def test_a_job_that_is_killed_keeps_what_was_collected():
    def has_been_busy():
        report = sonde("report", "m", "--view", "gpu", "--format", "json", status=None).stdout
        return bool(report) and any(device["busy_seconds"] > 0 for device in json.loads(report)["devices"])

    command = SONDE, "run", "-o", "m", "-e", "gpu=opencl", workload("opencl_cases"), "ending", "standing"
    with started(*command, env=opencl_environment(), stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        wait_until(lambda: has_been_busy() and Profile("m").total(metric="GKER:COUNT") == 50)
    profile = Profile("m")
    assert profile.inclusive("scale_often", metric="GKER:COUNT") == profile.total(metric="GKER:COUNT") == 50
    assert has_been_busy()


def test_an_operation_that_never_ran_is_reported():
    profile = run_opencl("ending", "unfinished")
    assert [loss.split(",")[0] for loss in profile.losses] == ["1 GPU operation without a time"]


def test_only_the_focused_region_counts():
    profile = run_opencl("focus", options=["-ds"])
    assert profile.inclusive("step", "shift_often", metric="GKER:COUNT") == profile.amount("GKER:COUNT") == 3
    (device,) = profile.table("devices")
    measured = device["busy_seconds"] + device["idle_seconds"]
    assert profile.facts["prepare_on_host"] < measured <= profile.facts["focused"]


def test_functions_that_are_looked_up_at_run_time_are_seen():
    profile = run_opencl("looked-up")
    assert profile.table("kernels", "name", "launches") == [("scale", 9)] and profile.losses == []


@pytest.mark.parametrize("arguments", [(), ("layer",)])
def test_newer_loaders_and_drivers_are_served(arguments):
    profile = GpuRun("-e", "gpu=opencl", workload("opencl_loader"), *arguments)
    assert profile.facts == {"status": 42}


def test_only_the_last_reference_is_a_release_and_all_ways_to_make_an_image_count():
    profile = run_opencl("references")
    assert sum(row["count"] for row in profile.table("calls", kind="release")) == 4
    assert profile.amount("GMEM:ARY (B)") == 4096
    assert profile.table("copies", "callee") == [("clEnqueueSVMMigrateMem",)]


def test_functions_are_seen_without_the_loaders_layers():
    assert run_opencl("counts", options=["--env", "OPENCL_LAYERS="]).amount("GKER:COUNT") == 27


@pytest.mark.parametrize(
    ("case", "kind", "function"),
    [
        ("tiny", "gpu_tiny_launches", "scale_often"),
        ("blocking", "gpu_blocking_copies", "fetch_each_step"),
        ("allocating", "gpu_allocation_in_loop", "allocate_each_step"),
        ("gaps", "gpu_idle", "prepare_on_host"),
    ],
)
def test_a_planted_problem_is_found(case, kind, function):
    # Each takes long enough to stand out beside a stall, and beside the compiling of its kernel.
    findings = run_opencl(case, *([200_000] if case == "tiny" else []), options=["-e", "REALTIME"]).findings
    assert any(finding["kind"] == kind and function in finding["headline"] for finding in findings), findings


def test_a_busy_device_gets_only_its_hot_kernel():
    run_opencl("busy")  # compiles the kernel
    profile = run_opencl("busy", options=["-ds"])
    assert set(profile.gpu_findings) == {"gpu_hot_kernel"}
    assert "GPU more in --view gpu busy" in profile.text()


def test_a_stream_is_on_the_timeline_without_a_trace():
    text = sonde("report", run_opencl("busy").path, "--view", "timeline", "--format", "csv").stdout
    assert any(row.split(",")[3] and "grind" in row for row in text.splitlines()[1:])


def test_the_manuals_example_leaves_the_device_idle():
    environment = opencl_environment()
    run("cc", "-O2", "-g", ROOT / "examples" / "blur.c", "-o", "blur", "-lOpenCL", "-lm")
    sonde("run", "-e", "gpu=opencl", "-o", "m", "./blur", env=environment)
    idle = [found["headline"] for found in Profile("m").findings if found["kind"] == "gpu_idle"]
    assert any("make_picture" in headline for headline in idle)
