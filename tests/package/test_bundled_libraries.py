"""The package's libunwind, PAPI, Capstone and ncurses do their work, and keep out of the program's way."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, SONDE, run, sonde, workload
from measuring import need_event
from packages import CONDA, on_old_glibc
from profiles import Profile
from screen import Screen
from structure_files import build

READ_BY_PAPI = "papi::perf::TASK-CLOCK@read"


def libraries_in(maps):
    return {Path(path) for path in re.findall(r"/\S+\.so\S*", maps)}


def test_libunwind_agrees_on_a_system_that_has_none():
    options = ["-e", "CPUTIME@f1000", "--unwinder", "verify", "-o", "m"]
    assert on_old_glibc(SONDE, "run", *options, workload("harm"), "plain").stderr == ""
    trust = Profile("m").trust
    assert trust["verified"] > 0 and trust["disagreements"] == 0


def test_capstone_reads_arms_code_on_a_system_that_has_none():
    binary = build("gcc", "waits.c", "-O2 -shared", is_for_arm=True)
    result = on_old_glibc("env", "LD_DEBUG=libs", SONDE, "struct", "--nocache", "-o", "-", binary)
    assert re.search(r"calling init: .*lib/sonde/tools/libcapstone", result.stderr) and "<L " in result.stdout


def test_papi_lists_its_events_on_a_system_that_has_none():
    assert "PAPI_TOT_CYC" in on_old_glibc(SONDE, "events", "--all").stdout


def test_a_sites_own_papi_comes_first():
    """This machine's is Debian's, an earlier release than the package's."""
    need_event(READ_BY_PAPI)
    result = sonde("run", "-e", READ_BY_PAPI, "/bin/cat", "/proc/self/maps")
    (papi,) = (path for path in libraries_in(result.stdout) if re.search(r"libpapi|bundled-papi", path.name))
    assert papi.is_relative_to("/usr") and result.stderr == ""


@pytest.mark.parametrize("name", ["libunwind.so.8", "libpfm.so.4", "libpapi.so.7.2", "libstdc++.so.6"])
def test_the_program_gets_its_own_libraries_and_none_of_the_packages(name):
    need_event(READ_BY_PAPI)
    options = ["--unwinder", "verify", "-e", "CPUTIME", "-e", READ_BY_PAPI, "-e", "IO"]
    code = f"import ctypes; ctypes.CDLL({name!r}); print(open('/proc/self/maps').read())"
    loaded = libraries_in(on_old_glibc(SONDE, "run", *options, sys.executable, "-c", code).stdout)
    assert (CONDA / "old-system/lib" / name).resolve() in loaded
    ours = {path.name for path in loaded if path.is_relative_to(BUILD)}
    assert {"libsonde-bundled-unwind.so.0", "libsonde-bundled-papi.so.0"} <= ours
    assert all(name.startswith("libsonde") for name in ours)


def test_what_enters_the_program_needs_only_glibc():
    needs = run("readelf", "--dynamic", *(BUILD / "lib/sonde").glob("*.so*")).stdout
    names = set(re.findall(r"\(NEEDED\).*\[(.*)\]", needs))
    assert "libc.so.6" in names
    assert [name for name in names if not re.match(r"lib(sonde|(c|m|dl|pthread)\.so)|ld-linux", name)] == []


@pytest.fixture
def measurements():
    sonde("run", "-o", "m", workload("harm"), "plain")
    return "m"


@pytest.mark.parametrize("terminal", ["screen-w", "screen-256color-bce"])
def test_the_viewer_finds_a_description_that_the_package_lacks(measurements, terminal):
    """The system has the one, and the user the other."""
    Path("terminfo/s").mkdir(parents=True)
    shutil.copy(next(CONDA.glob(f"old-system/share/terminfo/*/{terminal}")), "terminfo/s")
    settings = {"TERMINFO": Path("terminfo").resolve()} if terminal != "screen-w" else {}
    with Screen("view", measurements, TERM=terminal, **settings) as screen:
        screen.wait_until(lambda: screen.state("alternate_on") == "1", "be the viewer's")
        screen.shows("burn").press("q").shows("ended with 0, modes restored")


def test_the_viewer_works_on_a_system_without_descriptions(measurements):
    code = """if True:
        import os, pty, sys
        child, terminal = pty.fork()
        if child == 0:
            os.execv(sys.argv[1], sys.argv[1:])
        shown = b""
        while b"\\x1b[?1049h" not in shown or b"burn" not in shown:
            shown += os.read(terminal, 4096)
        os.write(terminal, b"q")
        while b"\\x1b[?1049l" not in shown:
            shown += os.read(terminal, 4096)
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))"""
    on_old_glibc(sys.executable, "-c", code, SONDE, "view", measurements, env={"TERM": "xterm-256color"})
