"""An installation works outside the checkout, wherever it is moved."""

import re
from pathlib import Path

import pytest
from harness import BUILD, COMMANDS, ROOT, SONDE, WORKLOADS, mpirun, need, run, sonde, workload
from measuring import assert_burnt
from profiles import Profile


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", directory / "first")
    return (directory / "first").rename(directory / "moved")


def assert_main_job_works(root):
    program = ["env", "-i", workload("harm"), "plain"]
    run(*mpirun(2), root / "bin" / "sonde", "run", "-e", "REALTIME", "-o", "m", *program)
    run(root / "bin" / "sonde", "prof", "m", "-o", "db")
    assert "burn" in run(root / "bin" / "sonde", "report", "db").stdout
    assert_burnt(Profile("db").inclusive("burn"), 2, "wall")


def test_a_tree_moved_to_a_path_with_a_space(prefix):
    run("cp", "-a", prefix, "my tools")
    root = Path("my tools").resolve()
    assert_main_job_works(root)
    stand_ins = Path(run(root / "bin" / "sonde", "--hpctoolkit-path").stdout.strip())
    assert (stand_ins / "hpcrun").resolve() == root / "bin" / "sonde"
    assert (
        str(BUILD)
        not in run(root / "bin" / "sonde", "run", "-e", "REALTIME", "printenv", "LD_PRELOAD").stdout
    )


def test_a_packagers_run_path_does_not_break_the_static_programs():
    run("cmake", "-S", ROOT, "-B", "b", "-G", "Ninja", "-DSONDE_TESTS=OFF", "-DCMAKE_INSTALL_RPATH=/opt/lib")
    run("cmake", "--build", "b", "--target", "sonde", timeout=600)
    run("cmake", "--install", "b/driver", "--prefix", Path("prefix").resolve())
    assert run("prefix/bin/sonde", "--version").stdout.startswith("sonde ")


def test_the_packages():
    need("dpkg-shlibdeps")
    quickly = ["-D", "CPACK_DEBIAN_COMPRESSION_TYPE=gzip"]
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path.cwd(), *quickly, timeout=400)
    (deb,), (tarball,) = Path().glob("*.deb"), Path().glob("*.tar.gz")
    assert "libdw1" in run("dpkg-deb", "--field", deb, "Depends").stdout
    run("dpkg-deb", "--extract", deb, "unpacked")
    assert_main_job_works(Path("unpacked/usr").resolve())
    run("rm", "-r", "m", "db")
    run("tar", "-xf", tarball)
    assert_main_job_works(Path(tarball.name.removesuffix(".tar.gz")).resolve())


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_manual_have_an_example(prefix, command):
    example = re.search(r"Examples?:\s+(.*sonde.*)", sonde(command, "--help").stdout)[1]
    page = run(
        need("man"), "--warnings", "-l", prefix / f"share/man/man1/sonde-{command}.1", env={"MANWIDTH": "200"}
    )
    assert example.split() == [
        word for line in page.stdout.split("EXAMPLE\n")[1].splitlines()[:1] for word in line.split()
    ]
    assert page.stderr == ""


def test_the_version_says_what_was_built_in():
    assert re.match(r"sonde \d+\.\d+\.\d+\nBuilt with: ", sonde("--version").stdout)
    assert "PAPI" in sonde("--version").stdout


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pro", "profile prof"),
        ("run -e REALT", "REALTIME"),
        ("profile --unw", "--unwinder"),
        ("prof --all", "--all-runs"),
    ],
)
def test_completion(prefix, line, expected):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _sonde "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}" """
    completion = prefix / "share/bash-completion/completions/sonde"
    assert run("bash", "-c", script, completion, SONDE, *line.split()).stdout.strip() == expected


def test_the_module_file(prefix):
    script = f'eval "$({need("modulecmd")} bash load sonde)"; command -v sonde'
    found = run("bash", "-c", script, env={"MODULEPATH": str(prefix / "share/modulefiles")}).stdout
    assert found.strip() == str(prefix / "bin" / "sonde")


def test_the_header_through_pkg_config_and_cmake(prefix):
    flags = run(
        "pkg-config", "--cflags", "--libs", "sonde", env={"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    )
    run(need("cc"), "-Wall", "-Wextra", "-Wpedantic", "-Werror", WORKLOADS / "focus.c", *flags.stdout.split())
    Path("region.cpp").write_text(
        '#include <sonde.h>\nint main() { sonde::Region region("x"); return !sonde_is_active(); }'
    )
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(App CXX)\nfind_package(Sonde 0.1 REQUIRED)\n"
        "add_executable(app region.cpp)\ntarget_link_libraries(app Sonde::api)\n"
    )
    run("cmake", "-B", "b", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "b")
    run("b/app", status=1)
    sonde("run", "b/app")
