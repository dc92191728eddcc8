"""As cases.c, in Python. The loops' fixes need NumPy, and `rows` pandas."""

import multiprocessing
import subprocess
import sys
import threading
import time

case, fixed, size = sys.argv[1], sys.argv[2] == "fixed", int(sys.argv[3])


def compute(count):
    total = 0.0
    for i in range(count):
        total += i * i % 7
    return total


def loop():
    import numpy

    for _ in range(10 * size):
        if fixed:
            (numpy.arange(150_000) ** 2 % 7).sum()
        else:
            compute(150_000)


def distance(a, b):
    return (a - b) * (a - b)


def pairs():
    import numpy

    points = numpy.arange(1000.0)
    listed = points.tolist()
    for _ in range(size):
        if fixed:
            (numpy.subtract.outer(points, points) ** 2).sum()
        else:
            sum(distance(a, b) for a in listed for b in listed)


def elements():
    import numpy

    field = numpy.arange(100_000.0)
    for _ in range(size):
        total = (field**2).sum() if fixed else 0.0
        for i in range(0 if fixed else len(field)):
            total += field[i] ** 2 - field[i - 1]


def pieces():
    import numpy

    table = numpy.ones((4000, 8))
    for _ in range(size):
        if fixed:
            table.std(axis=1)
        else:
            [numpy.std(row) for row in table]


def rows():
    import pandas

    table = pandas.DataFrame({"mass": range(2000), "speed": 2.0})
    for _ in range(size):
        if fixed:
            (table["mass"] * table["speed"]).sum()
        else:
            sum(row["mass"] * row["speed"] for _, row in table.iterrows())


def sort_words(count):
    for _ in range(count // 20_000):
        sorted(map(str, range(6_000)))


def on_two_workers(work):
    kind = multiprocessing.get_context("fork").Process if fixed else threading.Thread
    workers = [kind(target=work, args=(700_000 * size,)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def load(queue):
    for _ in range(10 * size):
        queue.put(len(sorted(map(str, range(2_000 if fixed else 60_000)))))


def train():
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    context.Process(target=load, args=(queue,)).start()
    for _ in range(10 * size):
        queue.get()
        compute(60_000)


def convert():
    for _ in range(size // 2):
        child = subprocess.Popen([sys.executable, "-S", "-c", "sum(range(4_000_000))"])
        if not fixed:
            child.wait()
        sum(range(4_000_000))
        child.wait()


def import_anew():
    for name in ["argparse", "ast", "dataclasses", "difflib", "inspect", "tarfile", "typing"]:
        sys.modules.pop(name, None)
        __import__(name)


def modules():
    sys.pycache_prefix, sys.dont_write_bytecode = None if fixed else "no-bytecode-here", True
    for _ in range(size // 2):
        import_anew()


def unused_modules():
    """This goes by the clock, since the finding needs 0.3 s."""
    while time.process_time() < size / 8:
        if not fixed:
            import_anew()
        sum(range(10_000))


if __name__ == "__main__":
    {
        "loop": loop,
        "pairs": pairs,
        "threads": lambda: on_two_workers(compute),
        "sorting": lambda: on_two_workers(sort_words),
        "loader": train,
        "children": convert,
        "modules": modules,
        "unused": unused_modules,
        "elements": elements,
        "pieces": pieces,
        "rows": rows,
    }[case]()
