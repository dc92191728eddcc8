"""Input is read rightly, or refused quickly with the cause."""

import contextlib
import csv
import json
import os
import resource
import shutil
import socket
import struct
from ctypes.util import find_library
from pathlib import Path

import pytest
from databases import make_job
from harness import error_of, need, run, sonde, workload
from hpctoolkit_files import write_gpu_run
from profiles import Profile

MIB = 1 << 20


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (150 * MIB,) * 2)


def one_function(file, name="p.json", seconds=1):
    frame = {"function": "f", "file_path": str(file), "line_no": 1, "time": seconds}
    Path(name).write_text(json.dumps({"root_frame": frame}))
    return name


@pytest.mark.parametrize(
    ("name", "start", "repeated", "cause"),
    [
        ("a.trace.json", '{"traceEvents": [', '{"ph": "B", "ts": 1.5},', "it is a trace"),
        ("a.json", '{"rows": [', "[1, {}],", "no `root_frame`"),
        ("a.json", "[", '{"a": 1},', "no `root_frame`"),
        ("a.json", '{"root_frame": {"more": ', "[", "nested more than 1,000,000"),
        ("a.prof", "{", ")\x01", "nested too deeply"),
        ("experiment.xml", "<mesh>", "<a/>", "not HPCToolkit's"),
        ("experiment.xml", "<HPCToolkitExperiment>", "<a>", "not enough memory"),
    ],
)
def test_a_large_file_of_another_kind_is_refused_in_little_memory(name, start, repeated, cause):
    Path(name).write_text(start + repeated * (30 * MIB // len(repeated)))
    message = error_of("report", name, preexec_fn=cap_memory)
    assert cause in message and name in message


@pytest.mark.parametrize(
    ("name", "start", "limit"), [("a.json", "{ ", 2048), ("a.prof", "{(", 128), ("experiment.xml", "<", 4096)]
)
def test_a_file_past_its_limit_is_refused(name, start, limit):
    Path(name).write_text(start)
    os.truncate(name, limit * MIB + 1)
    assert f"larger than {limit} MiB" in error_of("report", name, preexec_fn=cap_memory)


def test_a_measurement_past_its_limit_is_refused():
    Path("m/rank-000000").mkdir(parents=True)
    with open("m/rank-000000/a.sonde", "wb") as file:
        file.truncate(16384 * MIB + 1)
    assert "larger than 16384 MiB" in sonde("report", "m", preexec_fn=cap_memory, status=1).stderr


def test_other_xml_is_not_parsed_as_structure():
    write_gpu_run("m", line={"CPUTIME (sec)": 1})
    Path("a.xml").write_text("<mesh>" + "<a/>" * (8 * MIB))
    result = sonde("prof", "-j1", "m", "-S", "a.xml", preexec_fn=cap_memory, status=None)
    assert "root element is not" in result.stderr


def test_a_frames_keys_may_come_in_any_order():
    own = {"children": [], "time": 1, "function": "[self]"}
    callee = {"time": 2, "extra": {"time": 9, "children": [{}]}, "function": "g", "class_name": "A"}
    Path("p.json").write_text(
        json.dumps({"root_frame": {"children": [own, callee], "time": 3, "function": "f"}})
    )
    assert Profile("p.json").paths() == {("main thread", "f"): 1, ("main thread", "f", "A.g"): 2}


@pytest.mark.parametrize("option", ["--ranks=0:3", "--threads=1,0:2"])
def test_a_range_with_a_colon_is_refused(option):
    assert "ambiguous" in error_of("report", one_function("a.py"), option)


def test_tabs_stay_in_csv():
    Path("a.py").write_text("\tx = 1\t# one\n")
    sonde("report", one_function(Path("a.py").absolute()), "--view", "Source", "-o", "A.CSV")
    with open("A.CSV", newline="") as file:
        assert "\tx = 1\t# one" in [row["text"] for row in csv.DictReader(file)]


@pytest.mark.parametrize("make", [lambda: make_job("m", 2), lambda: write_gpu_run("m", line={"TIME": 1})])
def test_a_process_that_is_given_twice_counts_once(make):
    shutil.copytree(make(), "copy")
    assert "is left out" in sonde("prof", "m", "copy", "-o", "db").stderr
    assert Profile("db").total() == Profile("m").total() > 0


def test_of_two_copies_the_whole_one_is_used():
    shutil.copytree(make_job("m", 1), "cut")
    (file,) = Path("cut").glob("*/*.sonde")
    os.truncate(file, file.stat().st_size - 100)
    assert "damaged" not in sonde("prof", "cut", "m", "-o", "db").stderr
    assert Profile("db").total() == Profile("m").total()


def test_a_process_that_wrote_only_its_header_is_no_run_of_its_own():
    sonde("run", "-o", "m", workload("harm"), "plain")
    whole = Profile("m").total()
    sonde("run", "-o", "later", "true")
    (file,) = Path("later").glob("*/*.sonde")
    os.truncate(file.rename(Path("m", *file.parts[1:])), 128)
    assert "only the header" in sonde("prof", "m", "-o", "db").stderr
    assert Profile("db").total() == whole > 0


def test_the_attribute_files_of_macos_are_ignored():
    (file,) = make_job("m", 1).glob("*/*.sonde")
    file.with_name("._" + file.name).write_bytes(b"\0\5\26\7")
    assert "._" not in sonde("prof", "m", "-o", "db").stderr


def test_an_absurd_count_of_ranks_is_damage():
    (file,) = make_job("m", 1).glob("*/*.sonde")
    content = bytearray(file.read_bytes())
    struct.pack_into("<I", content, 20, 1 << 30)  # the header's rank_count
    file.write_bytes(content)
    result = sonde("report", "m", "-f", "json", preexec_fn=cap_memory)
    assert len(result.stdout) < MIB and "4,194,304 ranks" in result.stderr


@pytest.mark.parametrize("part", ["meta.db", "profile.db", "cct.db", "trace.db", "sonde.db"])
def test_a_database_with_a_foreign_or_empty_part_is_refused(part):
    sonde("prof", make_job("m", 2), "-o", "db")
    sonde("prof", make_job("n", 2, 20), "-o", "other")
    shutil.copy(f"other/{part}", "db")
    assert "is damaged" in error_of("report", "db")
    Path("db", part).write_bytes(b"")
    assert f"{part} is damaged: it is empty" in error_of("report", "db")
    sonde("prof", "m", "-O", "db")
    sonde("report", "db")


def test_a_foreign_part_is_noticed_without_sonde_db():
    for seconds in 1, 2:
        sonde("prof", one_function("a.py", seconds=seconds), "-o", seconds)
    Path("1/sonde.db").unlink()
    shutil.copy("2/profile.db", "1")
    assert "disagree" in error_of("report", "1")


def test_the_search_for_sources_prefers_the_longest_ending():
    for folder in "a/util", "b/solver/util", "c":
        Path("tree", folder).mkdir(parents=True)
        Path("tree", folder, "main.py").write_text(folder)
    sonde("prof", one_function("/gone/solver/util/main.py"), "-o", "db", "-I", "tree/c", "-I", "tree/+")
    assert [copy.read_text() for copy in Path("db/src").rglob("main.py")] == ["b/solver/util"]


def test_a_silent_debuginfod_server_is_asked_once():
    if not find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")
    Path("f.c").write_text("void NAME(void) { for (volatile long i = 0; i < 50000000; i++) continue; }")
    for name in "fg":
        run(need("gcc"), "-s", "-shared", "-fPIC", f"-DNAME={name}", "f.c", "-o", f"{name}.so")
    Path("main.c").write_text("void f(void), g(void); int main(void) { f(); g(); }")
    run("gcc", "-g", "main.c", Path("f.so").absolute(), Path("g.so").absolute(), "-o", "app")
    sonde("run", "-o", "m", "./app")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_TIMEOUT": "1", "no_proxy": "127.0.0.1"}
        assert sonde("prof", "-j1", "m", env=env).stderr.count(f"no debug files from {url}") == 1
        server.setblocking(False)
        requests = 0
        with contextlib.suppress(BlockingIOError):
            while True:
                server.accept()[0].close()
                requests += 1
    assert requests == 1
