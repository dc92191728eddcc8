"""flush_counter.py COMMAND...: serves mount/file by FUSE, runs the command, and counts the file's flushes.

It needs root, and a mount namespace of its own.
"""

import ctypes
import os
import struct
import subprocess
import sys
import threading

LOOKUP, FORGET, GETATTR, OPEN, RELEASE, FLUSH, INIT, BATCH_FORGET = 1, 2, 3, 14, 18, 25, 26, 42
NOT_IMPLEMENTED = -38


def attributes(node):
    mode = 0o40755 if node == 1 else 0o100644
    return struct.pack("<6Q10I", node, 0, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)


def serve(device, flushes):
    while True:
        try:
            _, operation, request, node = struct.unpack_from("<IIQQ", os.read(device, 1 << 20))
        except OSError:
            return
        if operation in (FORGET, BATCH_FORGET):
            continue
        if operation == FLUSH:
            flushes.append(request)
        reply = {
            INIT: struct.pack("<4I2H2I", 7, 23, 0, 0, 0, 0, 4096, 0) + bytes(36),
            LOOKUP: struct.pack("<4Q2I", 2, 0, 100, 100, 0, 0) + attributes(2),
            GETATTR: struct.pack("<Q2I", 100, 0, 0) + attributes(node),
            OPEN: struct.pack("<Q2I", 1, 0, 0),
            FLUSH: b"",
            RELEASE: b"",
        }.get(operation)
        error = NOT_IMPLEMENTED if reply is None else 0
        os.write(device, struct.pack("<IiQ", 16 + len(reply or b""), error, request) + (reply or b""))


def main():
    device, libc, flushes = os.open("/dev/fuse", os.O_RDWR), ctypes.CDLL(None), []
    os.makedirs("mount", exist_ok=True)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    assert libc.mount(b"x", b"mount", b"fuse", 0, options) == 0
    threading.Thread(target=serve, args=(device, flushes), daemon=True).start()
    subprocess.run(sys.argv[1:], timeout=60, check=True)
    print(len(flushes))
    libc.umount2(b"mount", 2)


main()
