"""An everyday pyopencl program, with its default settings. It prints a digest of each answer."""

import hashlib

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = """
__kernel void divide(__global const int *x, __global int *y, int d)
{
    int v = x[get_global_id(0)], k = 0;
again:
    v /= d;
    if (++k < 1000)
        goto again;
    y[get_global_id(0)] = v;
}
"""
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
x = cl.array.to_device(queue, np.arange(4096, dtype=np.int32))
y = cl.array.empty_like(x)
divide = cl.Program(queue.context, SOURCE).build().divide
for _ in range(20):
    divide(queue, x.shape, None, x.data, y.data, np.int32(1))
for answer in y, x + y:
    print(hashlib.sha256(answer.get().tobytes()).hexdigest())
