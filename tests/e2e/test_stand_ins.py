"""Job scripts for HPCToolkit, and the command lines of the VS Code task, run unchanged."""

import os
import shutil
from pathlib import Path

import pytest
from harness import mpirun, run, sonde, venv_python, workload
from measuring import assert_burnt, need_event
from profiles import Profile


@pytest.fixture(autouse=True)
def with_stand_ins(in_scratch_directory, monkeypatch):
    shutil.copy(workload("harm"), "app")
    os.mkdir("bin")
    os.symlink("../app", "bin/solver")
    monkeypatch.setenv(
        "PATH", f"{sonde('--hpctoolkit-path').stdout.strip()}:{Path.cwd()}/bin:{os.environ['PATH']}"
    )


def test_a_job_script(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "42")
    run(*mpirun(2), "hpcrun", "-t", "-e", "CPUTIME", "./app", "plain")
    run("hpcstruct", "hpctoolkit-app-measurements-42")
    run(*mpirun(2), "hpcprof-mpi", "hpctoolkit-app-measurements-42")
    assert_burnt(Profile("hpctoolkit-app-database-42").inclusive("burn"), 2)
    assert Path("hpctoolkit-app-database-42/trace.db").exists()
    run("hpcprof", "hpctoolkit-app-measurements-42")
    assert len(list(Path().glob("hpctoolkit-app-database-42-????????"))) == 1


def test_hpcruns_variables():
    run(
        "hpcrun",
        "./app",
        "plain",
        env={"HPCRUN_EVENT_LIST": "REALTIME@1000", "HPCRUN_TRACE": "1", "HPCRUN_OUT_PATH": "m"},
    )
    run("hpcprof", "-o", "db", "m")
    assert Profile("db").metrics["REALTIME (sec)"]["event"] == "REALTIME@1000"
    assert Path("db/trace.db").exists()


def test_an_option_with_no_meaning_gets_a_note():
    notes = run("hpcrun", "--disable-auditor", "-ms", "8M", "true").stderr.splitlines()
    assert len(notes) == 2 and "--disable-auditor" in notes[0] and "-ms" in notes[1]


@pytest.mark.parametrize(
    ("line", "metrics"),
    [
        ("./app", ["CPUTIME (sec)"]),
        ("REALTIME./app", ["REALTIME (sec)"]),
        ("REALTIME -t ./app", ["REALTIME (sec)"]),
        ("REALTIME@1000$PWD/app", ["REALTIME (sec)"]),
        ("CPUTIME -e task-clock./app", ["CPUTIME (sec)", "task-clock"]),
        ("CPUTIME -e page-faults -e task-clocksolver", ["CPUTIME (sec)", "task-clock"]),
        ("CPUTIME -e task-clock -c 1000000 ./app", ["CPUTIME (sec)", "task-clock"]),
        ("-e CPUTIME ./app", ["CPUTIME (sec)"]),
        (" -t ./app", ["CPUTIME (sec)"]),
        ("REALTIMEsolver", ["REALTIME (sec)"]),
    ],
)
def test_the_editors_task(line, metrics):
    if "task-clock" in line:
        need_event("task-clock")
    run("sh", "-c", f"hpcrun -o m {line} plain ")
    assert set(metrics) <= set(Profile("m").metrics)
    assert Profile("m").inclusive("burn", metric=metrics[0]) > 0.05


@pytest.mark.parametrize("measuring", ["hpcrun -o m REALTIME./app", "{} hpcrun -o m  -t ./app"])
def test_the_whole_task_opens_in_the_editors_hatchet(measuring):
    step = measuring.format(" ".join(map(str, mpirun(2))))
    building = "hpcprof -S app.hpcstruct --metric-db yes -o db m"
    run("sh", "-c", f"hpcstruct -o app.hpcstruct ./app && {step} plain  && {building}")
    script = (
        "import hatchet; rows = hatchet.GraphFrame.from_hpctoolkit('db').dataframe;"
        "print(rows[rows.name.str.contains('burn')]['time (inc)'].max())"
    )
    assert float(run(venv_python("hatchet-legacy"), "-c", script).stdout.split()[-1]) > 0.07


def test_a_missing_program_is_named_as_given():
    assert "./absent" in run("hpcrun", "-e", "CPUTIME", "./absent", status=1).stderr
