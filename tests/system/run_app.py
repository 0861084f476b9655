"""An application for the tests of `hone run`, with no hone in it. The arguments are a scene and its numbers."""

import sys

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
ALWAYS_IDLE = "{ volatile int idle = 0; again: if (++idle < 20000) goto again; }"
# It idles unless `n` is compiled in, so that any variant with that constant wins whatever the noise.
IDLE = f"if (!__builtin_constant_p(n)) {ALWAYS_IDLE}"


def build(source):
    program = cl._cl._Program(context, source)
    program._build(b"-w")
    return program


def buffer(count, kind=np.int32):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.arange(count, dtype=kind))


def launch(program, name, size, *args, local=(8,)):
    kernel = cl.Kernel(program, name)
    for index, arg in enumerate(args):
        kernel.set_arg(index, np.int32(arg) if isinstance(arg, int) else arg)
    cl.enqueue_nd_range_kernel(queue, kernel, (size,), local)


def show(memory):
    out = np.empty(8, np.int32)
    cl.enqueue_copy(queue, out, memory)
    print(*out)


def shrinking():
    """A grid for each step, a flag, a counter and a steady scalar."""
    program = build(f"""__kernel void k(__global int *x, int mode, int step, int n)
        {{ x[get_global_id(0)] += mode == 112 ? step : n; {IDLE} }}""")
    x = buffer(512)
    for step in range(64):
        launch(program, "k", 512 - 8 * step, x, 111 + step % 2, step, 3)
    show(x)


def crowd():
    """A light kernel fills the room for captures, before one that runs once and touches little of its buffers."""
    light = "__kernel void k(__global int *x) { x[x[get_global_id(0)] & 255]++; }"
    x = buffer(200_000)
    for size in range(6):
        launch(build(light), "k", 8 << size, x)
    heavy = """__kernel void heavy(__global int *y, __global const int *spare, int n)
        { for (volatile int turn = 0; turn < 20000; turn++) y[get_global_id(0)] += n; }"""
    y = buffer(1_000_000)
    launch(build(heavy), "heavy", 4096, y, buffer(1_000_000), 3)
    show(y)


def mixed():
    """One kernel that stays heavy however it is tuned, one that is light, and one whose output is never a number."""
    program = build(f"""
        __kernel void good(__global int *x, int n, int m) {{ x[get_global_id(0)] += n * m; {ALWAYS_IDLE} }}
        __kernel void light(__global int *x) {{ x[get_global_id(0)]++; }}
        __kernel void bad(__global float *x, int n) {{ x[get_global_id(0)] = NAN; {IDLE} }}""")
    x = buffer(1024)
    launch(program, "light", 8, x)
    launch(program, "bad", 1024, buffer(1024, np.float32), 3)
    launch(program, "good", 1024, x, 3, 5)
    show(x)


def late():
    """Its first launches see only infinities."""
    program = build(f"""__kernel void k(__global const float *x, __global float *y, int n)
        {{ y[get_global_id(0)] = x[get_global_id(0)] * n; {IDLE} }}""")
    early = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.full(256, np.inf, np.float32))
    x, y = buffer(256, np.float32), buffer(256, np.float32)
    for step in range(16):
        launch(program, "k", 256, early if step < 6 else x, y, 3)
    show(y)


def clearing():
    """It writes zeros over zeros, and has an argument that it never touches."""
    program = build("__kernel void k(__global int *y, __global const int *spare) { y[get_global_id(0)] = 0; }")
    y = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(1024, np.int32))
    launch(program, "k", 1024, y, buffer(100_000))
    show(y)


def sized(size, times):
    """Like a benchmark, it writes the same again and again."""
    program = build(f"""__kernel void k(__global const int *x, __global int *y, int n)
        {{ y[get_global_id(0)] = x[get_global_id(0)] * n; {IDLE} }}""")
    x, y = buffer(size), buffer(size)
    for _ in range(times):
        launch(program, "k", size, x, y, 3)
    show(y)


def summed(size, is_floating):
    """It clears its sums before it adds to them, so only its first launch changes anything."""
    name, kind = ("float", np.float32) if is_floating else ("int", np.int32)
    program = build(f"""__kernel void k(__global const {name} *x, __global {name} *y, int n)
        {{ int i = get_global_id(0); y[i] = 0; for (int j = 0; j < n; j++) y[i] += x[i]; {IDLE} }}""")
    x, y = buffer(size, kind), buffer(size, kind)
    for _ in range(4):
        launch(program, "k", size, x, y, 3)
    show(y)


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
