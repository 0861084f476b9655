"""Tunes two programs once each, and shows how much of their kernel time is then served at other sizes.

One is the update of a Gaussian elimination, whose grid shrinks at each of 2,000 steps. The other blurs a picture, and
is then given one of another size."""

import argparse
import hashlib
import json
import subprocess
import sys

import numpy as np
from opencl import Device, Launch, Memory
from tuner import BIN, Json, cold_start

SOURCE = """
__kernel void eliminate(__global const float *factors, __global float *a, int n, int step)
{
    int row = step + 1 + get_global_id(0), column = step + 1 + get_global_id(1);
    if (row < n && column < n)
        a[row * n + column] -= factors[row * n + step] * a[step * n + column];
}

__kernel void blur(__global const uchar *in, __global uchar *out, int width, int height, int radius)
{
    int x = get_global_id(0), y = get_global_id(1), sum = 0;
    if (x >= width || y >= height)
        return;
    for (int down = -radius; down <= radius; down++)
        for (int across = -radius; across <= radius; across++)
            sum += in[clamp(y + down, 0, height - 1) * width + clamp(x + across, 0, width - 1)];
    out[y * width + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
}
"""
FRAMES = 8
random = np.random.default_rng(1)


def eliminate(steps: int) -> list[Launch]:
    n = steps + 1
    steady = [random.random((n, n), np.float32) / n, random.random((n, n), np.float32), np.int32(n)]
    grids = [[-(-left // 16) * 16, left] for left in range(steps, 0, -1)]
    return [Launch([*steady, np.int32(step)], grid, [16, 1]) for step, grid in enumerate(grids)]


def blur(width: int, height: int) -> list[Launch]:
    pictures = random.integers(256, size=(2, height, width), dtype=np.uint8)
    grid = [-(-side // 8) * 8 for side in (width, height)]
    return [Launch([*pictures, *map(np.int32, (width, height, 2))], grid, [8, 8])] * FRAMES


def work(name: str, *numbers: str) -> None:
    launches = {"eliminate": eliminate, "blur": blur}[name](*map(int, numbers))
    device = Device()
    kernel = device.build(SOURCE, name)
    with Memory(device, launches[0].args) as memory:
        for launch in launches:
            device.run(kernel, launch, memory)
        print(hashlib.sha256(memory.read()[1].tobytes()).hexdigest())


def output(words: list[object], *wrapper: object) -> str:
    command = [*wrapper, sys.executable, __file__, "--work", *words]
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout


def under_hone(words: list[object], *flags: object) -> tuple[str, Json]:
    digest, summary = output(words, BIN / "hone", "run", "--json", *flags, "--").split("\n", 1)
    return digest, json.loads(summary)


def measure(tuned: list[object], other: list[object], budget: int) -> bool:
    with cold_start():
        under_hone(tuned, "--budget", budget)
        digest, summary = under_hone(other, "--no-tune")
        is_identical = digest == output(other).strip()
    (row,) = summary["kernels"]
    print(
        f"tuned on {' '.join(map(str, tuned))}, run on {' '.join(map(str, other))}: "
        f"{row['tuned_launches']} of {row['launches']} launches and {row['served_share']:.1%} of the time served, "
        f"{row['speedup'] or 1:.2f}x, {'identical' if is_identical else 'DIFFERENT'} output",
        flush=True,
    )
    return is_identical


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--budget", type=int, default=60, help="seconds of tuning, for each (60)")
    parser.add_argument("--only", choices=["eliminate", "blur"])
    parser.add_argument("--steps", type=int, default=2000, help="of the elimination (2000)")
    parser.add_argument("--work", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        work(*options.work)
        return 0
    elimination: list[object] = ["eliminate", options.steps]
    pairs = (elimination, elimination), (["blur", 640, 480], ["blur", 1021, 767])
    outcomes = [measure(tuned, other, options.budget) for tuned, other in pairs if options.only in (None, tuned[0])]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    raise SystemExit(main())
