"""Threads, garbage and short-lived code, for some CPU seconds. Each function's name says what is in its file.

Usage: stress.py SECONDS
"""

import gc
import itertools
import sys
import threading
import time

END = time.process_time() + float(sys.argv[1])
numbers = itertools.count()

TEMPLATE = """
def made_N(depth):
    return sum(map(made_N, [depth - 1] * 2)) if depth else len([x for x in steps_N()])
def steps_N():
    yield from range(3)
result = made_N(5)
"""


class Cycle:
    def __init__(self):
        self.me = self

    def __del__(self):
        deep(3)


def deep(depth):
    """Deep enough to make the interpreter map and unmap room for frames."""
    return deep(depth - 1) + 1 if depth else 0


def make_code():
    number = str(1000 + next(numbers) % 9000)
    space = {}
    exec(compile(TEMPLATE.replace("N", number), f"<made {number}>", "exec"), space)
    assert space["result"] == 96
    space.clear()


def make_garbage():
    for _ in range(100):
        Cycle()
    gc.collect(0)
    assert deep(200) == 200


def make_thread():
    thread = threading.Thread(target=make_code)
    thread.start()
    thread.join()


def work(*steps):
    while time.process_time() < END:
        for step in steps:
            step()


def never_ends():
    while True:
        make_code()
        time.sleep(0.001)


sys.setswitchinterval(1e-4)
threading.Thread(target=never_ends, daemon=True).start()
threads = [threading.Thread(target=work, args=[make_code, make_garbage]) for _ in range(3)]
for thread in threads:
    thread.start()
work(make_code, make_thread)
for thread in threads:
    thread.join()
print("done")
