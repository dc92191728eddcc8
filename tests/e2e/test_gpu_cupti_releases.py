"""One binary serves CUPTI 11.8 to 13.x: the real headers and library of each release, and the double."""

import re
import shutil
import struct
import sys
from pathlib import Path

import pytest
from gpu_runs import DOUBLE, GpuRun, double_environment, run_cuda
from harness import BUILD, ROOT, need, run, workload
from pytest import approx

RELEASES = ["11.8.87", "12.1.105", "12.4.127", "12.6.80", "12.8.90", "12.9.79", "13.0.85", "13.4.92"]
RECORDS = ["Kernel", "Memcpy", "MemcpyPtoP", "Memset", "Memory", "UnifiedMemoryCounter", "Device"]

# Plays the driver, after it has loaded the libraries that it is given. Prints the CUPTIs that it then has.
DRIVER = """import ctypes, os, sys
def print_cuptis():
    print(sorted({line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line}))
print_cuptis()
for library in sys.argv[1:]:
    ctypes.CDLL(library)
ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
print_cuptis()
"""


def file_of(release, pattern):
    workload(DOUBLE.name)
    found = next((BUILD / "cupti" / release).rglob(pattern), None)
    return (
        found.resolve() if found else pytest.skip(f"CUPTI {release} is not installed; scripts/test does that")
    )


def start_cuda(*libraries, env=None):
    """The run, and the CUPTIs in the process before and after."""
    profile = GpuRun("-e", "gpu=cuda", sys.executable, "-c", DRIVER, *libraries, env=env)
    return profile, [re.findall("'(.*?)'", line) for line in profile.result.stdout.splitlines()[:2]]


@pytest.mark.parametrize("release", RELEASES)
def test_every_field_lies_where_sonde_reads_it(release):
    header = file_of(release, "cupti_activity.h")
    text = header.read_text(errors="replace")
    newest = {
        name: max(map(int, re.findall(rf"^}} *CUpti_Activity{name}(\d+) *;", text, re.M))) for name in RECORDS
    }
    names = [f"-DSONDE_CUPTI_{name}=CUpti_Activity{name}{number}" for name, number in newest.items()]
    toolkit = re.search(r"SONDE_CUDA_INCLUDE_DIR:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    folders = ["-isystem", header.parent, "-isystem", toolkit]
    layout = ROOT / "hpcrun-like/plugins/cuda/layout.hpp"
    used = run(need("c++"), "-std=c++20", "-fsyntax-only", "-H", *names, *folders, "-xc++", layout).stderr
    assert str(header) in used


@pytest.mark.parametrize("release", RELEASES)
def test_the_programs_own_library_is_taken_and_has_all_that_sonde_calls(release):
    library = str(file_of(release, "libcupti.so*"))
    profile, (before, after) = start_cuda(library)
    assert before == [] and library in after
    # It is asked for its version, and to subscribe, only if it has every function.
    assert any(f"{library} finds no GPU" in note or f"from {library}." in note for note in profile.notes)


def test_a_wheel_that_the_program_has_not_loaded_yet_comes_before_the_toolkit():
    library = file_of("12.4.127", "libcupti.so*")
    packages = Path("site-packages").absolute()
    packages.mkdir()
    (packages / "nvidia").symlink_to(library.parents[2])
    extension = shutil.copy(workload("libstarving.so"), packages / "extension.so")
    assert any(
        "site-packages/nvidia/cuda_cupti/lib/libcupti.so.12" in note
        for note in start_cuda(extension)[0].notes
    )


def test_an_older_library_is_tried_if_the_newer_refuses():
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this machine has a GPU; scripts/gpu-check tests it")
    newer = file_of("13.4.92", "libcupti.so*")
    older = shutil.copy(DOUBLE, "libcupti.so.12")
    environment = {"LD_LIBRARY_PATH": f"{newer.parent}:{Path.cwd()}", "CUDA_DOUBLE_VERSION": "22"}
    profile, (_, after) = start_cuda(env=environment)
    assert str(newer) in after
    assert f"CUDA is measured with CUPTI 12.4, from {Path(older).absolute()}." in profile.notes


@pytest.mark.parametrize("version", [18, 22, 24, 26, 28, 130401, 140000])
def test_operations_are_exact_whatever_the_size_of_the_records(version):
    profile = run_cuda("counts", env={"CUDA_DOUBLE_VERSION": str(version)})
    assert profile.result.stderr == "" and profile.losses == []
    assert profile.amount("GKER:COUNT") == 320 and profile.amount("GPUOP (sec)") == approx(7958e-6)
    assert any("newer than those" in note for note in profile.notes) == (version == 140000)


@pytest.mark.parametrize(
    ("version", "event", "words"),
    [
        (24, "gpu=cuda,pc", "pc needs CUPTI 12.8 Update 1 or later, and this is CUPTI 12.6"),
        (26, "gpu=cuda,pc", "pc needs CUPTI 12.8 Update 1 or later, and this is CUPTI 12.8"),
        (22, "gpu=cuda,metrics", "metrics needs CUPTI 12.6 or later, and this is CUPTI 12.4"),
        (26, "gpu=cuda,metrics=sm+dram__none.sum", "dram and l2 need 12.9"),
        (130000, "gpu=cuda", "use 13.0.85 or later"),
    ],
)
def test_what_a_release_lacks_costs_one_line_and_no_timings(version, event, words):
    profile = run_cuda("counts", event=event, env={"CUDA_DOUBLE_VERSION": str(version)})
    (line,) = profile.result.stderr.splitlines()
    assert words in line and profile.amount("GKER:COUNT") == 320


def test_update_1_of_12_8_is_told_from_the_first_release():
    """The double gives the version, and the real library beside it the build id."""
    update = ["--env", f"LD_PRELOAD={DOUBLE}:{file_of('12.8.90', 'libcupti.so*')}"]
    profile = run_cuda("counts", event="gpu=cuda,pc", options=update, env={"CUDA_DOUBLE_VERSION": "26"})
    assert "pc needs" not in profile.result.stderr and profile.amount("GINS") > 0


def test_counters_use_the_libraries_beside_cupti():
    host = file_of("12.9.79", "libnvperf_host.so")
    Path(host.name).symlink_to(host)
    cupti = {"SONDE_CUPTI_LIBRARY": shutil.copy(DOUBLE, f"{Path.cwd()}/libcupti.so.12")}
    program = DRIVER + "print(open('/proc/self/maps').read())"
    maps = GpuRun("-e", "gpu=cuda,metrics", sys.executable, "-c", program, env=cupti).result.stdout
    assert set(re.findall(r"/\S*/libnvperf_host.so", maps)) == {str(host)}


def test_a_release_that_must_have_a_buffer_gets_one_when_memory_has_run_out():
    starving = ["--env", f"LD_PRELOAD={workload('libstarving.so')}", "--env", "ALLOCATIONS_LEFT=2000"]
    profile = run_cuda(
        "launches", 20_000, options=["--no-children", *starving], env={"CUDA_DOUBLE_VERSION": "26"}
    )
    assert "no memory is left" in profile.result.stderr


@pytest.mark.parametrize("saved", [None, *sorted((ROOT / "tests" / "recordings").glob("*.cupti"))])
def test_a_recording_replays_to_what_its_records_say(saved):
    """scripts/gpu-check saves those of a real GPU. One of the double's proves the recorder and the player."""
    workload(DOUBLE.name)
    recording = saved or Path("double.cupti")
    if not saved:
        recorder = {
            "CUDA_INJECTION64_PATH": str(workload("libcupti_recorder.so")),
            "CUPTI_RECORDING": str(recording),
        }
        run(
            workload("cuda_cases"),
            "counts",
            env={**double_environment(), **recorder, "CUDA_DOUBLE_VERSION": "130401"},
        )
    lines = [line.split() for line in recording.read_text().splitlines()]
    # The kind, and of a copy the bytes. Both have their times next.
    records = [struct.unpack_from("<I4xQQQ", bytes.fromhex(line[2])) for line in lines if line[0] == "record"]
    kernels = [end - start for kind, _, start, end in records if kind == 10]
    copied = sum(size for kind, size, _, _ in records if kind in (1, 22))

    profile = run_cuda("replay", recording, quirks="replaying", env={"CUDA_DOUBLE_VERSION": lines[0][2]})
    assert profile.result.stderr == "" and profile.losses == []
    assert profile.inclusive("main", metric="GKER:COUNT") == len(kernels) > 0
    assert profile.amount("GKER (sec)") == approx(sum(kernels) * 1e-9)
    assert sum(row["bytes"] for row in profile.table("copies", kind="copy")) == copied
    assert all(row["occupancy"] > 0 for row in profile.table("kernels"))
