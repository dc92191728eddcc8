"""Builds the CUDA examples, profiles them, and checks that the databases hold the known answers.

The exit status is 0 if every check passed, 1 if any failed, and 2 if they could not be made.
"""

import argparse
import re
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NoReturn

import gpu_check_runs
from gpu_check_groups import GROUPS
from gpu_check_runs import EXAMPLES, RECORDER, ROOT, Bench, LackingError, run

LARGEST_BUNDLE = 60e6


def give_up(message: str) -> NoReturn:
    print(f"gpu-check: {message}", file=sys.stderr)
    sys.exit(2)


def check_all(bench: Bench, names: list[str]) -> int:
    passed = failed = skipped = 0
    for name in names:
        try:
            for claim, holds, seen in GROUPS[name][1](bench):
                print(
                    f"ok    {name}: {claim}" if holds else f"FAIL  {name}: {claim}\n      saw {seen!r}",
                    flush=True,
                )
                passed, failed = passed + holds, failed + (not holds)
        except LackingError as lack:
            print(f"skip  {name}: {lack}", flush=True)
            skipped += 1
        except Exception as error:  # whatever it is, the other groups must still have their turn
            print(f"FAIL  {name}: the rest can be checked\n      {error!r}", flush=True)
            failed += 1
    print(f"{passed} passed, {failed} failed, {skipped} skipped. The databases are in {bench.folder}")
    return 1 if failed else 0


def needed_libraries(programs: list[Path]) -> set[Path]:
    """All but the C library's, which cannot be moved to another machine."""
    found = re.findall(r"=> (/\S+)", "".join(run("ldd", program).stdout for program in programs))
    return {
        Path(path)
        for path in found
        if not re.match(r"lib(c|m|dl|rt|pthread|util|sonde)\.so", Path(path).name)
    }


def soname_of(library: Path) -> str:
    """A toolkit names the file after the whole version, and the loader asks for less."""
    return str(re.findall(r"soname: \[(.*)\]", run("readelf", "-d", library, LC_ALL="C").stdout)[0])


def bundle(build: Path, archive: Path) -> None:
    cache = (build / "CMakeCache.txt").read_text()
    cupti_setting = re.search(r"^SONDE_CUPTI_FILE:\w+=(/.+)$", cache, re.MULTILINE)
    if cupti_setting is None:
        give_up(f"{build} was built without CUDA")
    cupti = Path(cupti_setting[1]).resolve()
    tools = [build / "libexec" / "sonde" / f"sonde-{name}" for name in ("events", "prof", "viewer")]
    own = [build / "bin" / "sonde", *tools, *(build / "lib" / "sonde").glob("libsonde*.so")]
    own += [build / RECORDER] if (build / RECORDER).exists() else []
    with tarfile.open(archive, "w:gz", dereference=True, compresslevel=4) as tar:
        for path in own:
            tar.add(path, f"sonde-gpu-check/build/{path.relative_to(build)}")
        for path in (*sorted((ROOT / "scripts").glob("gpu[-_]check*")), EXAMPLES):
            tar.add(path, f"sonde-gpu-check/{path.relative_to(ROOT)}")
        for path in sorted(needed_libraries(tools)):
            tar.add(path, f"sonde-gpu-check/bundled/lib/{path.name}")
        for path in (cupti, *cupti.parent.glob("libnvperf_*.so")):
            name = soname_of(path) if path == cupti else path.name
            tar.add(path, f"sonde-gpu-check/bundled/cupti/lib/{name}")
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
    parser.add_argument(
        "--only",
        type=lambda text: text.split(","),
        default=list(GROUPS),
        metavar="GROUP,GROUP",
        help=f"of {', '.join(GROUPS)}",
    )
    parser.add_argument("--python", default=sys.executable, help="one that has torch, cupy or jax")
    parser.add_argument(
        "--limit", type=float, default=gpu_check_runs.most_seconds, metavar="SECONDS", help="for a command"
    )
    parser.add_argument("--arch", default="native", help="nvcc's -arch")
    parser.add_argument(
        "--bundle", type=Path, metavar="FILE.tar.gz", help="pack all that the check needs, and stop"
    )
    options = parser.parse_args()
    gpu_check_runs.most_seconds = options.limit
    if unknown := set(options.only) - set(GROUPS):
        give_up(f"there is no group {min(unknown)!r}; there are {', '.join(GROUPS)}")
    build = options.build.resolve()
    if not (build / "lib" / "sonde" / "libsonde-cuda.so").exists():
        give_up(f"{build} has no Sonde with CUDA; run scripts/build on a machine with the CUDA toolkit")
    if options.bundle:
        bundle(build, options.bundle)
        return 0
    folder = (options.work or build / "gpu-check").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(build, folder, options.arch, options.python)
    examples = [example for name in options.only if (example := GROUPS[name][0])]
    for example in examples:
        bench.start_compiling(example)
    try:
        trial = run(bench.program("graph")) if examples else None
    except (RuntimeError, subprocess.TimeoutExpired) as error:
        give_up(f"the simplest example cannot be compiled and run: {error}")
    if trial is not None and trial.returncode != 0:
        give_up(
            f"the examples compile, but CUDA does not run here, so nothing is checked: {trial.stderr.strip()}"
        )
    return check_all(bench, options.only)


if __name__ == "__main__":
    sys.exit(main())
