"""Distributed training on the CPU with gloo. Its GPU is the double, through the library that it is given."""

import ctypes
import sys
import time

import torch
import torch.distributed
from torch.utils.data import DataLoader, Dataset

STEPS = 8


class Slow(Dataset):
    def __len__(self):
        return STEPS

    def __getitem__(self, index):
        end = time.thread_time() + 0.05
        while time.thread_time() < end:
            pass
        return torch.ones(16)


def train(gpu):
    model = torch.nn.Linear(16, 1)
    gpu.launch(1)
    for batch in DataLoader(Slow(), num_workers=1):  # loads
        gpu.push_range(b"forward")
        gpu.launch(5000)  # launches
        gpu.pop_range()
        model(batch).sum().backward()
        torch.distributed.all_reduce(model.weight.grad)
        gpu.wait_for_device()


if __name__ == "__main__":
    torch.distributed.init_process_group("gloo")
    train(ctypes.CDLL(sys.argv[1]))
    torch.distributed.destroy_process_group()
