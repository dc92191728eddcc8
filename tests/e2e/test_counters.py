"""Counters' totals and refusals. What needs a PMU is in the unit tests."""

import resource
import sys
from pathlib import Path

import pytest
from harness import error_of, sonde, workload
from measuring import assert_burnt, measure, need_event
from profiles import Profile

CLOCK = "papi::perf::TASK-CLOCK"


def test_a_rate_in_libpfm4s_form_is_used():
    name = "perf::PAGE-FAULTS:period=1000"
    need_event(name)
    assert 12 <= measure("faults_everywhere", "-e", name).metrics[name]["samples"] <= 18
    assert "two rates" in error_of("run", "-e", f"{name}@10", "true")


def test_what_is_counted_after_the_last_overflow_is_kept():
    need_event("page-faults")
    profile = measure("faults_everywhere", "-e", "page-faults@3000", "-e", "CPUTIME")
    assert profile.inclusive("touch_pages", metric="page-faults") == 3 * 3000
    assert profile.total(metric="page-faults") == pytest.approx(3 * 5000, rel=0.1)


def test_a_burst_of_faults_is_sampled_at_the_default_rate():
    need_event("page-faults")
    profile = measure("faults_everywhere", "-e", "page-faults")
    assert profile.inclusive("touch_pages", metric="page-faults") == pytest.approx(3 * 5000, rel=0.05)


def test_an_overflow_just_after_a_sample_of_the_clock_is_charged_where_it_happened():
    need_event("page-faults")
    profile = measure("faults_now_and_then", "-e", "page-faults@1", "-e", "CPUTIME@f20000")
    assert profile.inclusive("touch_page", metric="page-faults") >= 0.9 * 200


def test_the_clock_takes_over_in_a_process_that_can_open_no_counter():
    need_event("page-faults")
    result = sonde("run", "-o", "m", "-e", "page-faults", workload("refuse_perf"), workload("harm"), "plain")
    assert "go without page-faults: perf events are not allowed" in result.stderr
    assert_burnt(Profile("m").inclusive("burn", metric="CPUTIME (sec)"))


def test_an_uncore_event_is_left_to_papi():
    need_event("perf::PAGE-FAULTS:period=1000")
    forced = {"LIBPFM_ENCODE_INACTIVE": "1"}
    assert "PAPI" in error_of("run", "-e", "skx_unc_imc0::UNC_M_CAS_COUNT:RD", "true", env=forced)


def test_one_process_of_a_node_reads_what_counts_for_all_of_it():
    need_event(f"{CLOCK}@read")
    # Few machines have such a component, so the launcher's word is changed on the way.
    script = 'export SONDE_SETTINGS=${SONDE_SETTINGS/papi=/papi_for_node=}; exec "$0" faults_everywhere'
    for rank in range(3):
        place = {"PMI_RANK": str(rank), "PMI_SIZE": "3", "MPI_LOCALRANKID": str(rank % 2)}
        sonde("run", "-o", "m", "-e", f"{CLOCK}@read", "bash", "-c", script, workload("harm"), env=place)
    profile = Profile("m")
    harms = [process for process in profile.processes if Path(process["program"]).name == "harm"]
    readers = [(p["rank"], p["is_child"]) for p in harms if profile.total(metric=CLOCK, process=p["id"]) > 0]
    assert len(harms) == 6 and readers == [(0, False), (2, False)]


def test_papi_leaves_the_program_its_descriptors():
    need_event(f"{CLOCK}@read")
    program = """import threading
barrier = threading.Barrier(151)
for _ in range(150): threading.Thread(target=lambda: [barrier.wait(), barrier.wait()]).start()
barrier.wait()
try: files = [open("/dev/null") for _ in range(80)]
finally: barrier.wait()
"""

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (180, 180))

    result = sonde("run", "-o", "m", "-e", f"{CLOCK}@read", sys.executable, "-c", program, preexec_fn=limit)
    assert "ulimit -n" in result.stderr
