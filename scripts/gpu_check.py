"""Builds the CUDA examples, profiles them, and checks that the databases hold the known answers.

The exit status is 0 if every check passed, 1 if any failed, and 2 if they could not be made.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples" / "cuda"
BUNDLED = ROOT / "bundled"
LARGEST_BUNDLE = 60e6
MATRIX_BYTES = 4096 * 4096 * 4

Row = dict[str, Any]
# What is claimed, whether it holds, and what was seen.
Checks = Iterator[tuple[str, bool, object]]


def give_up(message: str) -> NoReturn:
    print(f"gpu-check: {message}", file=sys.stderr)
    sys.exit(2)


def run(*command: object, **variables: str) -> "subprocess.CompletedProcess[str]":
    words = [str(word) for word in command]
    environment = {**os.environ, **variables}
    return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=600, check=False)


def output_of(*command: object, **variables: str) -> str:
    result = run(*command, **variables)
    if result.returncode != 0:
        raise RuntimeError(
            f"{command[0]} ended with {result.returncode}: {result.stdout}{result.stderr}".strip()
        )
    return result.stdout


def line_marked(example: str, mark: str) -> int:
    lines = (EXAMPLES / f"{example}.cu").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


class Profile:
    """One run of an example under Sonde."""

    def __init__(self, sonde: Path, program: Path, *options: str) -> None:
        self.sonde = sonde
        self.folder = Path(tempfile.mkdtemp(prefix=f"{program.name}-", dir=program.parent))
        self.database = self.folder / "database"
        cupti = next((BUNDLED / "cupti").glob("libcupti.so*"), None)
        variables = {"SONDE_CUPTI_LIBRARY": str(cupti), **search_path("cupti")} if cupti else {}
        self.result = run(
            sonde, "run", "-t", "-o", self.folder / "measurements", *options, program, **variables
        )
        output_of(sonde, "prof", self.folder / "measurements", "-o", self.database, **search_path("lib"))
        self.summary = self.report("summary")
        self.totals = {metric["name"]: metric["total"] for metric in self.summary["metrics"]}

    def report(self, view: str, *options: str) -> Row:
        command = (self.sonde, "report", self.database, "--format", "json", "--view", view, *options)
        report: Row = json.loads(output_of(*command, **search_path("lib")))
        return report

    def rows(self, table: str, **starts: str) -> list[Row]:
        """The rows of a table of the GPU view whose columns start so."""
        rows = self.report("gpu")[table]
        return [row for row in rows if all((row[key] or "").startswith(text) for key, text in starts.items())]

    def under(self, name: str, metric: str) -> float:
        """The cost of a function or a range, with its callees."""
        rows = self.report("top-down", "--frames-only", "--metric", metric)["rows"]
        return float(sum(row["inclusive"] for row in rows if row["name"].split("(")[0] == name))

    def equals(self, metric: str, expected: float) -> tuple[str, bool, object]:
        return f"{metric} is {expected}", self.totals.get(metric, 0) == expected, self.totals.get(metric, 0)

    def soundness(self) -> Checks:
        result = self.result
        yield "it ends normally, with no warning", result.returncode == 0 and not result.stderr, result.stderr
        yield "its results are right", "results: right" in result.stdout, result.stdout
        losses = [warning["text"] for warning in self.summary["warnings"] if " GPU " in warning["text"]]
        yield "no record is lost, late or without a call path", not losses, losses


Measure = Callable[..., Profile]


def check_transpose(measure: Measure) -> Checks:
    profile = measure("transpose", "-e", "gpu=cuda")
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


def check_streams(measure: Measure) -> Checks:
    profile = measure("streams", "-e", "gpu=cuda")
    yield from profile.soundness()
    streams = profile.summary["run"]["gpu_streams"]
    yield "there are four streams", streams == 4, streams
    launches = profile.under("feed_stream", "GKER:COUNT")
    yield "the threads' 100 launches are under feed_stream", launches == 100, launches
    yield profile.equals("GXCOPY:D2H (B)", 100 << 20)
    yield profile.equals("GMSET:DEV (B)", 4 << 20)
    yield profile.equals("GMEM:PIN (B)", 4 << 20)
    idle = profile.under("compute_on_host", "GIDLE (sec)")
    yield "0.3 s of idleness is charged to compute_on_host", 0.25 < idle < 0.4, idle
    lanes = {row["stream"] for row in profile.report("timeline")["rows"]} - {None}
    yield "each stream is on the timeline", len(lanes) == 4, lanes


def check_graph(measure: Measure) -> Checks:
    profile = measure("graph", "-e", "gpu=cuda")
    yield from profile.soundness()
    yield profile.equals("GKER:COUNT", 150)
    seen = profile.under("replay", "GKER:COUNT"), profile.under("replay", "GMSET:COUNT")
    yield "the kernels and fills are under replay", seen == (150, 50), seen


def check_ranges(measure: Measure) -> Checks:
    profile = measure("ranges", "-e", "gpu=nvidia")
    yield from profile.soundness()
    yield profile.equals("GKER:COUNT", 22)
    seen = profile.under("solve", "GKER:COUNT"), profile.under("refine", "GKER:COUNT")
    yield "the ranges hold their launches", seen == (15, 5), seen
    launches = measure("ranges", "-e", "gpu=cuda", "-ds").totals.get("GKER:COUNT")
    yield "-ds keeps only what follows cudaProfilerStart", launches == 15, launches


def check_compiled(measure: Measure) -> Checks:
    profile = measure("compiled", "-e", "gpu=cuda")
    yield from profile.soundness()
    seen = [(row["name"], row["launches"], row["function"]) for row in profile.rows("kernels")]
    yield "the driver API's launches are under main", seen == [("triple", 12, "main")], seen
    rows = profile.report("top-down", "--frames-only", "--metric", "GKER:COUNT")["rows"]
    places = [(Path(row["file"] or "").name, row["line"]) for row in rows if row["name"] == "triple"]
    yield "the kernel's source is known from its saved cubin", places == [("generated.cu", 2)], places


def check_unified(measure: Measure) -> Checks:
    profile = measure("unified", "-e", "gpu=cuda")
    yield from profile.soundness()
    moved = profile.under("main", "GICOPY:H2D (B)"), profile.totals.get("GICOPY:D2H (B)")
    yield "16 MiB migrate each way", moved == (16 << 20, 16 << 20), moved
    (device,) = profile.rows("devices")
    yield "the long kernel counts as 5 s of work", 4.9 < device["busy_seconds"] < 5.5, device


def check_pc(measure: Measure) -> Checks:
    profile = measure("transpose", "-e", "gpu=cuda,pc")
    yield from profile.soundness()
    stalls = profile.rows("stalls", function="transpose_naive")
    files = {Path(row["file"] or "").name for row in stalls}
    yield "the samples have source lines", files == {"transpose.cu"}, files
    worst = max(stalls, key=lambda row: float(row["instructions"]))
    is_expected = worst["line"] == line_marked("transpose", "strided") and worst["reason"] in ("GMEM", "MTHR")
    yield "the naive kernel waits for memory at its strided line", is_expected, worst
    seen = profile.under("main", "GINS"), profile.totals["GINS"]
    yield "all samples are under their launches", seen[0] == seen[1], seen


def check_counters(measure: Measure) -> Checks:
    profile = measure("transpose", "-e", "gpu=cuda,metrics=dram+l2+sm+occupancy@50")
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


GROUPS = (
    check_transpose,
    check_streams,
    check_graph,
    check_ranges,
    check_compiled,
    check_unified,
    check_pc,
    check_counters,
)


def search_path(folder: str) -> dict[str, str]:
    """The environment in which a bundle's libraries are found."""
    if not BUNDLED.exists():
        return {}
    return {
        "LD_LIBRARY_PATH": ":".join(filter(None, [str(BUNDLED / folder), os.environ.get("LD_LIBRARY_PATH")]))
    }


def compile_examples(folder: Path, architecture: str) -> None:
    nvcc = shutil.which("nvcc") or give_up("nvcc is not on PATH")
    toolkit = Path(nvcc).resolve().parents[1]
    stubs = [f"-L{path}" for path in toolkit.glob("lib*/stubs")]

    def compile_one(source: Path) -> None:
        libraries = (
            [*stubs, "-lcuda", "-lnvrtc", f"-Xlinker=-rpath={toolkit}/lib64"]
            if source.stem == "compiled"
            else []
        )
        flags = ["-std=c++17", "-O2", "-g", "-lineinfo", f"-arch={architecture}"]
        output_of(nvcc, *flags, source, "-o", folder / source.stem, *libraries, "-ldl")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, sorted(EXAMPLES.glob("*.cu"))))


def check_all(sonde: Path, folder: Path) -> int:
    def measure(example: str, *options: str) -> Profile:
        return Profile(sonde, folder / example, *options)

    passed = failed = 0
    for group in GROUPS:
        name = group.__name__.removeprefix("check_")
        try:
            for claim, holds, seen in group(measure):
                print(
                    f"ok    {name}: {claim}" if holds else f"FAIL  {name}: {claim}\n      saw {seen!r}",
                    flush=True,
                )
                passed, failed = passed + holds, failed + (not holds)
        except (RuntimeError, LookupError, TypeError, ValueError, subprocess.TimeoutExpired) as error:
            print(f"FAIL  {name}: the rest can be checked\n      {error!r}", flush=True)
            failed += 1
    print(f"{passed} passed, {failed} failed. The programs and databases are in {folder}")
    return 1 if failed else 0


def needed_libraries(programs: list[Path]) -> set[Path]:
    """All but the C library's, which cannot be moved to another machine."""
    found = re.findall(r"=> (/\S+)", "".join(run("ldd", program).stdout for program in programs))
    return {
        Path(path)
        for path in found
        if not re.match(r"lib(c|m|dl|rt|pthread|util|sonde)\.so", Path(path).name)
    }


def bundle(build: Path, archive: Path) -> None:
    cache = (build / "CMakeCache.txt").read_text()
    cupti_setting = re.search(r"^SONDE_CUPTI_FILE:\w+=(/.+)$", cache, re.MULTILINE)
    if cupti_setting is None:
        give_up(f"{build} was built without CUDA")
    cupti = Path(cupti_setting[1]).resolve()
    tools = [build / "libexec" / "sonde" / f"sonde-{name}" for name in ("run", "events", "prof", "viewer")]
    own = [build / "bin" / "sonde", *tools, *(build / "lib" / "sonde").glob("libsonde*.so")]
    with tarfile.open(archive, "w:gz", dereference=True, compresslevel=4) as tar:
        for path in own:
            tar.add(path, f"sonde-gpu-check/build/{path.relative_to(build)}")
        for path in (ROOT / "scripts" / "gpu-check", Path(__file__).resolve(), EXAMPLES):
            tar.add(path, f"sonde-gpu-check/{path.relative_to(ROOT)}")
        for path in sorted(needed_libraries(tools)):
            tar.add(path, f"sonde-gpu-check/bundled/lib/{path.name}")
        for path in (cupti, *cupti.parent.glob("libnvperf_*.so")):
            tar.add(path, f"sonde-gpu-check/bundled/cupti/{path.name}")
    size = archive.stat().st_size
    if size > LARGEST_BUNDLE:
        give_up(f"{archive} has {size / 1e6:.0f} MB, which is over the limit; bundle a release build")
    print(f"{archive}: {size / 1e6:.0f} MB. Unpack it, and run sonde-gpu-check/scripts/gpu-check")


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    parser.add_argument(
        "--build", type=Path, default=ROOT / "build", help="Sonde's build folder or installation"
    )
    parser.add_argument(
        "--work", type=Path, help="where the programs and databases go; BUILD/gpu-check by default"
    )
    parser.add_argument("--arch", default="native", help="nvcc's -arch")
    parser.add_argument(
        "--bundle", type=Path, metavar="FILE.tar.gz", help="pack all that the check needs, and stop"
    )
    options = parser.parse_args()
    build = options.build.resolve()
    if not (build / "lib" / "sonde" / "libsonde-cuda.so").exists():
        give_up(f"{build} has no Sonde with CUDA; run scripts/build on a machine with the CUDA toolkit")
    if options.bundle:
        bundle(build, options.bundle)
        return 0
    folder = (options.work or build / "gpu-check").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        compile_examples(folder, options.arch)
    except RuntimeError as error:
        give_up(str(error))
    trial = run(folder / "graph")
    if trial.returncode != 0:
        give_up(
            f"the examples compile, but CUDA does not run here, so nothing is checked: {trial.stderr.strip()}"
        )
    return check_all(build / "bin" / "sonde", folder)


if __name__ == "__main__":
    sys.exit(main())
