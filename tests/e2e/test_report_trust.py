"""What the summary says about how far it can be believed."""

import time

import pytest
from made_up import Thread, make_database
from made_up_runs import solver
from profiles import Profile


def test_a_sound_run_gets_no_warning():
    profile = Profile(solver())
    assert profile.warnings == []
    assert "Sampled 40.0 s of the kernel's 40.0 s of CPU time (100%)" in profile.text()


def test_ranks_that_ended_early_are_named():
    profile = Profile(solver(processes={1: {"ending": "none"}, 2: {"ending": "none"}}))
    assert profile.trust["ranks_ended_early"] == [1, 2]
    assert "Ranks 1-2 ended early," in profile.text()


def test_a_job_that_was_just_heard_from_may_be_running():
    fresh = {"ending": "none", "updated_ns": time.time_ns() + 60 * 10**9}
    assert (
        "Ranks 0-3 ended early or are still running"
        in Profile(solver(processes=dict.fromkeys(range(4), fresh))).text()
    )


def test_absent_ranks_are_named_but_skipped_ones_are_not_absent():
    profile = Profile(solver(run={"rank_count": 6}, processes={3: {"skipped": 1}}))
    assert (profile.trust["ranks_absent"], profile.trust["ranks_skipped"]) == ([4, 5], [3])
    assert "Ranks 4-5 of 6 are absent" in profile.text()
    assert "--process-fraction left out rank 3" in profile.text()


def test_children_are_labelled_apart_from_their_rank():
    child = {"rank": 0, "is_child": 1, "program": "/bin/gzip", "ending": "none"}
    database = make_database("db", [Thread({"main": 1.0}), Thread({"deflate": 2.0}, 1)], processes={1: child})
    profile = Profile(database)
    assert profile.run["child_processes"] == 1 and profile.trust["ranks_ended_early"] == []
    assert "child gzip[1001] thread 0" in profile.text("--view", "ranks", "--by", "thread")
    assert profile.paths(process=1) == {("main thread", "deflate"): 2}


def test_cpu_time_that_the_samples_missed_gets_a_warning():
    profile = Profile(solver(processes={0: {"user_seconds": 50.0}}))
    assert profile.warnings == ["The samples cover only 50.0% of the CPU time that the kernel counted."]


def test_time_with_sampling_switched_off_is_not_missed():
    assert Profile(solver(processes={0: {"user_seconds": 50.0, "paused_cpu_seconds": 40.0}})).warnings == []


def test_time_off_the_cpu_is_pointed_out():
    profile = Profile(solver(processes={0: {"wall_seconds": 40.0}}))
    assert "No rank had a CPU for more than 25.0% of the wall time; -e REALTIME" in profile.text()


def test_broken_stacks_and_lost_samples_get_warnings():
    profile = Profile(make_database("db", [Thread({"main": 5.0}, counts={"whole": 800, "lost": 50})]))
    assert profile.trust["whole_share"] == 0.8
    assert "20.0% of the stacks do not reach their root" in profile.text()
    assert "50 samples were lost." in profile.warnings


def test_multiplexed_counts_are_called_estimates():
    metrics = [{"name": "instructions", "sampled": 1, "multiplexed": 1, "samples": 8000}]
    assert (
        "instructions was multiplexed, so its counts are scaled"
        in Profile(solver(tables={"metrics": metrics})).text()
    )


def test_other_runs_in_the_directory_are_mentioned():
    assert "the newest of 3 runs" in Profile(solver(run={"runs_found": 3})).text()


def test_a_note_is_said_once_for_all_its_ranks():
    notes = [{"process": process, "text": "The timer is coarse."} for process in (0, 1, 3)]
    assert "Note: The timer is coarse. (ranks 0-1,3)" in Profile(solver(tables={"notes": notes})).text()


@pytest.mark.parametrize(
    ("process", "reason"),
    [
        ({"user_seconds": 0.001, "wall_seconds": 0.002}, "less than one period of CPUTIME@5000"),
        ({"user_seconds": 0.001, "wall_seconds": 3.0}, "To see where it waits, use -e REALTIME"),
        ({"user_seconds": 2.0, "paused_cpu_seconds": 2.0}, "has to call sonde_start()"),
        ({"ending": "none"}, "was killed, or is still running"),
        ({"skipped": 1}, "--process-fraction left out every process"),
    ],
)
def test_a_profile_with_no_samples_says_why(process, reason):
    profile = Profile(make_database("db", [Thread({})], processes={0: process}))
    assert profile.warnings[0].startswith("There are no samples: ") and reason in profile.warnings[0]
    assert reason in profile.text()
    for view in ["top-down", "bottom-up", "flat", "source", "ranks", "flame", "processes"]:
        assert profile.report(view)["total"] == 0 and profile.text("--view", view)
