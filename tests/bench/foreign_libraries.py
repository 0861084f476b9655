"""clblast|clfft small|large: everyday calls of the library. It prints a digest of each buffer."""

import ctypes as c
import hashlib
import sys
from collections.abc import Callable

import numpy as np
from opencl import Device, Memory, size, sizes

STEPS = 10
ROW_MAJOR, PLAIN, TRANSPOSED = 101, 111, 112
FORWARD, OUT_OF_PLACE = -1, 2


def checked(library: c.CDLL) -> Callable[..., None]:
    def call(name: str, *arguments: object) -> None:
        if status := getattr(library, name)(*arguments):
            raise SystemExit(f"{name} failed with {status}")

    return call


def in_clblast(device: Device, side: int, buffers: list[c.c_void_p]) -> None:
    call, n, zero, one = checked(c.CDLL("libclblast.so.1")), size(side), size(0), size(1)
    a, b, product, vector = buffers
    times, plus, ending = c.c_float(1), c.c_float(0), (c.byref(device.queue), None)
    for _ in range(STEPS):
        factors = a, zero, n, b, zero, n
        call("CLBlastSgemm", ROW_MAJOR, PLAIN, PLAIN, n, n, n, times, *factors, plus, product, zero, n, *ending)
        for how in (PLAIN, TRANSPOSED):
            factors = product, zero, n, b, zero, one
            call("CLBlastSgemv", ROW_MAJOR, how, n, n, times, *factors, plus, vector, zero, one, *ending)


def in_clfft(device: Device, side: int, buffers: list[c.c_void_p]) -> None:
    """Complex transforms in two dimensions: of a power of two, and of a size with other factors."""
    call, queue = checked(c.CDLL("libclFFT.so.2")), c.byref(device.queue)
    call("clfftSetup", (c.c_uint * 4)())
    for length, out in (side, buffers[1]), (side * 15 // 16, buffers[2]):
        plan = size()
        call("clfftCreateDefaultPlan", c.byref(plan), device.context, 2, sizes([length, length]))
        call("clfftSetResultLocation", plan, OUT_OF_PLACE)
        call("clfftBakePlan", plan, 1, queue, None, None)
        for _ in range(STEPS):
            call(
                "clfftEnqueueTransform", plan, FORWARD, 1, queue, 0, None, None, *map(c.byref, (buffers[0], out)), None
            )
    device.call("clFinish", device.queue)
    call("clfftTeardown")


def main() -> None:
    device, side = Device(), 256 if sys.argv[2] == "small" else 2048
    random = np.random.default_rng(1)
    with Memory(device, [random.random(2 * side * side, np.float32) for _ in range(4)]) as memory:
        globals()[f"in_{sys.argv[1]}"](device, side, list(memory.handles.values()))
        for answer in memory.read().values():
            print(hashlib.sha256(answer.tobytes()).hexdigest())


if __name__ == "__main__":
    main()
