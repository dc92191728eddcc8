"""Programs for the CUDA double with one planted problem each, as in opencl_fixes.cpp: LIBRARY CASE IS_FIXED.

The host sleeps where a real one would work, so other work on the machine changes the times little.
"""

import ctypes
import sys
import time

STEPS = 50


def work_on_host(seconds):
    time.sleep(seconds)


def alternate(gpu, is_fixed, device_ms, host_ms):
    for _ in range(STEPS):
        gpu.launch(1000 * device_ms)
        if not is_fixed:
            gpu.wait_for_device()
        work_on_host(host_ms / 1000)
        gpu.wait_for_device()


class Batches:
    def __len__(self):
        return 2 * STEPS

    def __getitem__(self, index):
        work_on_host(0.09)
        return index


def train(gpu, loader, waits_in_each_step):
    for _ in loader:
        gpu.launch(36_000)
        if waits_in_each_step:
            gpu.wait_for_device()
    gpu.wait_for_device()


def touch(gpu, is_fixed):
    """The double's pages come back with every wait. New ones stand for those that the host has touched."""
    for step in range(STEPS):
        if step == 0 or not is_fixed:
            gpu.allocate_managed()
        gpu.launch(10_000)
        gpu.wait_for_device()


def main(library, case, is_fixed):
    if case.startswith("loading"):
        from torch.utils.data import DataLoader

        loader = DataLoader(Batches(), num_workers=4 if is_fixed else 0)
    gpu = ctypes.CDLL(library)  # after torch, which needs its own C++ library
    start = time.monotonic()
    if case.startswith("loading"):
        train(gpu, loader, case == "loading")
    elif case == "touching":
        touch(gpu, is_fixed)
    else:
        alternate(gpu, is_fixed, *((24, 12) if case == "short-host-sleep" else (10, 26)))
    print("seconds", time.monotonic() - start)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3] == "1")
