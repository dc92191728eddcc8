"""Uses all of the module `sonde`. Each call of `burn` takes 0.1 CPU seconds."""

import asyncio
import inspect
import time

import sonde


def burn():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def unmeasured():
    burn()


def outside():
    burn()


@sonde.region("decorated")
def function(value):
    """Its documentation."""
    burn()
    return value


@sonde.region("stepping")
def generator():
    try:
        yield (yield burn())
    except KeyError:
        yield "caught"


@sonde.region("awaiting")
async def coroutine():
    await asyncio.sleep(0)
    burn()
    return "awaited"


@sonde.region("streaming")
async def stream():
    await asyncio.sleep(0)
    yield burn()


async def other_task():
    outside()


async def tasks():
    return await asyncio.gather(coroutine(), other_task()), [item async for item in stream()]


def main():
    unmeasured()
    sonde.start()
    print(sonde.is_active())
    with sonde.region("größer"):
        burn()
        assert function(7) == 7
    try:
        with sonde.region("left early"):
            raise KeyError
    except KeyError:
        steps = generator()
    next(steps)
    outside()
    assert (steps.send(5), steps.throw(KeyError())) == (5, "caught")
    assert asyncio.run(tasks()) == (["awaited", None], [None])
    sonde.stop()
    unmeasured()


assert (function.__name__, function.__doc__) == ("function", "Its documentation.")
assert inspect.isgeneratorfunction(generator) and inspect.iscoroutinefunction(coroutine)
main()
