"""Where the time of OpenMP's threads goes, on made-up runs."""

from made_up_times import Process, timed_run
from made_up_topics import contexts_of, table
from profiles import Profile
from pytest import approx

REGION = "main thread > main > :13"
BODY, BARRIER, LOCK = (
    f"{REGION} > {name}" for name in ("main {OpenMP region 1}", "<omp barrier>", "<omp lock wait>")
)


def team(main, worker):
    def tables(threads):
        return {
            "openmp_regions": table(
                "profile context count threads", (1, contexts_of(threads)(REGION), 100, 2)
            )
        }

    return Profile(timed_run(Process([main, worker]), tables=tables))


def test_the_factors_multiply_to_the_share_that_is_work():
    profile = team(
        {"main > setup": {"cpu": 2.0}, BODY: {"cpu": 6.0, "ready": 3.0}, LOCK: {"cpu": 1.0}},
        {
            "<omp idle>": {"lock": 2.0},
            BODY: {"cpu": 2.0},
            BARRIER: {"cpu": 1.0, "lock": 3.0},
            LOCK: {"cpu": 1.0},
        },
    )
    expected = {"parallel": 10 / 18, "load_balance": 10 / 14, "scheduling": 14 / 16, "serialisation": 16 / 18}
    assert {key: profile.summary["openmp_efficiency"][key] for key in expected} == approx(expected)
    assert profile.summary["efficiency"]["parallel"] == approx(10 / 18)
    assert "Load balance matters most" in profile.text()


def savings(profile):
    return [one["seconds"] for one in profile.findings if one["kind"] == "openmp_imbalance"]


def test_threads_that_take_turns_to_be_late_are_found_by_their_barriers():
    each = {BODY: {"cpu": 4.0}, BARRIER: {"cpu": 2.0}}
    assert savings(team(each, each)) == [approx(2, abs=0.01)]


def test_waiting_for_a_thread_that_has_no_core_is_no_imbalance():
    each = {BODY: {"cpu": 4.0, "ready": 2.0}, BARRIER: {"cpu": 2.0}}
    assert savings(team(each, each)) == []


def turns(refine_on_path, **barrier):
    """Each thread works for 4 s in `refine` and for 6 s in `smooth`, both of which call `work`."""
    each = {
        f"{BODY} > refine > work": {"cpu": 4.0, "last": refine_on_path / 2},
        f"{BODY} > smooth > work": {"cpu": 6.0, "last": 3.0, "ready": barrier.pop("held_up", 0.0)},
        BARRIER: barrier,
    }
    found = [one for one in team(each, each).findings if one["kind"] == "openmp_imbalance"]
    return [(one["function"], one["seconds"]) for one in found]


def test_the_function_that_the_last_thread_spends_longer_in_is_named():
    assert turns(5.5, cpu=1.5) == [("refine", approx(1.5))]


def test_the_view_has_the_figures_of_that_finding():
    each = {f"{BODY} > refine": {"cpu": 4.0, "last": 2.75}, f"{BODY} > smooth": {"cpu": 6.0, "last": 3.0}}
    each[BARRIER] = {"cpu": 1.5}
    (row,) = team(each, each).report("openmp")["barriers"]
    assert row["latest"] == "refine"
    assert [row["seconds"], row["on_last"], row["on_mean"]] == approx([1.5, 5.5, 4])


def test_time_with_no_core_neither_hides_a_delay_nor_adds_to_it():
    assert turns(5.5, cpu=5.0, held_up=4.0) == [("refine", approx(1.5))]


def test_waiting_with_no_delay_is_no_imbalance():
    assert turns(4.0, cpu=1.5) == []


def test_a_delay_that_nobody_waits_for_is_chance():
    assert turns(5.5, cpu=0.1) == []
