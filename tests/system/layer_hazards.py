"""Kernels for which some change is right on the first launch's data and wrong later. The argument names one.

Each idles unless `n` is compiled in, so that any variant with that constant wins whatever the noise."""

import sys

import numpy as np
import pyopencl as cl
from idling import with_idle

BARRIER = """
__kernel void k(__global const int *in, __global int *out, __global int *level, int n)
{
    int before = level[get_group_id(0)];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0 && in[0] < 0)
        level[get_group_id(0)] = before + n;
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] = level[get_group_id(0)] + 1;
    if (idle(n - 3, 4000))
        out[get_global_id(0)] = 0;
}"""
GROUP = """
int lane(void) { return get_local_id(0); }

__kernel void k(__global const int *in, __global int *out, __global int *unused, int n)
{
    out[get_global_id(0)] = in[0] < 0 ? lane() : n;
    if (idle(n - 3, 4000))
        out[get_global_id(0)] = 0;
}"""
NEIGHBOUR = """
#define NAMED(name) name##_sum
__kernel void NAMED(group)(__global int *x, __local int *tile)
{
    tile[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_group_id(0)] = tile[0] + tile[1];
}

__kernel void k(__global const int *in, __global int *out, __global int *unused, int n)
{
    out[get_global_id(0)] = in[0] * n;
    if (idle(n - 3, 4000))
        out[get_global_id(0)] = 0;
}"""
VARIABLE = """
#define ALIGNED(n) __attribute__((aligned(n)))
__global int total ALIGNED(16);

__kernel void k(__global const int *in, __global int *out, __global int *unused, int n)
{
    if (get_global_id(0) == 0)
        out[0] = total += n;
    if (idle(n - 3, 4000))
        out[get_global_id(0)] = 0;
}"""
ROUNDING = """
__kernel void k(__global const int *in, __global float *out, __global int *unused, int n, float a, float b)
{
    int i = get_global_id(0);
    out[i] = in[0] < 0 ? a * b - (float)i : n;
    if (idle(n - 3, 4000))
        out[get_global_id(0)] = 0;
}"""
SCENES = {
    "barrier": (BARRIER, "", (16,)),
    "group_given": (GROUP, "", (16,)),
    "group_open": (GROUP, "", None),
    "neighbour_given": (NEIGHBOUR, "", (16,)),
    "neighbour_open": (NEIGHBOUR, "", None),
    "variable": (VARIABLE, "-cl-std=CL2.0", (16,)),
    "rounding": (ROUNDING, "", (16,)),
}

source, options, local = SCENES[sys.argv[1]]
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl._cl._Program(context, with_idle(source))
program._build(options.encode())
kernel, host = cl.Kernel(program, "k"), np.zeros(256, np.int32)
buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host) for _ in range(3)]
kernel.set_args(*[*buffers, np.int32(3), np.float32(27.3), np.float32(1.03)][: kernel.num_args])
for first in 1, -1:
    cl.enqueue_copy(queue, buffers[0], np.int32([first]))
    cl.enqueue_nd_range_kernel(queue, kernel, host.shape, local)
    cl.enqueue_copy(queue, host, buffers[1])
    print(*host)
