"""How long `sonde view` takes to show its first screen and to answer keys, on a pseudo-terminal.

The databases are 512 ranks of forest.cpp and a made-up one of a million contexts. They are kept in the
directory given as the argument, if there is one. `answer` is the time until the screen responds, and `whole`
until work in the background has been shown too. `CPU` is the time of the thread that takes the keys, which
means more on a busy machine. The floor is one read of meta.db.
"""

import fcntl
import math
import os
import pty
import random
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

from costs import measure_forest, scratch_directory
from harness import SONDE, sonde
from made_up import Place, Thread, make_database

REPEATS = 5
# Keys before the last of each are not timed.
STEPS = [
    ("open top-down", "2"),
    ("move", "k"),
    ("close a row", "h"),
    ("close all", "E"),
    ("open all that is costly", "e"),
    ("page down", "\x06"),
    ("sort", "s"),
    ("search", "/vis.t\r"),
    ("next match", "n"),
    ("open source", "5"),
    ("open ranks", "6"),
    ("open bottom-up", "3"),
    ("open callers", "g\r"),
    ("hot path", "H"),
    ("open flat", "4"),
    ("flat by function", "bb"),
    ("flat by loop", "b"),
    ("flat by line", "b"),
    ("open flame", "7"),
    ("zoom flame", "jjjj\r"),
    ("open timeline", "8"),
    ("zoom timeline", "+"),
    ("limit to a rank", "2r1\r"),
    ("undo", "u"),
    ("hide frames", "xvisit.*3\r"),
]


def make_forest(database):
    measure_forest("measurements", SONDE, "run", "-t")
    sonde("prof", "measurements", "-o", database)


def make_million(database):
    """Random walks through a call graph of 20,000 functions in 12 layers, with loops and lines."""
    chance, layers = random.Random(1), [4, 16, 64, 256, *[2458] * 8]
    places = {
        f"solver::visit{layer}_{index}(int)": Place(f"/opt/lib{index % 10}.so", f"/src/file{index % 500}.cpp")
        for layer, size in enumerate(layers)
        for index in range(size)
    }

    def path():
        steps, index = ["main"], 0
        for layer, size in enumerate(layers[: chance.randint(7, 12)]):
            branch = min(int(chance.expovariate(0.7)), 3)
            line = 10 + 40 * (index // 500 + 5 * layer) + branch
            index = (4 * index + branch) % size
            steps += [f"loop {line - branch}"] * (layer % 2) + [
                f":{line}",
                f"solver::visit{layer}_{index}(int)",
            ]
        return " > ".join([*steps, f":{10 + 40 * (index // 500 + 5 * layer) + chance.randint(4, 9)}"])

    threads = []
    for rank in range(16):
        paths = [path() for _ in range(18_000)]
        trace = [(0.005 * index, text) for index, text in enumerate(paths)]
        threads.append(Thread(dict.fromkeys(paths, 0.005), rank, trace=trace))
    make_database(database, threads, places=places)


class Session:
    def __init__(self, database):
        self.terminal, other_end = pty.openpty()
        fcntl.ioctl(other_end, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        environment = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [SONDE, "view", database], stdin=other_end, stdout=other_end, env=environment
        )
        os.close(other_end)

    def cpu_time(self):
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) * 1e-9

    def is_working(self):
        """One thread takes the keys, and another only waits for signals."""
        tasks = list(Path(f"/proc/{self.process.pid}/task").iterdir())
        return len(tasks) > 2 or (tasks[0] / "stat").read_text().rsplit(") ", 1)[1][0] != "S"

    def watch(self, start, marker=b""):
        """The seconds until the answer starts to appear, and until the screen's last change."""
        text, times, last_work = b"", [], time.perf_counter()
        while time.perf_counter() - last_work < 0.05:
            if select.select([self.terminal], [], [], 0.01)[0]:
                text += os.read(self.terminal, 1 << 20)
                times += [time.perf_counter() - start] * (marker in text)
            elif not self.is_working():
                continue
            last_work = time.perf_counter()
        return (times[0], times[-1]) if times else (math.nan, math.nan)

    def press(self, keys):
        for key in keys:
            start, cpu = time.perf_counter(), self.cpu_time()
            os.write(self.terminal, key.encode())
            times = self.watch(start)
        return *times, self.cpu_time() - cpu

    def close(self):
        self.process.terminate()
        self.process.wait()
        os.close(self.terminal)


def measure(database):
    start, cpu = time.perf_counter(), time.thread_time()
    (database / "meta.db").read_bytes()
    times = {"floor: read meta.db": (*[time.perf_counter() - start] * 2, time.thread_time() - cpu)}
    session = Session(database)
    try:
        times["first screen"] = *session.watch(session.started, b"Hottest"), session.cpu_time()
        times.update((name, session.press(keys)) for name, keys in STEPS)
    finally:
        session.close()
    return times


def main():
    given = [Path(name).resolve() for name in sys.argv[1:2]]
    with scratch_directory() as scratch:
        kept = given[0] if given else scratch
        columns = {}
        for name, make in [("forest", make_forest), ("million", make_million)]:
            if not (kept / name).exists():
                make(kept / name)
            cct = (kept / name / "cct.db").open("rb")
            cct.seek(struct.unpack("<24xQ", cct.read(32))[0])
            contexts = struct.unpack("<8xI", cct.read(12))[0]
            columns[f"{name}, {contexts:,} contexts"] = [measure(kept / name) for _ in range(REPEATS)]
    print(f"{'ms: answer, whole, CPU':26}" + "".join(f"{title:>30}" for title in columns))
    for step in next(iter(columns.values()))[0]:
        medians = [
            [1e3 * statistics.median(one[step][part] for one in runs) for part in range(3)]
            for runs in columns.values()
        ]
        print(
            f"{step:26}" + "".join(f"{answer:14.1f}{whole:8.1f}{cpu:8.1f}" for answer, whole, cpu in medians)
        )


if __name__ == "__main__":
    main()
