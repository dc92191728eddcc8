"""Writes in many odd places, and prints the interpreter's own account of each stack.

Under -e IO every write has its path recorded, so the two can be compared exactly.
Usage: tracebacks.py NATIVE_LIBRARY
"""

import asyncio
import contextlib
import ctypes
import json
import os
import sys
import threading

native = ctypes.CDLL(sys.argv[1])
write = ctypes.CDLL(None).write
nowhere = os.open(os.devnull, os.O_WRONLY)
as_callback = ctypes.CFUNCTYPE(None)
stacks = []


def stack_of(frame):
    if frame is None:
        return []
    code = frame.f_code
    name = getattr(code, "co_qualname", code.co_name)
    return [*stack_of(frame.f_back), (name, code.co_filename, code.co_firstlineno, frame.f_lineno)]


def probe(*_):
    return stacks.append(stack_of(sys._getframe())) or write(nowhere, b"x", 1)


class Shape:
    probe()

    def __init__(self, is_probed=True):
        if is_probed:
            probe()

    @property
    def area(self):
        return probe()

    def __getitem__(self, key):
        return probe()


def specialised():
    for turn in range(3000):
        Shape(turn == 2999)


def generator():
    try:
        yield probe()
    except KeyError:
        yield probe()


def delegates():
    yield from generator()


@contextlib.contextmanager
def managed():
    try:
        yield probe()
    finally:
        probe()


async def items():
    yield probe()


async def coroutine():
    async for _ in items():
        await asyncio.sleep(0)
    probe()


def recurse(depth):
    return recurse(depth - 1) if depth else probe()


def inner_callback():
    recurse(3)


def outer_callback():
    sorted([1], key=lambda _: native.native_call_back(as_callback(inner_callback)))


def on_foreign_thread():
    probe()


def generated(name, file, padding):
    """Code that is freed at once, so that the next takes its address."""
    space = {"probe": probe}
    exec(compile(f"def {name}(x=0):\n{padding}  probe()\n{name}()", file, "exec"), space)
    space.clear()


def main():
    shape = Shape()
    shape.area + shape[0] + max([probe() for _ in "a"])
    sum(
        probe()
        for _ in "a"  # on several lines
    )
    specialised()
    steps = delegates()
    next(steps)
    steps.throw(KeyError())
    with managed():
        recurse(30)
    asyncio.run(coroutine())
    native.native_call_back(as_callback(outer_callback))
    native.native_call_back_on_thread(as_callback(on_foreign_thread))
    thread = threading.Thread(target=recurse, args=[2])
    thread.start()
    thread.join()
    for number in range(10, 30):
        generated(f"short_lived_{number}", f"<file {number % 3}>", "\n" * number)
    generated("far_below", "<far>", "\n" * 70000)
    generated("long_table", "<long>", "  x = x + 1 if x else [x, x][0]\n" * 1500)
    generated("größe", "<é>", "")
    generated("函数", "<🐍>", "")
    print(json.dumps(stacks))


main()
