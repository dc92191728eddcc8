"""Tells the Sonde profiler what to measure. Without Sonde, all of this does nothing.

import sonde

sonde.start()  # after `sonde run -ds`
with sonde.region("assembly"):
    ...
sonde.stop()
"""

from __future__ import annotations

import functools
import os
import sys
import types
from collections.abc import Callable, Generator

# The module `typing` takes longer to import than a short script takes to run.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])

__all__ = ["is_active", "region", "start", "stop"]


def _find_runtime() -> Any:
    try:
        import ctypes

        runtime = ctypes.PyDLL(None)  # its calls keep the GIL, so they cause no switch of threads
        hide, begin = runtime.sonde_api_python_hide, runtime.sonde_api_python_region_begin
    except (ImportError, OSError, AttributeError, TypeError):
        return None
    hide.argtypes = begin.argtypes = (ctypes.c_char_p, ctypes.c_size_t)
    file = os.fsencode(_find_runtime.__code__.co_filename)
    hide(file, len(file))
    tie = runtime.sonde_api_python_region_tie
    tie.argtypes = (*begin.argtypes, ctypes.c_size_t, ctypes.c_uint32)
    tie.restype = runtime.sonde_api_python_has_frames.restype = ctypes.c_bool
    runtime.sonde_api_python_region_untie.argtypes = (ctypes.c_size_t,)
    return runtime


_runtime = _find_runtime()
_CAN_TIE = _runtime is not None and _runtime.sonde_api_python_has_frames()
_SUSPENDS = 0x20 | 0x80 | 0x200  # the flags of the code of generators, coroutines and asynchronous generators


def _is_context_manager(frame: types.FrameType) -> bool:
    """Whether it opens a region on behalf of its caller, as a generator under `@contextmanager` does."""
    return frame.f_code.co_name in ("__enter__", "__exit__", "__aenter__", "__aexit__") or any(
        each is not None and each.f_globals.get("__name__") == "contextlib" for each in (frame, frame.f_back)
    )


def _find_tie(frame: types.FrameType) -> tuple[int, int]:
    """The interpreter's address and the line of the frame with the `with` block, if that can be suspended."""
    while _is_context_manager(frame) and frame.f_back is not None:
        frame = frame.f_back
    if not _CAN_TIE or not frame.f_code.co_flags & _SUSPENDS or frame.f_globals is globals():
        return 0, 0
    if sys.version_info < (3, 11):
        return id(frame), frame.f_lineno
    import ctypes

    f_frame = id(frame) + object.__basicsize__ + ctypes.sizeof(ctypes.c_size_t)
    return ctypes.c_size_t.from_address(f_frame).value, frame.f_lineno


def start() -> None:
    """Switches measurement on, for all threads. `sonde run -ds` starts with it off. Calls do not nest."""
    if _runtime is not None:
        _runtime.sonde_api_start()


def stop() -> None:
    """Switches measurement off, for all threads."""
    if _runtime is not None:
        _runtime.sonde_api_stop()


def is_active() -> bool:
    """Whether the script runs under Sonde, with measurement on."""
    return _runtime is not None and bool(_runtime.sonde_api_is_active())


class region:
    """Puts a name into this thread's call paths: `with region("name"):`, or `@region("name")` on a function.

    A generator or coroutine is in its region whenever it runs, and not while it is suspended.
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f'a region needs a name, as in region("solve"), and got {name!r}')
        self._name = name.replace("\0", "?").encode(errors="replace")
        self._ties: list[int] = []  # the frames in which it is open

    def __enter__(self) -> None:
        if _runtime is None:
            return
        frame, line = _find_tie(sys._getframe(1))
        if not frame:
            _runtime.sonde_api_python_region_begin(self._name, len(self._name))
        elif _runtime.sonde_api_python_region_tie(self._name, len(self._name), frame, line):
            self._ties.append(frame)

    def __exit__(self, *exception: object) -> None:
        if _runtime is None:
            return
        frame, _ = _find_tie(sys._getframe(1))
        if not frame:
            _runtime.sonde_api_region_end()
        elif frame in self._ties:
            self._ties.remove(frame)
            _runtime.sonde_api_python_region_untie(frame)

    @types.coroutine
    def _drive(self, steps: Any) -> Generator[Any, Any, Any]:
        """`yield from steps`, with the region open during each step."""
        resume, argument = steps.send, None
        while True:
            try:
                with self:
                    item = resume(argument)
            except StopIteration as end:
                return end.value
            try:
                resume, argument = steps.send, (yield item)
            except GeneratorExit:
                with self:
                    steps.close()
                raise
            except BaseException as error:
                resume, argument = steps.throw, error

    def __call__(self, function: Function) -> Function:
        if _runtime is None:
            return function
        import inspect

        def plain(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        def generator(*arguments: Any, **keywords: Any) -> Any:
            return (yield from self._drive(function(*arguments, **keywords)))

        async def coroutine(*arguments: Any, **keywords: Any) -> Any:
            return await self._drive(function(*arguments, **keywords))

        async def asynchronous_generator(*arguments: Any, **keywords: Any) -> Any:
            items = function(*arguments, **keywords)
            step = items.asend(None)
            while True:
                try:
                    item = await self._drive(step)
                except StopAsyncIteration:
                    return
                try:
                    step = items.asend((yield item))
                except GeneratorExit:
                    await self._drive(items.aclose())
                    raise
                except BaseException as error:
                    step = items.athrow(error)

        wrapper: Any = plain
        if inspect.isgeneratorfunction(function):
            wrapper = generator
        elif inspect.iscoroutinefunction(function):
            wrapper = coroutine
        elif inspect.isasyncgenfunction(function):
            wrapper = asynchronous_generator
        return functools.update_wrapper(wrapper, function)  # type: ignore[return-value]


def _yield_to_namesake() -> None:
    """Sonde adds this directory to PYTHONPATH, which must not hide a package that has the same name."""
    from importlib import machinery, util

    here = os.path.dirname(__file__)
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    spec = machinery.PathFinder.find_spec(__name__, [entry for entry in later if entry != here])
    if spec is not None and spec.loader is not None:
        sys.modules[__name__] = module = util.module_from_spec(spec)
        spec.loader.exec_module(module)


if _runtime is not None:
    _yield_to_namesake()
