"""Trains a small network on one thread for ever, and prints a line for every ten steps."""

import ctypes
import itertools
import os
import time
from pathlib import Path

import torch

# Otherwise chance decides whether malloc returns memory in each step, and equal processes differ by 2%.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)
ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)

torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(), torch.nn.Linear(512, 10))
optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)
inputs, labels = torch.randn(128, 256), torch.randint(10, (128,))

# No rank may still be importing when the first line is printed.
Path(f"ready-{os.getpid()}").touch()
while len(list(Path.cwd().glob("ready-*"))) < int(os.environ.get("OMPI_COMM_WORLD_SIZE", "1")):
    time.sleep(0.001)

for step in itertools.count():
    if step % 10 == 0:
        print("Step", step, flush=True)
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(model(inputs), labels).backward()
    optimiser.step()
