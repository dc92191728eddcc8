"""Spoils a pointer in a caller's frame while native code runs, and then puts it right.

Usage: bad_pointers.py NATIVE_LIBRARY FRAME_OFFSET PREVIOUS_OFFSET CODE_OFFSET
where the first is that of the interpreter's own frame in a frame object, or -1 if they are one.
"""

import ctypes
import gc
import mmap
import sys

spin = ctypes.PyDLL(sys.argv[1]).native_spin
spin.argtypes = [ctypes.c_double]
FRAME, PREVIOUS, CODE = map(int, sys.argv[2:])
word_at = ctypes.c_uint64.from_address
forbidden = ctypes.CDLL(None).mmap
forbidden.restype = ctypes.c_uint64
FORBIDDEN = forbidden(None, ctypes.c_size_t(4096), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, None)


def innermost(word, value):
    right, word.value = word.value, value
    spin(0.02)
    word.value = right


def spoilt(offset, value):
    frame = id(sys._getframe())
    frame = word_at(frame + FRAME).value if FRAME >= 0 else frame
    innermost(word_at(frame + offset), frame if value is None else value)


def bad_code():
    for value in (0, 8, FORBIDDEN, 2**63, id(gc)):
        spoilt(CODE, value)


def bad_caller():
    for value in (8, 1 << 40 | 1, FORBIDDEN, 2**63, None):
        spoilt(PREVIOUS, value)


gc.disable()
bad_code()
bad_caller()
print("done")
