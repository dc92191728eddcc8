import json
import random
from pathlib import Path

import pytest
from harness import error_of, need, run, sonde
from made_up import PERIOD, Place, Thread, make_database
from made_up_runs import solver
from pytest import approx

# CPU time is burnt by the clock, so that a busy machine changes nothing.
PROGRAM = """
#include <time.h>
static volatile double sink;
static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}
#define BURN(time) for (double end = now() + time; now() < end;) for (int i = 0; i < 1000000; ++i) sink += i
%s
__attribute__((noipa)) void steady(void) { BURN(0.3); }
__attribute__((noipa)) void planted(void) { BURN(%f); }
int main(void) { steady(); planted(); return 0; }
"""


def diff(*arguments):
    return json.loads(sonde("diff", *arguments, "--format", "json").stdout)


def changed(*arguments):
    return {change["name"]: change["change"] for change in diff(*arguments)["functions"]}


def ranks_of(directory, count, costs, **options):
    return make_database(directory, [Thread(costs, rank) for rank in range(count)], **options)


def test_a_planted_slowdown_is_found_after_a_rebuild_and_a_second_run_is_no_change():
    def measure(name, padding, seconds):
        Path("app.c").write_text(PROGRAM % (padding, seconds))
        run(need("gcc"), "-O2", "-g", "app.c", "-o", f"{name}.exe")
        sonde("run", "-e", "CPUTIME@1000", "-o", name, f"./{name}.exe")
        return name

    first, second = measure("first", "", 0.8), measure("second", "", 0.8)
    slow = measure("slow", "\n" * 20 + "void added(void) { sink = now(); }", 0.88)
    assert changed(first, second) == {}
    gate = ["--metric", "CPUTIME", "--fail-above", "3%"]
    assert "No significant change." in sonde("diff", first, second, *gate).stdout
    assert changed(first, slow) == {"planted": approx(0.08, abs=0.025)}
    assert "above the limit of 3%" in sonde("diff", first, slow, *gate, status=2).stderr


def test_time_that_went_unsampled_is_no_change():
    before = ranks_of("before", 1, {"main > solve": 8, "main > save": 2})
    blind = ranks_of("blind", 1, {"main > solve": 7, "main > save": 2, "<not sampled>": 1})
    faster = ranks_of("faster", 1, {"main > solve": 4, "main > save": 2, "<not sampled>": 1})
    assert changed(before, blind) == {}
    assert "No significant change." in sonde("diff", before, blind).stdout
    assert changed(before, faster) == {"solve": approx(-4)}


@pytest.mark.parametrize("seed", range(3))
def test_sampling_noise_is_no_change_but_a_tenth_more_is(seed):
    chance = random.Random(seed)

    def sampled(directory, slower):
        weights = {f"main > loop 1 > f{index}": 1 / (1 + index) for index in range(30)}
        usual = sum(weights.values())
        weights["main > loop 1 > f0"] *= slower
        drawn = chance.choices(
            list(weights), list(weights.values()), k=round(60_000 * sum(weights.values()) / usual)
        )
        return make_database(directory, [Thread({path: drawn.count(path) * PERIOD for path in weights})])

    before = sampled("before", 1)
    assert changed(before, sampled("again", 1)) == {}
    assert list(changed(before, sampled("after", 1.1))) == ["f0"]


def test_the_error_of_code_that_repeats_is_larger():
    def error(name, path):
        other = path.replace("work", "rest")
        before, after = ({path: time, other: 1.0, "main > idle > loop 9": 0.1} for time in (1.0, 3.0))
        return diff(ranks_of(f"{name}0", 1, before), ranks_of(f"{name}1", 1, after))["functions"][0]["error"]

    assert error("once", "main > work") == approx(3.29 * (2 * PERIOD**2 / 4) ** 0.5)
    assert error("often", "main > loop 1 > work") == approx(
        3.29 * (PERIOD * (1 / 2 + 3 / 4)) ** 0.5, rel=0.01
    )


def test_contexts_match_after_lines_have_moved_and_code_was_inlined():
    before = {"main > :5 > solve > loop 12 > :13 > step > :3": 2.0, "main > :5 > solve > loop 20 > :21": 1.0}
    after = {
        "main > :9 > solve > loop 31 > :32": 0.005,
        "main > :9 > solve > loop 35 > :36 > inline step > :4": 2.0,
        "main > :9 > solve > loop 47 > :48": 1.5,
    }
    old = ranks_of("old", 1, before, places={"solve": Place(line=10)})
    new = ranks_of("new", 1, after, places={"solve": Place("/opt/renamed", line=30)})
    rows = diff(old, new, "--view", "top-down")["rows"]
    assert {
        row["name"]: (row["inclusive:before"], row["inclusive:after"]) for row in rows if row["depth"] > 2
    } == {
        "loop at solver.c:31": (0, 0.005),
        "loop at solver.c:35": (2, 2),
        "step": (2, 2),
        "loop at solver.c:47": (1, 1.5),
    }


def test_a_change_that_is_spread_thinly_is_found_in_the_caller():
    def costs(each):
        return {f"main > solve > loop 1 > f{index}": each for index in range(50)} | {"main > read": 5.0}

    (change,) = diff(ranks_of("old", 1, costs(0.1)), ranks_of("new", 1, costs(0.12)))["functions"]
    assert (change["name"], change["with_callees"], change["change"]) == ("solve", True, approx(1))


def test_longer_waits_are_not_blamed_on_mpi():
    old = ranks_of("old", 2, {"main > solve": 4.0, "main > MPI_Barrier": 0.1})
    new = make_database(
        "new", [Thread({"main > solve": 6.0}), Thread({"main > solve": 4.0, "main > MPI_Barrier": 2.0}, 1)]
    )
    assert changed(old, new) == {"solve": 2}
    assert {row["name"]: row["change"] for row in diff(old, new)["activities"]} == approx(
        {"all": 3.8, "computing": 2, "mpi": 1.8}
    )


def test_scaling_loss():
    small = ranks_of("small", 2, {"main > solve": 8.0, "main > setup": 1.0})
    large = ranks_of("large", 8, {"main > solve": 2.0, "main > setup": 1.0})
    report = diff(small, large)
    assert report["scaling"] == {"over": "rank", "strong_loss": 6 / 24, "weak_loss": -2}
    assert "The runs differ in ranks: 2 and 8." in report["warnings"][0]["text"]

    def losses(kind):
        rows = diff(small, large, "--scaling", kind, "--view", "bottom-up", "--depth", "1")["rows"]
        return {row["name"]: row["exclusive:loss (%)"] for row in rows}

    assert losses("strong") == {"setup": 25, "solve": 0, "main": 0}
    assert losses("weak") == {"setup": 0, "solve": -200, "main": 0}


def test_different_events_get_a_warning_or_an_error():
    old = ranks_of("old", 1, {"main": 1.0})
    real = ranks_of("real", 1, {"main": 1.0}, metrics=["REALTIME (sec)"])
    assert "differ in events: CPUTIME@5000 before, REALTIME@5000 after" in sonde("diff", old, real).stdout
    faults = ranks_of("faults", 1, {"main": 1.0}, metrics=["PAGE-FAULTS"])
    assert "old has no PAGE-FAULTS to compare with; it has: CPUTIME (sec)" in error_of("diff", old, faults)


@pytest.mark.parametrize(
    ("slower", "limit", "status"), [(1.25, "3%", 2), (1.25, "11", 0), (0.5, "0", 0), (1, "0", 0)]
)
def test_the_exit_status_follows_the_limit(slower, limit, status):
    assert sonde("diff", solver("old"), solver("new", slower), "--fail-above", limit, status=status).stdout


def test_a_run_that_measured_nothing_does_not_pass():
    assert "has no samples" in error_of("diff", solver(), ranks_of("empty", 4, {}), "--fail-above", "3%")
