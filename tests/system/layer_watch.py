"""An application for the watch's tests. Each argument is SCENE:SIZE, and prints whether the output was right."""

import sys
import threading
import time

import numpy as np
import pyopencl as cl

# Only a constant `d` makes the loop vanish. Tuning never sees a negative `x`, nor so takes either branch.
SOURCE = """
__kernel void k(__read_only image2d_t picture, __global const int *x, __global int *y, int d, int seed)
{
    int i = get_global_id(0), v = x[i];
    for (int t = 0; t < 5000; t++)
        v /= d;
    if (v == -1)
        v = 111;
    if (v == -2)
        v = __builtin_readcyclecounter();
    y[i] += v + read_imagei(picture, (int2)(i % 16, i / 16)).x;
}"""
FLAGS = cl.mem_flags
device = cl.get_platforms()[0].get_devices()[0]
context = cl.Context([device])
queue = cl.CommandQueue(context)
program = cl._cl._Program(context, SOURCE)
program._build(b"")
kernel = cl.Kernel(program, "k")


def buffer(values):
    return cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=values)


def read(memory, n, on=queue, **options):
    out = np.empty(n, np.int32)
    cl.enqueue_copy(on, out, memory, **options)
    return out


def ramp(n):
    return np.arange(n, dtype=np.int32)


def picture(n):
    form = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.SIGNED_INT32)
    return cl.create_image(
        context, FLAGS.COPY_HOST_PTR | FLAGS.READ_ONLY, form, (16, n // 16), hostbuf=ramp(n).repeat(4)
    )


def launch(n, x, y, on=queue, image=None, **options):
    args = [image or picture(n), x, y, np.int32(1), np.int32(1000)]  # a kernel does not keep them alive
    for index, arg in enumerate(args):
        kernel.set_arg(index, arg)
    return cl.enqueue_nd_range_kernel(on, kernel, (n,), (16,), **options)


def negative(n):
    return np.full(n, -1, np.int32)


def clean(n):
    y = buffer(ramp(n))
    launch(n, buffer(ramp(n)), y)
    return (read(y, n) == 3 * ramp(n)).all()


def branch(n):
    y = buffer(ramp(n))
    launch(n, buffer(negative(n)), y)
    return (read(y, n) == 2 * ramp(n) + 111).all()


def unrepeatable(n):
    launch(n, buffer(2 * negative(n)), buffer(ramp(n))).wait()
    return True


def aliased(n):
    """In place, through two views of the host's memory, on input that an unflushed queue has yet to write."""
    host, other = np.zeros(3 * n, np.int32), cl.CommandQueue(context)
    unordered = cl.CommandQueue(context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    whole = cl.Buffer(context, FLAGS.USE_HOST_PTR, hostbuf=host)
    x, y = whole.get_sub_region(4 * n, 4 * n), whole.get_sub_region(4 * n, 8 * n)
    written = cl.enqueue_copy(other, x, negative(n), is_blocking=False)
    done = launch(n, x, y, on=unordered, wait_for=[written])
    got = read(whole, 3 * n, unordered, wait_for=[done])
    return (got == np.concatenate([0 * ramp(n), ramp(n) + 110, 0 * ramp(n)])).all()


def gated(n):
    y, gate = buffer(ramp(n)), cl.UserEvent(context)
    launch(n, buffer(negative(n)), y, wait_for=[gate])
    gate.set_status(cl.command_execution_status.COMPLETE)
    return (read(y, n) == 2 * ramp(n) + 111).all()


def threads(n):
    """Each has its own queue, and all launch one kernel object."""
    kept = buffer(ramp(n)), buffer(ramp(n)), picture(n)
    launch(n, *kept[:2], image=kept[2]).wait()
    sizes = [n >> i for i in range(1, 4)]
    crew = [
        threading.Thread(
            target=lambda m=m: cl.enqueue_nd_range_kernel(cl.CommandQueue(context), kernel, (m,), (16,), (m,)).wait()
        )
        for m in sizes
    ]
    for thread in crew:
        thread.start()
    for thread in crew:
        thread.join()
    return (read(kept[1], n) == ramp(n) * np.where(ramp(n) < sizes[-1], 3, 5)).all()


def until_sampled(n):
    """Once a launch is right, all later ones must be."""
    deadline = time.monotonic() + 120
    while not branch(n) and time.monotonic() < deadline:
        pass
    return all(branch(n) for _ in range(3))


for word in sys.argv[1:]:
    scene, size = word.split(":")
    print("right" if globals()[scene](int(size)) else "wrong", flush=True)
