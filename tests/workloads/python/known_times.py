"""Spends CPU time in each way that Python has, and prints what its own clock says of each.

Usage: known_times.py NATIVE_LIBRARY
"""

import asyncio
import ctypes
import json
import sys
import threading
import time

# On busy cores, samples that fall in a switch of threads are lost, by chance up to 20 ms of a short phase.
SECONDS = 0.8
native = ctypes.CDLL(sys.argv[1])
as_callback = ctypes.CFUNCTYPE(None)
spent = {}


def burn(name, seconds=SECONDS):
    start = time.thread_time()
    # Asking for CPU time is a system call, and time in the kernel is sampled only at the tick's rate.
    while (left := start + seconds - time.thread_time()) > 0:
        pause = time.monotonic() + left
        while time.monotonic() < pause:
            for _ in range(5000):
                pass
    spent[name] = spent.get(name, 0) + time.thread_time() - start


def two_lines():
    burn("first line")  # first line
    burn("second line", 2 * SECONDS)  # second line


def calls_native():
    start = time.thread_time()
    native.native_spin(ctypes.c_double(SECONDS))
    spent["calls_native"] = time.thread_time() - start


def called_back():
    burn("called_back")


def calls_back():
    native.native_call_back(as_callback(called_back))


def generator():
    for _ in range(2):
        yield burn("generator", SECONDS / 2)


async def coroutine():
    burn("coroutine", SECONDS / 2)
    await asyncio.sleep(0)
    burn("coroutine", SECONDS / 2)


async def awaits():
    await coroutine()


def on_thread():
    burn("on_thread")


def main():
    thread = threading.Thread(target=on_thread)
    thread.start()
    two_lines()
    calls_native()
    calls_back()
    list(generator())
    asyncio.run(awaits())
    thread.join()
    print(json.dumps(spent))


# Handing over the GIL is time in the kernel too: at the usual 5 ms, several percent of each thread's.
sys.setswitchinterval(0.1)
# The imports' time in the kernel may be left over for the next ticks that find the thread there.
burn("after the imports", 0.4)
spent.clear()
main()
