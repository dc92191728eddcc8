"""-e IO: bytes and calls come out exactly."""

import pytest
from harness import hpcdb, sonde, workload
from profiles import Profile

METRICS = "IO Writes", "IO Bytes Written", "IO Reads", "IO Bytes Read"
KNOWN = {
    "posix_writes": [5, 3700, 0, 0],
    "posix_reads": [0, 0, 5, 3800],
    "stream_writes": [4, 1028, 0, 0],
    "stream_reads": [0, 0, 6, 1028],
    "prints": [2, 16, 0, 0],
    "in_memory": [0, 0, 0, 0],
}


# REALTIME intercepts some of the same functions.
@pytest.mark.parametrize(("program", "clock"), [("files", "CPUTIME"), ("files_fortified", "REALTIME")])
def test_known_reads_and_writes(program, clock):
    result = sonde("run", "-e", clock, "-e", "IO", "-o", "m", workload(program), *KNOWN, "slow_read")
    assert result.stdout == "100 and 2.5\nend\n"
    sonde("prof", "m", "-o", "db")
    profile = Profile("db")
    assert {case: [profile.inclusive(case, metric=metric) for metric in METRICS] for case in KNOWN} == KNOWN
    assert profile.inclusive("slow_read", metric="IO Read (sec)") > 0.1
    assert profile.inclusive("posix_writes", "fsync", metric="IO Write (sec)") > 0
    sites = [site for site in profile.report("io")["sites"] if site["function"] == "posix_writes"]
    assert sorted(site["written_bytes"] for site in sites) == [0, 200, 500, 3000]
    hpcdb("check", "db")
