"""However the debug information is stored, the structure is the same."""

import http.server
import lzma
import os
import re
import shutil
import threading
from ctypes.util import find_library
from pathlib import Path

import pytest
from harness import need, run, sonde
from structure_files import Structure, build, recover, recover_with_warning, sections


def has_lines(structure):
    return any(chain[-1].line for chain in structure.chains())


def has_inlining(structure):
    return any(link.kind == "call" for chain in structure.chains() for link in chain)


def build_and_recover(compiler="g++", flags="-O2"):
    binary = build(compiler, "nests.cpp" if "++" in compiler else "nests.c", flags + " -Wl,--build-id")
    structure = recover(binary)
    assert has_lines(structure) and has_inlining(structure)
    return binary, structure.statements


def build_id(binary):
    return re.search(r"Build ID: (\w+)", run(need("readelf"), "-n", binary).stdout)[1]


def separate(binary, debug_file, link):
    """Moves the debug information and the symbols out of the binary."""
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run(need("objcopy"), "--only-keep-debug", binary, debug_file)
    run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug_file}"] if link else []), binary)


def test_compressed():
    binary, expected = build_and_recover()
    shutil.copy(binary, "plain")
    for method in ["zlib", "zlib-gnu", "zstd"]:
        if run(
            need("objcopy"), f"--compress-debug-sections={method}", "plain", binary, status=None
        ).returncode:
            pytest.skip(f"objcopy lacks {method}")
        assert binary.stat().st_size < Path("plain").stat().st_size
        assert recover(binary).statements == expected


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_split(compiler, version):
    _, expected = build_and_recover(compiler, f"-O2 {version}")
    binary, found = build_and_recover(compiler, f"-O2 {version} -gsplit-dwarf")
    assert found == expected
    os.rename("app.dwo", "elsewhere")
    structure, warning = recover_with_warning(binary)
    assert "app.dwo is missing" in warning and has_lines(structure)
    os.rename("elsewhere", "app.dwo")
    assert Structure(sonde("struct", "-o", "-", binary).stdout).statements == expected


def test_other_encodings():
    _, expected = build_and_recover()
    for flags in ["-gdwarf-4 -fdebug-types-section", "-gdwarf64"]:
        assert build_and_recover(flags=f"-O2 {flags}")[1] == expected


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_shared_by_dwz(version):
    binary, expected = build_and_recover(flags=f"-O2 {version}")
    shutil.copy(binary, "twin")
    run(need("dwz"), "-m", "common.debug", binary, "twin")
    assert recover(binary).statements == expected
    separate(binary, "app.debug", link=True)
    assert recover(binary).statements == expected
    os.remove("common.debug")
    structure, warning = recover_with_warning(binary)
    assert "common.debug is missing" in warning and has_lines(structure)
    # With no debug information at all, nothing is amiss.
    run("objcopy", "--strip-debug", "--keep-section=.gnu_debugaltlink", "twin")
    assert ".gnu_debugaltlink" in sections("twin") and not has_lines(recover("twin"))


@pytest.mark.parametrize("place", ["app.debug", ".debug/app.debug"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_debuglink(place, identity):
    binary = build("gcc", "nests.c", f"-O2 -Wl,--build-id={identity}")
    expected = recover(binary).statements
    separate(binary, place, link=True)
    assert recover(binary).statements == expected

    other = build("gcc", "nests.c", f"-O1 -Wl,--build-id={identity}", "other")
    separate(other, place, link=False)
    structure, warning = recover_with_warning(binary)
    assert "belongs to another build" in warning and not has_lines(structure)


def test_build_id_directory_and_installing_it_later():
    binary, expected = build_and_recover("gcc")
    identity = build_id(binary)
    separate(binary, f"debug/.build-id/{identity[:2]}/{identity[2:]}.debug", link=False)
    assert not has_lines(Structure(sonde("struct", "-o", "-", binary).stdout))
    found = sonde("struct", "-o", "-", binary, env={"SONDE_DEBUG_DIRS": "absent:debug"})
    assert Structure(found.stdout).statements == expected


def test_packed_symbols():
    binary = build("gcc", "nests.c", "-O2")
    expected = recover(binary).names()
    separate(binary, "symbols", link=False)
    run("objcopy", "--strip-debug", "symbols")
    packed = lzma.compress(Path("symbols").read_bytes())
    for name, content in [("whole", packed), ("cut", packed[:-50])]:
        Path("packed").write_bytes(content)
        run("objcopy", "--add-section", ".gnu_debugdata=packed", binary, name)
    named = {name for name in expected if not name.startswith("<unknown")}
    assert "cloned" in named and named <= recover("whole").names()
    assert ".gnu_debugdata is damaged" in recover_with_warning("cut")[1]


@pytest.fixture
def server():
    """Serves the directory `served` on loopback. Gives its URL and the paths that were asked for."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory="served")

        def log_request(self, *_):
            requests.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}", requests
        httpd.shutdown()


def test_debuginfod_only_when_asked(server):
    if not find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")
    url, requests = server
    binary, expected = build_and_recover("gcc")
    request = f"/buildid/{build_id(binary)}/debuginfo"
    separate(binary, "served" + request, link=False)
    quiet = sonde("struct", "--nocache", "-o", "-", binary, env={"LD_DEBUG": "files"})
    assert not has_lines(Structure(quiet.stdout))
    assert "libdw" in quiet.stderr and "libdebuginfod" not in quiet.stderr

    env = {
        "DEBUGINFOD_URLS": url,
        "DEBUGINFOD_CACHE_PATH": os.path.abspath("downloads"),
        "no_proxy": "127.0.0.1",
    }
    assert recover(binary, env=env).statements == expected
    assert requests == [request]
