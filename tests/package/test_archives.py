"""The tarball and the wheel, as a new user meets them."""

import os
import platform
import re
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, SONDE, run, sonde, workload
from packages import on_old_glibc, package

FEATURES = "Built with: PAPI, CUDA, OpenCL, libpfm4, distributed builder\n"


@pytest.mark.parametrize("pattern", ["*.tar.gz", "*.whl"])
def test_a_package_is_small_and_names_its_architecture(pattern):
    assert package(pattern).stat().st_size < 40_000_000
    assert platform.machine() in package(pattern).name


def test_both_have_the_licences_of_what_they_bundle():
    with tarfile.open(package("*.tar.gz")) as tarball, zipfile.ZipFile(package("*.whl")) as wheel:
        for names in tarball.getnames(), wheel.namelist():
            found = {match[1] for name in names if (match := re.search(r"/licenses/([^/]+)/.", name))}
            assert found >= {"elfutils", "libpfm4", "libstdcxx", "libunwind", "ncurses", "papi", "zydis"}
            assert "libcapstone" in found


def test_nothing_remembers_where_it_was_built():
    files = [path for path in BUILD.glob("[!t]*/**/*") if path.is_file()]
    assert SONDE in files
    assert [path for path in files if bytes(ROOT / "build") in path.read_bytes()] == []


def test_from_the_tarball_to_a_report_on_old_glibc_without_root():
    script = """getconf GNU_LIBC_VERSION; id -u; mkdir 'my tools'; tar -xf "$0" -C 'my tools'
        PATH=$(echo "$PWD"/my*/*/bin):$PATH; sonde --version; sonde profile "$1" plain"""
    printed = on_old_glibc("bash", "-ec", script, package("*.tar.gz"), workload("harm")).stdout
    assert printed.startswith("glibc 2.28\n1000\n") and FEATURES in printed and "burn" in printed
    assert len(list(Path("my tools").iterdir())) == 1


def test_pip_installs_the_wheel_on_old_glibc_and_removes_it():
    on_old_glibc(sys.executable, "-m", "venv", "--without-pip", "venv")
    before = {path for path in Path("venv").rglob("*") if path.is_file()}
    pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]
    on_old_glibc(*pip, "install", "--no-index", package("*.whl"))
    assert FEATURES in on_old_glibc("venv/bin/sonde", "--version").stdout
    assert "burn" in on_old_glibc("venv/bin/sonde", "profile", workload("harm"), "plain").stdout
    on_old_glibc("venv/bin/python", "-c", "import sonde; sonde.region")

    stand_ins = Path(run("venv/bin/sonde", "--hpctoolkit-path").stdout.strip())
    on_old_glibc(stand_ins / "hpcrun", "-e", "CPUTIME", "-o", "m", workload("harm"), "plain")
    assert "burn" in sonde("report", "m").stdout

    run(*pip, "uninstall", "--yes", "sonde")
    assert {path for path in Path("venv").rglob("*") if path.is_file()} == before


def test_a_modules_older_libraries_do_not_reach_the_tools():
    for library in (BUILD / "lib/sonde/tools").iterdir():
        Path(library.name).write_text("This would not load.")
    sonde("run", "-o", "m", workload("harm"), "plain")
    assert "burn" in sonde("report", "m", env={"LD_LIBRARY_PATH": os.getcwd()}).stdout
