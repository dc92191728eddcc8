"""Each rank launches a kernel ten times for each of its number plus one, and reads the result once."""

import numpy
import pyopencl
from mpi4py import MPI

context = pyopencl.create_some_context(interactive=False)
queue = pyopencl.CommandQueue(context)
scale = (
    pyopencl.Program(context, "kernel void scale(global float* x) { x[get_global_id(0)] *= 2; }")
    .build()
    .scale
)
values = numpy.ones(1024, dtype=numpy.float32)
buffer = pyopencl.Buffer(context, pyopencl.mem_flags.COPY_HOST_PTR, hostbuf=values)


def advance(steps):
    for _ in range(steps):
        scale(queue, values.shape, None, buffer)


def fetch():
    pyopencl.enqueue_copy(queue, values, buffer)


advance(10 * (MPI.COMM_WORLD.rank + 1))
fetch()
MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, values)
assert values[0] == 2**10 + 2**20
