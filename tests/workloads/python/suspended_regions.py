"""Regions that are open while their code is suspended. Each call of `burn` takes 0.1 CPU seconds."""

import asyncio
import contextlib
import time

import sonde


def burn():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def outside():
    burn()


@contextlib.contextmanager
def managed(name):
    with sonde.region(name):
        yield


def produce():
    with sonde.region("producing"):
        yield burn()


async def task(name, turns):
    with sonde.region(name), managed("inner"):
        for _ in range(turns):
            await asyncio.sleep(0)
        burn()
    outside()


async def idle(region, event):
    with region:
        await event.wait()


async def tasks():
    event, region = asyncio.Event(), sonde.region("idle")
    idlers = [asyncio.ensure_future(idle(region, event)) for _ in range(200)]
    await asyncio.gather(task("first", 1), task("second", 2))
    event.set()
    await asyncio.gather(*idlers)


for _ in produce():
    outside()
with managed("managed"):
    burn()
asyncio.run(tasks())
