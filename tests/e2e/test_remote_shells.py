"""What a remote command becomes in each login shell, with a stand-in for ssh that runs it here."""

import os
import shlex
from pathlib import Path

import pytest
from databases import make_job
from harness import SONDE, need, sonde

SSH = """#!/bin/sh
while [ "$1" != -- ]; do shift; done
shift 2
cd home && HOME=$PWD exec {shell} -c "$*"
"""
SETUP = ["--remote-setup", f"PATH={shlex.quote(str(SONDE.parent))}:$PATH; cd work"]


@pytest.fixture(params=["sh", "tcsh", "fish"], autouse=True)
def login_shell(request, monkeypatch):
    Path("home/work").mkdir(parents=True)
    Path("ssh").write_text(SSH.format(shell=need(request.param)))
    Path("ssh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")


def test_arguments_arrive_unchanged():
    words = ["a!b", "a\necho b\n", "it's", "x\\\\y\\", '"$HOME" `id` %s %', "é\t\\101", ""]
    result = sonde("profile", "--remote", "box", *SETUP, "printf", "[%s]", *words)
    assert result.stdout.startswith("".join(f"[{word}]" for word in words))


def test_a_path_is_found_from_home_and_among_any_options():
    sonde("prof", make_job("m", 1), "-o", "home/my db")
    expected = sonde("report", "home/my db", "-f", "csv", "--view", "flat", "--hide", "a:b").stdout
    for path in "box:~/my db", "box:../my db":
        remote = sonde("report", "--hide", "a:b", "--all", path, "--view", "flat", "-f", "csv", *SETUP)
        assert remote.stdout == expected
