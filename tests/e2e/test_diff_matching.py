"""Code is matched across builds by what survives a rebuild, and by its offset only within one build."""

import json
import shutil
import sys
from pathlib import Path

from harness import need, run, sonde
from made_up import Place, Thread, make_database

PROGRAM = """
#include <time.h>
static volatile double sink;
static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}
#define BURN(time) for (double end = now() + time; now() < end;) for (int i = 0; i < 100000; ++i) sink += i
__attribute__((noipa)) static void hidden(void) { BURN(0.06); }
__attribute__((noipa)) void kernel(void) { BURN(%f); }
__attribute__((noipa)) static void drive(void) { kernel(); sink = 0; }
__attribute__((noipa)) void simulate(void) { hidden(); drive(); sink = 0; }
int main(void) { simulate(); return 0; }
"""


def rows_of(*runs):
    options = ["--view", "top-down", "--metric", "CPUTIME", "--format", "json"]
    return json.loads(sonde("diff", *runs, *options).stdout)["rows"]


def in_both(row):
    return row["inclusive:before"] > 0 and row["inclusive:after"] > 0


def is_unnamed(row):
    return row["kind"] in ("function", "loop") and "app" in (row["module"] or "") and "0x" in row["name"]


def build(name, seconds, *flags):
    Path("app.c").write_text(PROGRAM % seconds)
    exports = [f"-Wl,--export-dynamic-symbol={symbol}" for symbol in ("simulate", "kernel")]
    run(need("gcc"), "-O2", "-Wl,--build-id", *exports, *flags, "app.c", "-o", f"{name}.app")


def measure(name, program=None):
    sonde("run", "-e", "CPUTIME@1000", "-o", name, f"./{program or name}.app")
    return name


def test_callees_meet_below_a_stripped_caller():
    """The shape of two distributions' builds of one program."""
    build("old", 0.3, "-s")
    build("new", 0.1, "-g")
    runs = measure("old"), measure("new")
    rows = rows_of(*runs)
    for name in ("simulate", "kernel"):
        assert [in_both(row) for row in rows if row["name"] == name] == [True]
    assert not [row for row in rows if is_unnamed(row)]
    report = json.loads(sonde("diff", *runs, "--metric", "CPUTIME", "--format", "json").stdout)
    assert report["functions"][0]["name"] == "kernel" and report["functions"][0]["change"] < -0.15


def test_offsets_match_only_within_one_build():
    build("old", 0.06, "-s")
    build("new", 0.07, "-s")  # whose code lies at the same offsets
    old = measure("old")
    matched = {
        row["kind"] for row in rows_of(old, measure("again", "old")) if is_unnamed(row) and in_both(row)
    }
    assert matched == {"function", "loop"}
    assert not [row for row in rows_of(old, measure("new")) if is_unnamed(row)]


def test_a_stripped_copy_takes_the_names_of_its_original():
    build("named", 0.06)
    run(need("strip"), "named.app", "-o", "stripped.app")
    # Each in a database of its own making, since a build's structure is cached.
    for name in ("named", "stripped"):
        sonde("prof", "--nocache", measure(name), "-o", f"{name}.db")
    rows = rows_of("named.db", "stripped.db")
    assert [in_both(row) for row in rows if row["name"] in ("main", "hidden", "drive")] == [True] * 3


def test_a_function_is_followed_through_a_new_signature():
    def made(directory, solve, time):
        costs = {f"main > {solve} > step": time, "main > norm(float)": 1.0, "main > norm(double)": 2.0}
        return make_database(directory, [Thread(costs)], places={solve: Place(file="/home/ada/solver.cpp")})

    rows = rows_of(
        made("old", "solve(std::vector<double>)", 4.0), made("new", "solve(Grid const&, int)", 1.0)
    )
    assert {
        row["name"]: (row["inclusive:before"], row["inclusive:after"]) for row in rows if row["depth"] > 1
    } == {
        "solve(Grid const&, int)": (4, 1),
        "step": (4, 1),
        "norm(float)": (1, 1),
        "norm(double)": (2, 2),
    }


def test_a_function_is_followed_into_a_namespace_but_not_into_another_class():
    old = make_database("old", [Thread({"main > force(int) > Slow::apply()": 4.0})])
    new = make_database("new", [Thread({"main > md::force(long) > Fast::apply()": 1.0})])
    assert {row["name"]: in_both(row) for row in rows_of(old, new) if row["depth"] > 1} == {
        "md::force(long)": True,
        "Slow::apply()": False,
        "Fast::apply()": False,
    }


def test_a_function_that_has_gone_stays_a_row():
    old = make_database("old", [Thread({"main > save": 4.0, "main > solve": 1.0})])
    new = make_database(
        "new",
        [Thread({"main > <unknown procedure>": 0.005, "main > solve": 1.0})],
        places={"<unknown procedure>": Place(file="", line=0)},
    )
    assert [row["inclusive:before"] for row in rows_of(old, new) if row["name"] == "save"] == [4]


def test_a_script_is_followed_through_a_new_name():
    Path("v1.py").write_text(
        "import time\ndef solve():\n    end = time.process_time() + 0.1\n"
        "    while time.process_time() < end: sum(range(1000))\nsolve()\n"
    )
    shutil.copy("v1.py", "v2.py")
    for name in ("v1", "v2"):
        sonde("run", "-o", name, sys.executable, f"{name}.py")
    assert [in_both(row) for row in rows_of("v1", "v2") if row["name"] == "solve"] == [True]
