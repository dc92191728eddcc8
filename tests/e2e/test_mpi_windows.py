"""Ranks record their MPI calls by default, and number them so that they match with no message sent."""

import json
import os
import signal
import statistics
import subprocess
from collections import Counter, defaultdict, namedtuple
from pathlib import Path

import pytest
from harness import BUILD, SONDE, error_of, has_ended, need, run, sonde, started, wait_until
from many_paths import added_kib
from measuring import as_if_long, seconds_per_sample
from profiles import Profile
from rank_programs import program_for, tool

Call = namedtuple("Call", "entry exit thread node kind")
Operation = namedtuple("Operation", "kind comm peer tag number posted posted_by completed_by")
Sample = namedtuple("Sample", "time weight node is_blocked")
Losses = namedtuple("Losses", "one_sided file other unnumbered unrecorded")
SEND, RECEIVE, PROBE, ALL, FROM_ROOT, TO_ROOT, SCAN, NEIGHBOUR = range(8)
ORDINARY, POLL, UNMATCHED, PAUSED = range(4)
NONE = 2**32 - 1


@pytest.fixture
def program(tmp_path_factory):
    return lambda flavour="openmpi": program_for(flavour, tmp_path_factory, "matched")


def launch(ranks, flavour="openmpi"):
    return [tool("mpirun", flavour), "-n", str(ranks)]


def records(directory="m", **more):
    lines = run(BUILD / "tests/hpcrun-like/print_mpi_record", directory, **more).stdout.splitlines()
    found = [json.loads(line) for line in lines]
    for record in found:
        for key, kind in ("calls", Call), ("operations", Operation), ("samples", Sample):
            record[key] = [kind(*item) for item in record[key]]
        record["losses"] = Losses(*record["losses"])
    return found


def messages(ranks, kind):
    """By communicator, sender, receiver, tag and number."""
    return [
        ((one.comm, *[rank["rank"], one.peer][:: 1 if kind == SEND else -1], one.tag, one.number), one)
        for rank in ranks
        for one in rank["operations"]
        if one.kind == kind
    ]


@pytest.mark.parametrize("flavour", ["openmpi", "mpich", "abi"])
def test_every_operation_meets_its_partners(program, flavour):
    assert "sonde:" not in run(*launch(3, flavour), SONDE, "run", "-o", "m", program(flavour), "all").stderr
    ranks = records()
    sends, receives = messages(ranks, SEND), messages(ranks, RECEIVE)
    assert len(dict(sends)) == len(sends) == len(receives) == 30 * 12 + 3 * 7 + 2
    for key, receive in receives:
        assert dict(sends)[key].posted < ranks[key[2]]["calls"][receive.completed_by].exit
    assert sorted(key[3:] for key, _ in messages(ranks, PROBE)) == [(7, 4)] * 3 + [(7, 5)] * 3

    parts = defaultdict(lambda: defaultdict(list))
    for rank in ranks:
        lines = Path(f"received-{rank['rank']}").read_text().splitlines()
        truth = [tuple(map(int, line.split())) for line in lines]
        assert [(one.peer, one.tag, one.number) for _, one in messages([rank], RECEIVE)] == truth
        assert all(one.posted_by <= one.completed_by < NONE for one in rank["operations"])
        assert all(call.node > 0 for call in rank["calls"])
        assert rank["is_finalized"] and len(rank["kept"]) == 1
        # The window's three calls, and making and merging the intercommunicator.
        assert rank["losses"] == Losses(3, 0, 2, 0, 0)
        assert sum(call.kind == UNMATCHED for call in rank["calls"]) == 5
        for one in rank["operations"]:
            if one.kind >= ALL:
                parts[one.comm, one.number, one.kind, one.tag][rank["rank"]].append(one.peer)
    peers = defaultdict(list)
    for (_, _, kind, size), by_rank in parts.items():
        assert len(by_rank) == size
        peers[kind].append(list(by_rank.values()))
    assert (
        peers[FROM_ROOT] == [[[2]] * 3] and peers[TO_ROOT] == [[[1]] * 3] and peers[SCAN] == [[[2], [1], [0]]]
    )
    assert peers[NEIGHBOUR] == [[[1], [0, 2], [1]], [[2], [0], [1]]]
    assert Counter(map(len, peers[ALL])) == {3: 31 + 7 + 1 + (0 if flavour == "openmpi" else 2), 2: 4}


def test_samples_polls_and_pauses_lie_between_the_calls(program):
    run(*launch(2), SONDE, "run", "-o", "m", program(), "late")
    late, early = records()
    first, second = late["calls"][:2]
    between = [sample for sample in late["samples"] if first.exit < sample.time < second.entry]
    assert sum(sample.weight for sample in between if sample.is_blocked) > 0.1e9
    assert sum(sample.weight for sample in between if not sample.is_blocked) > 0.03e9
    assert not any(
        call.entry < sample.time < call.exit for call in late["calls"] for sample in late["samples"]
    )
    polls = Profile("m").total(metric="MPI Calls", rank=1)
    assert len(early["calls"]) < 20 + polls / 10
    for rank in late, early:
        assert [call.kind for call in rank["calls"][-2:]] == [PAUSED, ORDINARY]
        assert [one.number for one in rank["operations"]] == [0, 1, 3]


@pytest.mark.parametrize("flavour", ["openmpi", "mpich"])
def test_threads_that_call_at_once(program, flavour):
    run(*launch(1, flavour), SONDE, "run", "-m", "0", "-o", "m", program(flavour), "threads")
    (rank,) = records()
    for kind in SEND, RECEIVE:
        found = messages([rank], kind)
        assert sorted(key[3:] for key, _ in found) == [(tag, n) for tag in range(3) for n in range(2000)]
        threads = {(one.tag, rank["calls"][one.completed_by].thread) for _, one in found}
        assert len(threads) == len({thread for _, thread in threads}) == 3


def assert_thinned_and_whole(rank, most_bytes=4e6):
    """The program sends to itself, so only the windows' edges may part a receive from its send."""
    (file,) = Path("m").glob("rank-*/*.sonde")
    assert file.stat().st_size < most_bytes and len(rank["kept"]) > 2
    sends, receives = ({key for key, _ in messages([rank], kind)} for kind in (SEND, RECEIVE))
    assert len(sends) > 1000 and len(sends ^ receives) <= 2 * len(rank["kept"])


def test_a_long_run_with_many_tags_stays_within_its_bounds(program):
    run(*launch(1), SONDE, "run", "-o", "m", program(), "many_tags")
    (rank,) = records()
    assert_thinned_and_whole(rank)
    assert rank["losses"] == Losses(0, 0, 0, 2 * 70, 0)


def test_a_long_run_lowers_its_rate_between_the_windows_and_not_in_them(program):
    run(*launch(1), SONDE, "run", "-o", "m", *as_if_long(full_rate_samples=1), program(), "often")
    (rank,) = records()
    assert len(rank["kept"]) > 2 and seconds_per_sample(Profile("m")) > 0.007
    weights = [sample.weight for sample in rank["samples"] if not sample.is_blocked]
    assert len(weights) >= 10 and statistics.median(weights) < 0.02e9


@pytest.mark.parametrize("caller", ["main", "leaf"])
def test_the_windows_make_way_for_a_full_tree(caller):
    assert added_kib("m", 40, caller) < 6 * 1024
    (rank,) = records()
    assert_thinned_and_whole(rank, 6 * 2**20)


def test_the_windows_can_be_read_after_a_kill(program):
    with started(*launch(1), SONDE, "run", "-o", "m", program(), "unending"):
        wait_until(lambda: any(len(rank["kept"]) > 4 for rank in records(status=None)))
    (rank,) = records()
    assert not rank["is_finalized"] and rank["application"][1] >= rank["calls"][-1].exit
    sends, receives = ({key for key, _ in messages([rank], kind)} for kind in (SEND, RECEIVE))
    assert len(sends & receives) > len(sends) / 2


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_large_job_spares_a_file_server_its_windows_for_minutes(program, ending):
    as_one_of_many = ["env", "RANK=0", "LOCAL_RANK=0", "WORLD_SIZE=10000", "MASTER_ADDR=localhost"]
    command = [*launch(1), *as_one_of_many, SONDE, "run", "--writer=thread", "-o", "m", program(), "unending"]
    with started(*command, stdout=subprocess.PIPE) as job:
        pid = int(job.stdout.readline())
        wait_until(lambda: "MPI Calls" in sonde("report", "m", status=None).stdout)
        assert records() == []
        os.kill(pid, ending)
        wait_until(lambda: has_ended(pid))  # Its launcher may never end.
    assert Profile("m").total(metric="MPI Calls") > 0
    assert [len(rank["calls"]) > 0 for rank in records()] == ([True] if ending == signal.SIGTERM else [])


@pytest.mark.parametrize("flavour", ["openmpi", "mpich"])
def test_ranks_are_measured_however_they_are_started(program, flavour):
    job = [*launch(1, flavour), program(flavour), "late"]
    for name, command in ("a", job), ("b", ["sh", "-c", '"$@"; exit', "sh", *job]), ("c", job[-2:]):
        sonde("run", "-o", name, *command)
        assert [len(rank["operations"]) for rank in records(name)] == [3], command


def test_they_can_be_turned_off(program):
    run(*launch(1), SONDE, "run", "--no-mpi", "-o", "m", program(), "late")
    assert records() == [] and "--no-mpi" in error_of("report", "m", "--view", "mpi")
    assert "contradict" in error_of("run", "--no-mpi", "-e", "MPI", "true")


def test_a_library_of_another_family_is_left_alone():
    Path("stub.c").write_text("int MPI_Init(void) { return 0; }\nint MPI_Send(int n) { return n - 7; }\n")
    Path("main.c").write_text(
        "int MPI_Init(void), MPI_Send(int);\nint main(void) { return MPI_Init() + MPI_Send(7); }\n"
    )
    run(need("gcc"), "-shared", "-fPIC", "stub.c", "-o", "libstub.so")
    run("gcc", "main.c", "./libstub.so", "-o", "main")
    assert sonde("run", "-o", "m", "./main", env={"PMI_RANK": "0", "PMI_SIZE": "1"}).stderr == ""
    assert records() == [] and "no MPI calls" in error_of("report", "m", "--view", "mpi")


@pytest.mark.parametrize("compiler", ["gcc", "mpicc.openmpi"])
def test_a_library_that_is_opened_later_finds_only_the_functions_that_it_finds_alone(compiler):
    Path("probe.c").write_text(
        "#include <stdio.h>\n"
        "__attribute__((weak)) int MPI_Init(void*, void*), MPI_Finalize(void), MPI_Send_c();\n"
        "void probe(void) {\n  if (MPI_Init) MPI_Init(0, 0);\n"
        '  printf("%d %d\\n", !!MPI_Init, !!MPI_Send_c);\n  if (MPI_Finalize) MPI_Finalize();\n}\n'
    )
    Path("main.c").write_text(
        "#include <dlfcn.h>\n"
        'int main(void) { ((void (*)(void))dlsym(dlopen("./probe.so", 2), "probe"))(); }\n'
    )
    run(need(compiler), "-shared", "-fPIC", "-Wl,--no-as-needed", "probe.c", "-o", "probe.so")
    run("gcc", "main.c", "-o", "main", "-ldl")
    launcher = launch(1) if compiler != "gcc" else []
    assert run(*launcher, SONDE, "run", "-o", "m", "./main").stdout == run(*launcher, "./main").stdout
