"""-e KOKKOS, against the real Kokkos."""

import re
from pathlib import Path

import pytest
from harness import error_of, hpcdb, run, sonde, workload
from profiles import Profile

MIB = 1 << 20


def about(seconds):
    return pytest.approx(seconds, abs=0.025)


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    directory = tmp_path_factory.mktemp("kokkos")
    command = workload("views"), "kernels", "threaded"
    sonde("run", "-e", "KOKKOS", "-e", "CPUTIME@2000", "-o", "m", *command, cwd=directory)
    sonde("prof", "m", "-o", "db", cwd=directory)
    return Profile(directory / "db")


def test_labels_are_frames(known):
    assert known.inclusive("main", "kernels", "solve", "stencil", "work") == about(0.3)
    assert known.inclusive("main", "kernels", "solve", "norm", "work") == about(0.1)
    assert known.inclusive("kernels", "work") - known.inclusive("solve", "work") == about(0.05)
    assert known.exclusive("solve", "stencil", metric="Kokkos Launches") == 3
    callers = {path[path.index("solve") - 1] for path in known.paths() if "solve" in path}
    assert callers == {"kernels"}


def test_workers_are_under_the_label_too(known):
    assert known.inclusive("main", "threaded", "threads", "work", thread=1) == about(0.1)


def test_allocations_and_copies_are_on_the_call_path(known):
    views = re.compile("Kokkos::View<.*>::View")  # Kokkos has scratch memory of its own too
    assert known.inclusive("kernels", "solve", views, metric="Kokkos Bytes Allocated") == 22 * MIB
    assert known.inclusive("kernels", "solve", metric="Kokkos Bytes Copied") == 16 * MIB
    hpcdb("check", known.path)


@pytest.mark.parametrize("way", ["KOKKOS_PROFILE_LIBRARY", "KOKKOS_TOOLS_LIBS", "argument"])
def test_the_users_tool_gets_what_it_would_have_got(way):
    tool = str(workload("libkokkos_tool.so"))
    alone = run(workload("views"), "kernels", env={"KOKKOS_PROFILE_LIBRARY": tool}).stdout
    assert "begin stencil" in alone and "event solved" in alone and "finalize" in alone
    words, env = ([f"--kokkos-tools-library={tool}"], {}) if way == "argument" else ([], {way: tool})
    measured = sonde("run", "-e", "KOKKOS", "-o", "m", workload("views"), *words, "kernels", env=env).stdout
    assert measured == alone.replace("init 0", "init 1")
    assert Profile("m").inclusive("stencil", metric="Kokkos Launches") == 3


def test_no_fence_is_added():
    assert sonde("run", "-e", "KOKKOS", "-o", "m", workload("kokkos_host")).stdout == ""
    assert Profile("m").inclusive("region", "kernel", metric="Kokkos Launches") == 1
    env = {"KOKKOS_TOOLS_LIBS": str(workload("libkokkos_tool.so"))}
    alone = run(workload("kokkos_host"), env=env).stdout
    assert alone.count("fence") == 2
    measured = sonde("run", "-e", "KOKKOS", "-o", "m2", workload("kokkos_host"), env=env).stdout
    assert measured == alone.replace("init 0", "init 1")


def test_a_tool_that_cannot_be_loaded_costs_a_warning():
    result = sonde(
        "run", "-e", "KOKKOS", "-o", "m", workload("kokkos_host"), env={"KOKKOS_TOOLS_LIBS": "./no.so"}
    )
    assert "going on without your Kokkos tool: ./no.so" in result.stderr


def test_memory_by_space_and_label(known):
    view = known.report("kokkos")
    labels = {row["label"]: row for row in view["labels"]}
    keys = "space", "allocations", "bytes", "high_water_bytes", "at_peak_bytes", "live_bytes", "function"
    assert [labels["field"][key] for key in keys] == ["Host", 1, 8 * MIB, 8 * MIB, 8 * MIB, 0, "kernels"]
    assert [labels["scratch space"][key] for key in keys] == ["Host", 3, 6 * MIB, 2 * MIB, 0, 0, "kernels"]
    (space,) = view["spaces"]
    assert space["high_water_bytes"] == sum(row["at_peak_bytes"] for row in view["labels"])
    assert (
        16 * MIB <= space["high_water_bytes"] == max(row["highest_bytes"] for row in view["usage"]) < 17 * MIB
    )
    (copy,) = view["copies"]
    assert [copy[key] for key in ("from_label", "to_label", "copies", "bytes")] == [
        "field",
        "copy",
        2,
        16 * MIB,
    ]
    (stencil,) = [row for row in view["kernels"] if row["label"] == "stencil"]
    assert stencil["launches"] == 3 and stencil["seconds"] >= 0.3
    assert "Memory in Host: at most 16.0 MiB" in known.text("--view", "kokkos")
    assert [finding["bytes"] for finding in known.findings if finding["kind"] == "memory_peak"] == [8 * MIB]


def test_the_files_of_memory_events(known):
    sonde("export", known.path, "--format", "kokkos-memory", "-o", "out")
    stem = "out/{host}-{pid}".format(**known.processes[0])
    lines = Path(f"{stem}.mem_events").read_text().splitlines()
    assert lines[:2] == [
        "# Memory Events",
        "# Time     Ptr                  Size        MemSpace      Op         Name",
    ]
    events = [re.sub(r"^\d+\.\d{6} (  0x[0-9a-f]{12} )?", "", line) for line in lines[2:]]
    assert events[:2] == ["PushRegion solve {", "       8388608             Host Allocate   field"]
    assert events.count("      -2097152             Host DeAllocate scratch space") == 3
    assert events.count("} PopRegion ") == 1
    usage = Path(f"{stem}-Host.memspace_usage").read_text().splitlines()
    assert usage[:2] == ["# Space Host", "# Time(s)  Size(MB)   HighWater(MB)   HighWater-Process(MB)"]
    assert len(usage) == len(lines) - 2
    assert usage[2].split()[1:3] == ["8.0", "8.0"] and usage[-1].split()[1:3] == ["0.0", "16.0"]
    assert "--force" in error_of("export", known.path, "--format", "kokkos-memory", "-o", "out")


def test_the_list_of_events_is_bounded_without_a_trace_and_totals_are_not():
    for options, pushes in ([], 50000), (["-t"], 60000):
        sonde("run", "-e", "KOKKOS", *options, "-o", f"m{pushes}", workload("views"), "many_regions")
        result = sonde("export", f"m{pushes}", "--format", "kokkos-memory", "-o", f"out{pushes}")
        assert next(Path(f"out{pushes}").glob("*.mem_events")).read_text().count("PushRegion") == pushes
        assert ("measure with -t" in result.stderr) == (not options)
        assert Profile(f"m{pushes}").report("kokkos")["spaces"][0]["high_water_bytes"] == 8 * MIB
