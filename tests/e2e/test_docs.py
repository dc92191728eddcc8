"""The commands in the README and the tutorial work, and links lead somewhere."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, SONDE, need, run
from profiles import Profile

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_commands_of(page):
    """All but the project's scripts, which have tests of their own, and what needs a terminal."""
    need("mpicc")
    shutil.copy(ROOT / "examples" / "flame.c", ".")
    lines = []
    for language, block in re.findall(r"```(sh|console)\n(.*?)```", page.read_text(), re.S):
        lines += block.splitlines() if language == "sh" else re.findall(r"^\$ (.*)", block, re.M)
    commands = [line for line in lines if not line.startswith("scripts/")]
    assert len(commands) >= 3
    for command in commands:
        run("sh", "-c", command, env={"PATH": f"{SONDE.parent}:{os.environ['PATH']}"}, timeout=300)


def share_of_rank_0(database):
    profile = Profile(database)
    work = [
        profile.inclusive("react", rank=rank) + profile.inclusive("diffuse", rank=rank) for rank in (0, 1)
    ]
    return work[0] / sum(work)


def test_the_tutorial_finds_and_fixes_the_imbalance():
    run_commands_of(ROOT / "docs" / "tutorial.md")
    assert re.search("imbalance in (after_reaction|react) .*rank 0", Profile("before-database").text())
    assert abs(share_of_rank_0("after") - 0.5) < share_of_rank_0("before-database") - 0.5


def test_the_readme():
    need("mpicc")
    run("mpicc", "-O2", "-g", ROOT / "examples" / "flame.c", "-o", "app", "-lm")
    run_commands_of(ROOT / "README.md")
    assert Profile("db").inclusive("react") > 0


def test_the_script_replaces_output_and_keeps_the_rest():
    page = Path("page.md")
    words = "Before.\n\n```sh\nfalse\n```\n\n```console\n$ true\n$ ls flame.c\n{}\n```\n\nAfter.\n"
    page.write_text(words.format("stale\n\noutput"))
    run(ROOT / "scripts" / "manual.py", page)
    assert page.read_text() == words.format("flame.c")
    broken = words.format("$ ls absent | head\nkept")
    page.write_text(broken)
    assert "ls absent" in run(ROOT / "scripts" / "manual.py", page, status=1).stderr
    assert page.read_text() == broken


def test_no_finding_is_described_twice():
    text = "".join(page.read_text() for page in PAGES)
    tables = re.findall(r"^\| Kind \| (?:Found when|When) .*\n(?:\|.*\n)+", text, re.M)
    kinds = re.findall(r"^\| `(\w+)`", "".join(tables), re.M)
    assert {"imbalance", "growth", "gpu_idle"} <= set(kinds)
    assert [kind for kind in kinds if kinds.count(kind) > 1] == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), (target, anchor)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert listed == {Path(page).name for page in PAGES[1:]}
