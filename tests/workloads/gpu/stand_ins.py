"""As much of torch, cupy and jax as gpu-check uses, on the double. EXTENSION names libextension.so."""

import contextlib
import ctypes
import os
import subprocess
import sys
from types import SimpleNamespace

gpu = ctypes.CDLL(os.environ["EXTENSION"])
RANK = int(os.environ.get("RANK", 0))


class Array:
    def __init__(self, size, value):
        self.size, self.value = size, value
        gpu.launch(10)

    def __mul__(self, factor):
        return Array(self.size, self.value * factor)

    def __getitem__(self, index):
        gpu.wait_for_device()
        return self.value


def ones(size, device=None):
    return Array(size, 1)


def zeros(size, device=None):
    return Array(size, 0)


def default_backend():
    return os.environ.get("BACKEND", "gpu")


@contextlib.contextmanager
def named_range(name):
    gpu.push_range(name.encode())
    yield
    gpu.pop_range()


@contextlib.contextmanager
def profile():
    gpu.take_records()
    yield


def init_process_group(backend):
    """The ranks meet at a named pipe."""
    gpu.wait_for_device()
    with open(os.environ["MEETING"], "r" if RANK == 0 else "w"):
        gpu.join_ranks()


def all_reduce(array):
    """Rank 1 comes 0.1 s late."""
    gpu.sum_over_ranks(array.size, 1000 if RANK == 1 else 101_000)


def get_rank():
    return RANK


def destroy_process_group():
    gpu.wait_for_device()


def torchrun():
    command = [sys.executable, *(word for word in sys.argv[1:] if not word.startswith("--"))]
    common = {**os.environ, "WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "job"}
    workers = [subprocess.Popen(command, env={**common, "RANK": rank, "LOCAL_RANK": rank}) for rank in "01"]
    sys.exit(max(abs(worker.wait()) for worker in workers))


profiler = SimpleNamespace(profile=profile)
cuda = SimpleNamespace(
    is_available=lambda: True,
    device_count=lambda: 2,
    set_device=lambda number: None,
    synchronize=gpu.wait_for_device,
    nccl=SimpleNamespace(version=lambda: (2, 28, 3)),
    nvtx=SimpleNamespace(range=named_range),
    runtime=SimpleNamespace(getDeviceCount=lambda: 2),
)
