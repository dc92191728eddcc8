"""Doubles an array 20 times on the GPU, with torch, cupy or jax.

`profiled` is torch with its own profiler on from the tenth step. `nccl` is for torchrun, and rank 1 is late.
"""

import contextlib
import importlib
import os
import sys
import time
from typing import Any

STEPS = 20


def double(array: Any) -> Any:
    return array * 2


def dawdle(rank: int) -> None:
    time.sleep(0.1 * rank)


def with_torch(way: str) -> Any:
    torch = importlib.import_module("torch")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    if way == "nccl":
        torch.distributed.init_process_group("nccl")
    array, summed = torch.ones(1 << 20, device="cuda"), torch.zeros(1 << 20, device="cuda")
    with contextlib.ExitStack() as stack:
        for step in range(STEPS):
            if way == "profiled" and step == STEPS // 2:
                stack.enter_context(torch.profiler.profile())
            with torch.cuda.nvtx.range("step"):
                array = double(array)
            if way == "nccl":
                dawdle(torch.distributed.get_rank())
                torch.distributed.all_reduce(summed)
            torch.cuda.synchronize()
    if way == "nccl":
        torch.distributed.destroy_process_group()
    return array


def main(way: str) -> None:
    if way in ("cupy", "jax"):
        array = importlib.import_module("cupy" if way == "cupy" else "jax.numpy").ones(1 << 20)
        for _ in range(STEPS):
            array = double(array)
    else:
        array = with_torch(way)
    print("results: right" if float(array[0]) == 2**STEPS else "results: wrong")


if __name__ == "__main__":
    main(sys.argv[1])
