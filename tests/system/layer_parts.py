"""An application that comes by its program in several ways. Each argument names one; it prints what the kernel adds."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

# Quick only with `d` compiled in.
DIVIDE = """
__kernel void divide(__global int *x, int d)
{
    int v = x[get_global_id(0)], k = 0;
again:
    v /= d;
    if (++k < 2000)
        goto again;
    x[get_global_id(0)] = v + EXTRA;
}
"""
HEADERS = {
    "lib/pair.h": """
#pragma once
typedef struct { int a, b; } pair;
enum { BASE = 1000 };
static inline int scaled(int x) { return x * SCALE; }
int add(pair p);
"""
}
# Both parts have a `bias`, a `cell`, a SCALE and an OWN, and mean different things by them.
MAIN = """
#include "lib/pair.h"
#define OWN 1
typedef int cell;
static int bias(void) { return sizeof(cell); }
#define EXTRA add((pair){scaled(OWN), bias()})
"""
HELPER = """
#include "lib/pair.h"
#ifndef OWN
#define OWN 100
#endif
typedef long cell;
static int bias(void) { return 10 * sizeof(cell); }
int add(pair p) { return p.a + p.b + bias() + scaled(OWN) + BASE; }
"""
COMPUTED = """
#if __OPENCL_VERSION__ >= 120
#define KIND new
#else
#define KIND old
#endif
#include QUOTE(FOLDER/KIND.h)
"""


def compiled(context, text, options):
    headers = [(name, cl._cl._Program(context, header)) for name, header in HEADERS.items()]
    part = cl._cl._Program(context, text)
    part.compile(options.encode(), None, headers)
    return part


def linked(context):
    library = cl._cl._Program.link(context, [compiled(context, HELPER, "-DSCALE=3")], b"-create-library")
    return cl._cl._Program.link(context, [compiled(context, MAIN + DIVIDE, "-DSCALE=2"), library], b"")


def computed(context):
    Path("kinds").mkdir(exist_ok=True)
    Path("kinds/old.h").write_text("#define EXTRA 1\n")
    Path("kinds/new.h").write_text("#define EXTRA 2\n")
    return cl.Program(context, COMPUTED + DIVIDE).build("-DFOLDER=kinds -DQ(x)=#x -DQUOTE(x)=Q(x)")


def forced(context):
    Path("forced.h").write_text("#define EXTRA 3\n")
    return cl.Program(context, DIVIDE).build("-include forced.h")


def plain(context):
    return cl.Program(context, DIVIDE).build("-DEXTRA=4")


device = cl.get_platforms()[0].get_devices()[0]
for scene in sys.argv[1:]:
    if scene == "sub_device":
        device = device.create_sub_devices([cl.device_partition_property.EQUALLY, 1])[0]
        continue
    queue = cl.CommandQueue(cl.Context([device]))
    x = np.zeros(256, np.int32)
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
    cl.Kernel(globals()[scene](queue.context), "divide")(queue, x.shape, (16,), buffer, np.int32(1))
    cl.enqueue_copy(queue, x, buffer)
    print(x.sum() // x.size)
