"""An application for the layer's tests, with no hone in it. Each argument names a scene; each checks its answers."""

import ctypes
import os
import sys
import threading
from pathlib import Path

import numpy as np
import pyopencl as cl
from idling import with_idle

# Only a variant with `factor` compiled in and its buffers declared apart skips the idling, and it says so.
MARK = with_idle("""
__kernel void mark(__global int *a, __global int *b, const int factor, int step)
{
    int i = get_global_id(0), x = a[i];
    a[i] = 1;
    b[i] = 2;
    int seen = a[i];
    if (__builtin_constant_p(factor) && i == 0)
        printf("variant\\n");
    b[i] = factor * x + step + seen + idle((factor - 3) | (seen - 1), 4000);
}
""")
N = 256
X = np.arange(N, dtype=np.int32)
FLAGS = cl.mem_flags
device = cl.get_platforms()[0].get_devices()[0]
context = cl.Context([device])
queue = cl.CommandQueue(context)


def say(*words):
    ctypes.CDLL(None).fflush(None)  # a driver may print a kernel's lines through C's buffer
    print(*words, flush=True)


def build(source, options="", within=context):
    program = cl._cl._Program(within, source)
    program._build(options.encode())
    return program


def kernel_of(program, name="mark"):
    return cl.Kernel(program, name)


def buffer(values, flags=0, within=context):
    return cl.Buffer(within, FLAGS.COPY_HOST_PTR | flags, hostbuf=values)


def read(memory, count=N, on=queue):
    out = np.empty(count, np.int32)
    cl.enqueue_copy(on, out, memory)
    return out


def launch(kernel, sizes, local, *args, on=queue, **options):
    for index, arg in enumerate(args):
        kernel.set_arg(index, arg)
    return cl.enqueue_nd_range_kernel(on, kernel, sizes, local, **options)


def mark(kernel, a=None, b=None, factor=3, step=0, n=N, local=16, on=queue, seen=1):
    a, b = a or buffer(X, within=on.context), b or buffer(X, within=on.context)
    cl.enqueue_copy(on, a, X[:n])
    launch(kernel, (n,), (local,), a, b, np.int32(factor), np.int32(step), on=on).wait()
    assert (read(b, n, on) == factor * X[:n] + step + seen).all()


def steps(factor=3):
    kernel = kernel_of(build(MARK))
    for step in range(3):
        mark(kernel, factor=factor, step=step)


def factor_4():
    steps(4)


def guards():
    kernel = kernel_of(build(MARK))
    whole, same = buffer(np.zeros(2 * N, np.int32)), buffer(X)
    low, high = (whole.get_sub_region(at, 4 * N) for at in (0, 4 * N))
    for name, options in {
        "new step": {"step": 99},
        "other factor": {"factor": 5},
        "same buffer": {"a": same, "b": same, "seen": 2},
        "separate parts": {"a": low, "b": high},
        "larger buffer": {"a": whole},
        "other size": {"n": N // 2},
        "other group": {"local": 32},
        "as at first": {},
    }.items():
        say(name)
        mark(kernel, **options)
    # OpenCL leaves this one's output undefined.
    say("overlapping parts")
    also_low = whole.get_sub_region(0, 4 * N)
    launch(kernel, (N,), (16,), low, also_low, np.int32(3), np.int32(0)).wait()


def reused_handles():
    """A part that overlaps takes the place of one that did not, and as a rule its handle."""
    kernel, whole = kernel_of(build(MARK)), buffer(np.zeros(2 * N, np.int32))
    low, handles = whole.get_sub_region(0, 4 * N), []
    for at in [4 * N, 0] * 20:
        part = whole.get_sub_region(at, 4 * N)
        handles.append(part.int_ptr)
        say("apart" if at else "reused" if handles[-1] == handles[-2] else "overlapping")
        launch(kernel, (N,), (16,), low, part, np.int32(3), np.int32(0)).wait()
        part.release()


def two_loaders():
    """Where pyopencl has a loader of its own, one argument is set through the system's."""
    kernel, system = kernel_of(build(MARK)), ctypes.CDLL("libOpenCL.so.1")
    system.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))
    a, b = buffer(X), buffer(X)
    launch(kernel, (N,), (16,), a, b, np.int32(3), np.int32(0)).wait()
    system.clSetKernelArg(ctypes.c_void_p(kernel.int_ptr), 2, ctypes.c_size_t(4), ctypes.byref(ctypes.c_int(5)))
    launch(kernel, (N,), (16,)).wait()
    assert (read(b) == 6).all()


def edited():
    mark(kernel_of(build(MARK + "// edited")))


def save_binary():
    program = build(MARK + "\n\n__constant int pyopencl_defeat_cache_0a1b2c = 0;")
    Path("mark.bin").write_bytes(program.get_info(cl.program_info.BINARIES)[0])
    mark(kernel_of(program))


def load_binary(options=""):
    program = cl._cl._Program(context, [device], [Path("mark.bin").read_bytes()])
    program._build(options.encode())
    mark(kernel_of(program))


def save_binary_twice():
    first, second = (build(MARK, options).get_info(cl.program_info.BINARIES)[0] for options in ("", "-DUNUSED"))
    assert first == second
    Path("mark.bin").write_bytes(first)


def load_second_binary():
    load_binary("-DUNUSED")


def objects():
    """Prints what a program can ask of its objects."""
    program = build(MARK)
    (kernel,) = program.all_kernels()
    say(kernel.reference_count)  # a driver adds its own during a launch, and for a moment after
    a, b, gate = buffer(X), buffer(X), cl.UserEvent(context)
    event = launch(kernel, (N,), (16,), a, b, np.int32(3), np.int32(0), wait_for=[gate])
    queue.flush()
    say("waits", event.command_execution_status > cl.command_execution_status.RUNNING)
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert (read(b) == 3 * X + 1).all()
    say(event.command_type, event.command_queue == queue, queue.properties, queue.properties_array)
    say(kernel.function_name, kernel.num_args, kernel.program.int_ptr == program.int_ptr)
    try:
        say(event.profile.end > 0)
    except cl.Error as error:
        say(error.code)
    timed = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    event = cl.enqueue_nd_range_kernel(timed, kernel.clone(), (N,), (16,))
    event.wait()
    say(event.profile.end > event.profile.start, (read(b) == 4).all())


def wrong_queue():
    kernel, a, b = kernel_of(build(MARK)), buffer(X), buffer(X)
    mark(kernel, a, b)
    try:
        launch(kernel, (N,), (16,), on=cl.CommandQueue(cl.Context([device])))
    except cl.Error as error:
        say(error.code)


def threads():
    def work(program, within, first):
        kernel, on = kernel_of(program), cl.CommandQueue(within)
        for step in range(first, first + 10):
            mark(kernel, step=step, on=on)
        done.append(first)

    done, other = [], cl.Context([device])
    homes = [(build(MARK), context)] * 3 + [(build(MARK, within=other), other)]
    crew = [threading.Thread(target=work, args=(*home, 100 * i)) for i, home in enumerate(homes)]
    for thread in crew:
        thread.start()
    for thread in crew:
        thread.join()
    assert len(done) == len(crew)


def kinds():
    """One kernel with every kind of argument. Its first launch does nothing."""
    Path("include").mkdir(exist_ok=True)
    Path("include/pair.h").write_text("typedef struct { int a, b; } pair;\n")
    source = """#include "pair.h"
    __kernel void kinds(__read_only image2d_t picture, sampler_t sampler, __global const float4 *hidden,
                        __global int *out, __local int *tile, pair p, float compute_units, int2 v, int turn)
    {
        int x = get_global_id(0) - 4;
        tile[get_local_id(0)] = read_imagef(picture, sampler, (int2)(x, 1)).y * 255 + 0.5f;
        if (turn)
            out[x] = tile[get_local_id(0)] + hidden[x].z * compute_units + p.b + v.y + turn + BIAS;
    }"""
    kernel = kernel_of(build(source, "-I include -DBIAS=1000"), "kinds")
    pixels = np.arange(2 * 8 * 4, dtype=np.uint8).reshape(2, 8, 4)
    form = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
    picture = cl.create_image(context, FLAGS.COPY_HOST_PTR | FLAGS.READ_ONLY, form, (8, 2), hostbuf=pixels)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    hidden, out = buffer(np.arange(32, dtype=np.float32), FLAGS.HOST_NO_ACCESS), buffer(X[:8])
    for turn in 0, 1, 2:
        values = np.int32([5, 6]), np.float32(0.5), np.int32([7, 8]), np.int32(turn)
        launch(kernel, (8,), (4,), picture, sampler, hidden, out, cl.LocalMemory(16), *values, global_work_offset=(4,))
        assert not turn or (read(out, 8) == pixels[1, :, 1] + 2 * X[:8] + 1 + 14 + turn + 1000).all()


def in_place():
    """Cannot see its work-group size, and only a constant `d` makes its loop vanish."""
    source = """
    __kernel void divide(__global const int *x, __global int *y, __global const int *z, int d)
    {
        int i = get_global_id(0), v = x[i];
        for (int k = 0; k < 20000; k++)
            v /= d;
        y[i] = v + z[i];
    }"""
    kernel, same = kernel_of(build(source), "divide"), buffer(X)
    launch(kernel, (N,), (16,), same, same, buffer(X), np.int32(1))
    assert (read(same) == 2 * X).all()


def link_with_option(part):
    try:
        return cl._cl._Program.link(context, [part], b"-cl-fast-relaxed-math")
    except cl.LogicError:  # PoCL's linker takes no option for arithmetic
        return cl._cl._Program.link(context, [part], b"-cl-std=CL1.2")


def strange():
    """What the layer must leave alone."""
    body = "__kernel void {}(__global int *x, __global int *y) {{ x[get_global_id(0)] = 7; }}".format
    Path("empty.h").write_text("")
    Path("other").mkdir(exist_ok=True)
    Path("other/empty.h").write_text("")
    part = cl._cl._Program(context, body("linked"))
    part.compile(b"")
    plain = build(body("large").replace("= 7", "= 7 + 0 * y[x[get_global_id(0)]]") + body("gated") + body("shared"))
    gate = cl.UserEvent(context)
    for name, program, y in [
        ("gated", plain, buffer(X)),
        ("large", plain, cl.Buffer(context, 0, 2 << 20)),
        ("shared", plain, cl.SVM(cl.csvm_empty(context, 4, np.int32, queue=queue))),
        ("unsure", build('#include "empty.h"\n' + body("unsure"), "-I other"), buffer(X)),
        ("forced", build(body("forced"), "-DTEST=__has_include(<empty.h>)"), buffer(X)),
        ("linked", link_with_option(part), buffer(X)),
    ]:
        x = buffer(X)
        launch(kernel_of(program, name), (N,), (16,), x, y, wait_for=[gate] if name == "gated" else None)
        if name == "gated":
            gate.set_status(cl.command_execution_status.COMPLETE)
        assert (read(x) == 7).all()


GAIN = """#ifndef GAIN
#define GAIN 1
#endif
__kernel void gain(__global int *x) { x[get_global_id(0)] += GAIN; }"""


def gain(source=GAIN, options=""):
    x = buffer(X)
    launch(kernel_of(build(source, options), "gain"), (N,), None, x)
    say(read(x)[0])


def gain_from_header():
    gain('#include "common.h"\n' + GAIN)


def gain_set_late():
    os.environ["POCL_EXTRA_BUILD_FLAGS"] = "-DGAIN=2"
    gain()


def load_binary_with_options():
    load_binary("-cl-fast-relaxed-math")


def lookalikes(ending=""):
    """Values that pass for handles by their type's name or by their bytes, and buffers of types with other names."""
    source = """typedef struct { int w, h; } image_size;
    typedef float real;
    typedef struct { float mass; short tag; } body;
    typedef union { int i; float f; } either;
    __kernel void lookalikes(__global real *y, __global const body *bodies, __global const body *ragged,
                             __global const either *any, __local real *tile, image_size size, ulong cookie, real bias)
    {
        int i = get_global_id(0);
        y[i] = bodies[i].mass + ragged->tag + any[i].i + size.w + size.h + (cookie != 0) + bias%s;
    }"""
    kernel, other = kernel_of(build(source % ending, "-w"), "lookalikes"), buffer(X)
    y, zeros, ragged = buffer(np.zeros(8, np.float32)), buffer(np.zeros(16, np.int32)), buffer(np.zeros(3, np.int32))
    for cookie in other.int_ptr, 0xDEAD0000:
        values = np.int32([640, 480]), np.uint64(cookie), np.float32(2)
        launch(kernel, (8,), (4,), y, zeros, ragged, buffer(X), cl.LocalMemory(8), *values)
        assert (read(y, 8).view(np.float32) == X[:8] + 1123).all()


def unreadable():
    """Only PoCL's own headers declare that function."""
    lookalikes(" + _cl_min(0, i)")


def null():
    source = "__kernel void null(__global int *x, __global int *y) { x[get_global_id(0)] = 7; }"
    launch(kernel_of(build(source), "null"), (N,), (16,), buffer(X), None).wait()


def many():
    """Prints how many programs the driver has built, and how many sources the run holds."""
    body = "__kernel void k{0}(__global int *x) {{ x[get_global_id(0)] += {0}; }}\n".format
    program, x = build("".join(map(body, range(1, 40))), "-w"), buffer(X)
    for name in "k1", "k2", "k3":
        launch(kernel_of(program, name), (N,), (16,), x).wait()
    run = Path(os.environ["HONE_RUN"])
    for folder, pattern in (Path(os.environ["POCL_CACHE_DIR"]), "program.bc"), (run, "*.cl"), (run, "launch.json"):
        say(len(list(folder.rglob(pattern))))


def drift():
    """Only a variant with `steps` compiled in skips the idling, and it rounds differently."""
    source = """
    __kernel void drift(__global float *x, const int steps, int seed)
    {
        int i = get_global_id(0);
        if (__builtin_constant_p(steps)) {
            x[i] *= 2.00002f;
            return;
        }
        x[i] *= 2 + idle(seed, 4000);
    }"""
    kernel, x = kernel_of(build(with_idle(source)), "drift"), buffer(np.ones(N, np.float32))
    for seed in range(3):
        launch(kernel, (N,), (16,), x, np.int32(5), np.int32(seed))
    say("same" if (read(x).view(np.float32) == 8).all() else "drifted")


def chain(n=8192):
    """Jammed work-items share the first loop, which is nearly all of the time."""
    source = """
    __kernel void chain(__global const float *x, __global float *y, int turns)
    {
        int i = get_global_id(0);
        uint link = 1;
        for (int t = 0; t < turns; t++)
            link = (link * link + t) % (turns + 7) * 40503 % (t + 11);
        float sum = 0;
        for (int t = 0; t < 16; t++)
            sum += x[i * 16 + t];
        y[i] = sum + link;
    }"""
    x, y = buffer(np.linspace(0, 1, 16 * 8192, dtype=np.float32)), buffer(np.zeros(8192, np.float32))
    launch(kernel_of(build(source), "chain"), (n,), (1,), x, y, np.int32(200))
    say(read(y, 8192).sum())


def generated_chain(n=131072, local=2):
    """As a generator writes it. With another group than it was written for, it writes only every other cell."""
    source = """
    __kernel void generated(__global uint *y, int turns);
    __kernel void generated(__global uint *y, int turns)
    {
        uint link = 1;
        for (int t = 0; t < turns; t++)
            link = (link * link + t) % (turns + 7) * 40503 % (t + 11);
        y[2 * (int)get_group_id(0) + (int)get_local_id(0)] = link + 2 * get_group_id(0) + get_local_id(0);
    }"""
    y = buffer(np.zeros(2 * 131072, np.uint32))
    launch(kernel_of(build(source), "generated"), (n,), (local,), y, np.int32(50))
    say(read(y, 2 * 131072).sum())


def other_generated_chains():
    generated_chain(65536)
    generated_chain(local=1)


def shorter_chain():
    chain(4096)


for scene in sys.argv[1:]:
    globals()[scene]()
