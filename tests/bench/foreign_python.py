"""LIBRARY small|large: everyday work in a Python library. It prints a digest of each answer."""

import hashlib
import sys
from collections.abc import Iterator

import numpy as np

STEPS = 10
random = np.random.default_rng(1)

DISTANCES = """
__kernel void nearest(__global const float *points, __global const float *centres, __global int *labels,
                      int count, int dims)
{
    int i = get_global_id(0), best = 0;
    float least = INFINITY;
    for (int c = 0; c < count; c++) {
        float sum = 0;
        for (int d = 0; d < dims; d++) {
            float step = points[i * dims + d] - centres[c * dims + d];
            sum += step * step;
        }
        if (sum < least) {
            least = sum;
            best = c;
        }
    }
    labels[i] = best;
}
"""


def first_queue():
    import pyopencl as cl

    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    return cl.CommandQueue(cl.Context([max(devices, key=lambda device: device.type == cl.device_type.GPU)]))


def in_pyopencl(side: int) -> Iterator[np.ndarray]:
    """A kernel of the user's own, and the library's array arithmetic, sum and scan."""
    import pyopencl as cl
    from pyopencl import array, clmath

    queue = first_queue()
    points, centres = (array.to_device(queue, random.random((n, 8), np.float32)) for n in (side * side // 2, 64))
    labels = array.empty(queue, len(points), np.int32)
    nearest = cl.Kernel(cl.Program(queue.context, DISTANCES).build(), "nearest")
    for _ in range(STEPS):
        nearest(queue, labels.shape, None, points.data, centres.data, labels.data, *map(np.int32, centres.shape))
        answers = labels, array.cumsum(labels), array.sum(clmath.exp(points) * points)
    yield from (answer.get() for answer in answers)


def in_loopy(side: int) -> Iterator[np.ndarray]:
    """A product and a stencil, mapped to work-items as loopy's tutorial does it."""
    import loopy
    from pyopencl import array

    def executor(name: str, domain: str, formula: str):
        kernel = loopy.make_kernel(domain, formula, name=name, lang_version=(2018, 2))
        kernel = loopy.split_iname(kernel, "i", 16, outer_tag="g.1", inner_tag="l.1")
        return loopy.split_iname(kernel, "j", 16, outer_tag="g.0", inner_tag="l.0").executor(queue.context)

    queue = first_queue()
    product = executor("product", "{[i, j, k]: 0 <= i, j, k < n}", "c[i, j] = sum(k, a[i, k] * b[k, j])")
    neighbours = "u[i, j + 1] + u[i + 2, j + 1] + u[i + 1, j] + u[i + 1, j + 2]"
    stencil = executor("stencil", "{[i, j]: 0 <= i, j < n}", f"v[i, j] = {neighbours} - 4 * u[i + 1, j + 1]")
    a, b = (array.to_device(queue, random.random((side, side), np.float32)) for _ in range(2))
    for _ in range(STEPS):
        _, (c,) = product(queue, a=a, b=b)
        _, (v,) = stencil(queue, u=c)
    yield v.get()


def in_tinygrad(side: int) -> Iterator[np.ndarray]:
    """Two layers of a network."""
    from tinygrad import Tensor

    x, first, second = (Tensor(random.standard_normal((side, side), np.float32) / 16).realize() for _ in range(3))
    for _ in range(STEPS):
        answer = ((x @ first).relu() @ second).softmax().numpy()
    yield answer


if __name__ == "__main__":
    for result in globals()[f"in_{sys.argv[1]}"](256 if sys.argv[2] == "small" else 2048):
        print(hashlib.sha256(result.tobytes()).hexdigest())
