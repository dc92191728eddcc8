"""What gpu-check claims of each example. A group that fails or cannot run costs no other."""

import re
import statistics
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from gpu_check_runs import EXAMPLES, Bench, Checks, LackingError, Profile, output_of, run

MATRIX_BYTES = 4096 * 4096 * 4
MOST_OVERHEAD = 0.05  # beyond CUPTI's own

# What each package must be able to do. Importing it first also reads it from a cold disk.
GPU_TESTS = {
    "torch": "import torch; assert torch.cuda.is_available()",
    "cupy": "import cupy; assert cupy.cuda.runtime.getDeviceCount() > 0",
    "jax": "import jax; assert jax.default_backend() == 'gpu'",
}
# It names no host, whose name a container may not know.
TORCHRUN = "-m torch.distributed.run --nproc_per_node=2 --rdzv_backend=c10d --rdzv_endpoint=127.0.0.1:0"
TORCHRUN += " --local_addr=127.0.0.1"


def line_marked(example: str, mark: str) -> int:
    lines = (EXAMPLES / f"{example}.cu").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def check_transpose(bench: Bench) -> Checks:
    profile = bench.measure("transpose")
    yield from profile.soundness()
    (naive,), (tiled,) = (profile.rows("kernels", name=f"transpose_{way}") for way in ("naive", "tiled"))
    for way, kernel in ("naive", naive), ("tiled", tiled):
        seen = kernel["launches"], kernel["grid"], kernel["block"], kernel["function"], kernel["line"]
        known = 20, "128x128", "32x8", "main", line_marked("transpose", f"{way} launch")
        yield f"the {way} kernel has its launches, shape and line", seen == known, seen
    yield (
        "both kernels have registers and an occupancy",
        all(kernel["registers"] > 0 and 0 < kernel["occupancy"] <= 1 for kernel in (naive, tiled)),
        (naive, tiled),
    )
    shared = naive["shared_bytes"], tiled["shared_bytes"]
    yield "only the tiled kernel has shared memory", shared == (0, 32 * 33 * 4), shared
    times = naive["seconds"], tiled["seconds"]
    yield "the tiled kernel is faster", times[0] > 1.2 * times[1] > 0, times
    yield profile.equals("GXCOPY:H2D (B)", MATRIX_BYTES)
    yield profile.equals("GXCOPY:D2H (B)", MATRIX_BYTES)
    yield profile.equals("GMEM:DEV (B)", 2 * MATRIX_BYTES)
    yield profile.equals("GSYNC:COUNT", 2)
    (device,) = profile.rows("devices")
    busy, work = device["busy_seconds"], profile.totals["GPUOP (sec)"]
    yield "one stream is busy for as long as its work takes", abs(busy - work) < 0.01 * work, (busy, work)


def check_streams(bench: Bench) -> Checks:
    profile = bench.measure("streams")
    yield from profile.soundness()
    streams = profile.summary["run"]["gpu_streams"]
    yield "there are four streams", streams == 4, streams
    launches = profile.under("feed_stream", "GKER:COUNT")
    yield "the threads' 100 launches are under feed_stream", launches == 100, launches
    yield profile.equals("GXCOPY:D2H (B)", 100 << 20)
    yield profile.equals("GMSET:DEV (B)", 4 << 20)
    yield profile.equals("GMEM:PIN (B)", 4 << 20)
    idle = profile.under("compute_on_host", "GIDLE (sec)")
    wall = profile.under("compute_on_host", "REALTIME (sec)")
    yield "its wall time is charged to compute_on_host as idleness", 0.25 < idle < wall + 0.1, (idle, wall)
    lanes = {row["stream"] for row in profile.report("timeline")["rows"]} - {None}
    yield "each stream is on the timeline", len(lanes) == 4, lanes


def check_graph(bench: Bench) -> Checks:
    profile = bench.measure("graph")
    yield from profile.soundness()
    seen = profile.under("replay", "GKER:COUNT"), profile.under("replay", "GMSET:COUNT")
    # The driver may turn a fill into a kernel.
    yield "the kernels and fills are under replay", seen in ((150, 50), (200, 0)), seen


def check_ranges(bench: Bench) -> Checks:
    profile = bench.measure("ranges", "-e", "gpu=nvidia")
    yield from profile.soundness()
    yield profile.equals("GKER:COUNT", 22)
    seen = profile.under("solve", "GKER:COUNT"), profile.under("refine", "GKER:COUNT")
    yield "the ranges hold their launches", seen == (15, 5), seen
    launches = bench.measure("ranges", "-e", "gpu=cuda", "-ds").totals.get("GKER:COUNT")
    yield "-ds keeps only what follows cudaProfilerStart", launches == 15, launches


def check_compiled(bench: Bench) -> Checks:
    profile = bench.measure("compiled")
    yield from profile.soundness()
    seen = [(row["name"], row["launches"], row["function"]) for row in profile.rows("kernels")]
    yield "the driver API's launches are under main", seen == [("triple", 12, "main")], seen
    rows = profile.report("top-down", "--frames-only", "--metric", "GKER:COUNT")["rows"]
    places = [(Path(row["file"] or "").name, row["line"]) for row in rows if row["name"] == "triple"]
    yield "the kernel's source is known from its saved cubin", places == [("generated.cu", 2)], places


def check_unified(bench: Bench) -> Checks:
    profile = bench.measure("unified")
    yield from profile.soundness()
    moved = profile.under("main", "GICOPY:H2D (B)"), profile.totals.get("GICOPY:D2H (B)")
    yield "16 MiB migrate each way", moved == (16 << 20, 16 << 20), moved
    (device,) = profile.rows("devices")
    yield "the long kernel counts as 5 s of work", 4.9 < device["busy_seconds"] < 5.5, device


def check_pc(bench: Bench) -> Checks:
    profile = bench.measure("transpose", "-e", "gpu=cuda,pc")
    yield from profile.soundness()
    stalls = profile.rows("stalls", function="transpose_naive")
    files = {Path(row["file"] or "").name for row in stalls}
    yield "the samples have source lines", files == {"transpose.cu"}, files
    worst = max(stalls, key=lambda row: float(row["instructions"]))
    is_expected = worst["line"] == line_marked("transpose", "strided") and worst["reason"] in ("GMEM", "MTHR")
    yield "the naive kernel waits for memory at its strided line", is_expected, worst
    seen = profile.under("main", "GINS"), profile.totals["GINS"]
    yield "all samples are under their launches", seen[0] == seen[1], seen


def check_counters(bench: Bench) -> Checks:
    profile = bench.measure("transpose", "-e", "gpu=cuda,metrics=dram+l2+sm+occupancy@50")
    yield from profile.soundness()
    values = {
        row["counter"].split(".")[0]: row["value"]
        for row in profile.rows("counters", kernel="transpose_tiled")
    }
    yield "the tiled kernel has all four counters", len(values) == 4, values
    # It reads and writes the matrix 20 times. A large cache spares DRAM some of that.
    traffic = values["lts__t_bytes"] / (40 * MATRIX_BYTES)
    yield "its traffic in L2 is about the matrix's size, each way", 0.8 < traffic < 3, traffic
    percentages = values["sm__cycles_active"], values["sm__warps_active"]
    yield "it keeps the multiprocessors active", all(20 < value < 105 for value in percentages), percentages


def check_pc_on_graph(bench: Bench) -> Checks:
    serial = bench.measure("graph", "-e", "gpu=cuda,pc@5").result
    yield (
        "pc says that a graph gets no samples",
        serial.returncode == 0 and "pc=continuous" in serial.stderr,
        serial,
    )
    profile = bench.measure("graph", "-e", "gpu=cuda,pc=continuous@5")
    yield from profile.soundness()
    yield "its kernel has samples with pc=continuous", profile.under("add_one", "GINS") > 0, profile.totals


def check_lifetime(how: str, bench: Bench) -> Checks:
    profile = bench.measure("lifetimes", arguments=[how])
    yield from profile.soundness()
    yield profile.equals("GKER:COUNT", 50)
    devices = profile.rows("devices")
    yield (
        "its one device has a name and work",
        [bool(row["name"] and row["busy_seconds"]) for row in devices] == [True],
        devices,
    )


def check_signals(bench: Bench) -> Checks:
    profile = bench.measure("streams", "-e", "gpu=cuda", "-e", "REALTIME@100")
    yield from profile.soundness()
    yield profile.equals("GKER:COUNT", 100)


def check_clock(bench: Bench) -> Checks:
    profile = bench.measure("lifetimes", arguments=["idle"])
    yield from profile.soundness()
    (wait,) = profile.rows("calls", kind="wait", function="wake_up")
    yield (
        "after 15 s a kernel lies within 2 ms of the wait for it",
        wait["idle_seconds"] < 0.002 < wait["seconds"],
        wait,
    )


def check_million(bench: Bench) -> Checks:
    profile = bench.measure("lifetimes", arguments=["tiny", 1_000_000])
    yield from profile.soundness()
    yield profile.equals("GKER:COUNT", 1_000_050)


def check_overhead(bench: Bench) -> Checks:
    launches, rounds = 200_000, 5
    program = [bench.program("lifetimes"), "tiny", launches]
    ways: list[Callable[[], str]] = [
        lambda: output_of(*program),
        lambda: bench.with_recorder("lifetimes", *program[1:]),
        lambda: output_of(*bench.measuring(bench.new_folder(), "-e", "gpu=cuda"), *program),
    ]
    times = [[float(re.findall(r"seconds: (\S+)", way())[0]) for way in ways] for _ in range(rounds)]
    alone, cupti, sonde = (statistics.median(column) / launches * 1e6 for column in zip(*times))
    figures = f"{alone:.2f} us alone, {cupti:.2f} with CUPTI and {sonde:.2f} with Sonde"
    yield (
        f"Sonde adds at most {MOST_OVERHEAD:.0%} to a launch: {figures}",
        sonde <= (1 + MOST_OVERHEAD) * cupti,
        times,
    )


def check_recordings(bench: Bench) -> Checks:
    for example in "transpose", "graph":
        path = bench.folder / f"{example}.cupti"
        bench.with_recorder(example, CUPTI_RECORDING=str(path))
        yield (
            f"the raw records are in {path.name}, for tests/recordings",
            "\nrecord " in path.read_text(),
            path,
        )


@cache
def passes(python: str, test: str) -> bool:
    return run(python, "-c", test).returncode == 0


def require(bench: Bench, test: str, lack: str) -> None:
    if not passes(bench.python, test):
        raise LackingError(f"{bench.python} has {lack}")


def measure_framework(bench: Bench, way: str, package: str, *launcher: str) -> Profile:
    require(bench, f"import importlib.util as u; assert u.find_spec('{package}')", f"no {package}")
    require(bench, GPU_TESTS[package], f"a {package} that finds no GPU")
    return Profile(bench, [bench.python, *launcher, EXAMPLES / "frameworks.py", way], ["-e", "gpu=cuda"])


def check_framework(package: str, bench: Bench) -> Checks:
    profile = measure_framework(bench, package, package)
    yield from profile.soundness()
    # JAX may launch from a thread of its own.
    seen = profile.totals.get("GKER:COUNT", 0) if package == "jax" else profile.under("double", "GKER:COUNT")
    yield "its 20 kernels are there, under their Python function", seen >= 20, seen
    if package == "torch":
        yield "the NVTX range holds them", profile.under("step", "GKER:COUNT") == 20, profile.totals


def check_torch_profiler(bench: Bench) -> Checks:
    profile = measure_framework(bench, "profiled", "torch")
    result = profile.result
    yield "its results are right", result.returncode == 0 and "results: right" in result.stdout, result
    is_whole = profile.under("double", "GKER:COUNT") == 20
    yield (
        "Sonde has all the kernels, or says who took them",
        is_whole or "torch.profiler" in result.stderr,
        result,
    )


def check_nccl(bench: Bench) -> Checks:
    test = "import torch; assert torch.cuda.device_count() > 1 and torch.cuda.nccl.version() >= (2, 23)"
    require(bench, test, "no torch with two GPUs and NCCL 2.23")
    profile = measure_framework(bench, "nccl", "torch", *TORCHRUN.split())
    yield from profile.soundness()
    (summing,) = profile.rows("collectives", operation="AllReduce")
    seen = summing["count"], summing["bytes"], summing["late_rank"]
    yield "the all-reduces have their bytes and their late rank", seen == (40, 160 << 20, 1), summing
    yield "rank 0 waits for about 2 s", 1.7 < summing["waiting_seconds"] < 3, summing
    pairs = [(row["rank"], row["awaited_rank"]) for row in profile.report("waits")["pairs"]]
    yield "the replay has it wait for rank 1", pairs[:1] == [(0, 1)], pairs
    findings = profile.summary["findings"]
    causes = [(found["ranks"], found["function"]) for found in findings if found["kind"] == "gpu_late_rank"]
    yield "a finding names the function in which that is late", causes[:1] == [([1], "dawdle")], findings


# Each has the example that it needs compiled. Those that tell most come first, in case the time runs out.
GROUPS: dict[str, tuple[str, Callable[[Bench], Checks]]] = {
    "transpose": ("transpose", check_transpose),
    "recordings": ("graph", check_recordings),
    "streams": ("streams", check_streams),
    "graph": ("graph", check_graph),
    "ranges": ("ranges", check_ranges),
    "compiled": ("compiled", check_compiled),
    **{how: ("lifetimes", partial(check_lifetime, how)) for how in ("fork", "reset", "visible")},
    "signals": ("streams", check_signals),
    "unified": ("unified", check_unified),
    "overhead": ("lifetimes", check_overhead),
    "million": ("lifetimes", check_million),
    "clock": ("lifetimes", check_clock),
    **{package: ("", partial(check_framework, package)) for package in ("torch", "cupy", "jax")},
    "torch-profiler": ("", check_torch_profiler),
    "nccl": ("", check_nccl),
    "pc": ("transpose", check_pc),
    "pc-graph": ("graph", check_pc_on_graph),
    "counters": ("transpose", check_counters),
}
