"""The size of a summary's page, and how long it takes to write, to open in Chromium and to follow a stretch.

The jobs are made up. In the third, ranks read along call paths of their own, which fills the flame graph.
The last is the worst case: a timeline that has every slice full of frames with long names.
`open` lasts from asking for the file until a frame has been drawn after its script has run.
"""

import random
import statistics
import time
from pathlib import Path

from browser import Browser
from costs import cost_of, median_cost, scratch_directory
from harness import SONDE, need
from made_up_jobs import late_job
from made_up_timelines import Rank, run_over_time

REPEATS = 5
DRAWN = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
FOLLOW = "{ const to = document.querySelector('input[name=to]'); to.value = 24; to.oninput() }"


def own_path(rank):
    names = [f"mesh::reader::level{level}::part{rank % 2**level}(int)" for level in range(1, 11)]
    return " > ".join(
        ["main", *names, *(f"mesh::parser::rule{rank % 1024}_{depth}(int)" for depth in range(8))]
    )


def any_path(_time):
    leaf = random.randrange(900)
    return " > ".join(["main", *(f"level{depth}_{leaf}_" + "long" * 30 for depth in range(6))])


def seconds_until_drawn(browser, action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    browser.value(DRAWN)
    return time.perf_counter() - start


def main():
    with scratch_directory() as scratch, Browser(need("chromium"), scratch / "browser") as browser:
        jobs = {
            "16 ranks": late_job(16, directory="small"),
            "10,000 ranks": late_job(10_000, directory="large"),
            "10,000 ranks, 10,000 frames": late_job(10_000, directory="wide", read=own_path),
            "every slice full": run_over_time(*[Rank(any_path)] * 128),
        }
        print(f"{'':30}{'kB':>8}{'write, ms':>12}{'open, ms':>12}{'follow, ms':>12}")
        for name, job in jobs.items():
            written = median_cost(
                [cost_of(SONDE, "report", job, "-o", "page.html", "--force") for _ in range(3)]
            )
            opened, followed = [], []
            for _ in range(REPEATS):
                opened.append(seconds_until_drawn(browser, browser.open, "page.html"))
                followed.append(seconds_until_drawn(browser, browser.value, FOLLOW))
            times = [written.wall, statistics.median(opened), statistics.median(followed)]
            size = Path("page.html").stat().st_size / 1e3
            print(f"{name:30}{size:8.0f}" + "".join(f"{1e3 * seconds:12.0f}" for seconds in times))


if __name__ == "__main__":
    main()
