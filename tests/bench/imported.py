"""How much a cache file of PyPI's kernel-tuner shortens hone's search. Needs kernel-tuner and pyopencl.

Kernel Tuner tunes a kernel, is killed part of the way, and then finishes. hone imports the interrupted cache, the
whole one, and Kernel Tuner's T4 output. Then it searches without any of them. Each line gives the best time in ms
after so many trials. Trials are counted and not seconds, since a trial costs the same either way."""

import argparse
import json
import multiprocessing
import shutil
import time
from pathlib import Path

import numpy as np
from kernel_tuner import tune_kernel
from kernel_tuner.file_utils import store_output_file
from tuner import cold_start, hone

SIZE = 128
STEPS = 2, 3, 4, 6, 8
SOURCE = """
kernel void product(global const float *a, global const float *b, global float *c)
{
    int x = get_global_id(0) * tile_x, y = get_global_id(1) * tile_y;
    float sums[tile_y][tile_x] = {0};
    for (int k = 0; k < SIZE; k++)
        for (int j = 0; j < tile_y; j++)
            for (int i = 0; i < tile_x; i++)
                sums[j][i] += a[(y + j) * SIZE + k] * b[k * SIZE + x + i];
    for (int j = 0; j < tile_y; j++)
        for (int i = 0; i < tile_x; i++)
            c[(y + j) * SIZE + x + i] = sums[j][i];
}
"""
VALUES = {"block_size_x": [1, 2, 4], "block_size_y": [1, 8], "tile_x": [1, 2, 8, 32], "tile_y": [1, 2, 4, 16]}


def write_job(folder: Path) -> Path:
    (folder / "product.cl").write_text(SOURCE.replace("SIZE", str(SIZE)))
    matrix = {"Type": "float", "MemoryType": "Vector", "Size": SIZE * SIZE, "FillType": "Random"}
    parameters = [{"Name": name, "Type": "int", "Values": str(values)} for name, values in VALUES.items()]
    kernel = {
        "Language": "OpenCL",
        "KernelName": "product",
        "KernelFile": "product.cl",
        "ProblemSize": [SIZE, SIZE],
        "GridDivX": ["block_size_x", "tile_x"],
        "GridDivY": ["block_size_y", "tile_y"],
        "GlobalSize": {"X": str(SIZE), "Y": str(SIZE)},
        "LocalSize": {"X": "block_size_x", "Y": "block_size_y"},
        "Arguments": [matrix | {"Name": name} for name in "abc"],
    }
    space = {"TuningParameters": parameters, "Conditions": []}
    path = folder / "product_T1.json"
    path.write_text(json.dumps({"ConfigurationSpace": space, "KernelSpecification": kernel}))
    return path


def run_peer(job: Path) -> None:
    """Kernel Tuner 1.5 cannot itself run a T1 file for OpenCL."""
    matrices = [np.random.default_rng(0).random(SIZE * SIZE, np.float32) for _ in "abc"]
    results, _ = tune_kernel(
        "product",
        str(job.with_name("product.cl")),
        (SIZE, SIZE),
        matrices,
        VALUES,
        grid_div_x=["block_size_x", "tile_x"],
        grid_div_y=["block_size_y", "tile_y"],
        lang="OpenCL",
        quiet=True,
        cache=str(job.with_name("whole.json")),
    )
    store_output_file(str(job.with_name("t4.json")), results, VALUES)


def record(job: Path, rows_before_kill: int) -> None:
    cache = job.with_name("whole.json")
    peer = multiprocessing.get_context("spawn").Process(target=run_peer, args=[job])
    peer.start()
    while peer.is_alive() and (not cache.exists() or cache.read_text().count('"timestamp"') < rows_before_kill):
        time.sleep(0.1)
    peer.kill()
    peer.join()
    shutil.copy(cache, job.with_name("interrupted.json"))
    run_peer(job)


def times_so_far() -> list[float]:
    """Of each trial that has ended, in order."""
    trials = [trial for trial in hone("trials")["trials"] if trial["outcome"] != "running"]
    return [trial["ms"] or float("inf") for trial in trials]


def best_so_far(*command: object) -> dict[int, float]:
    """The best time after each of STEPS trials, from an empty database."""
    hone("forget", "--all")
    number = hone(*command, "--budget", 3600, "--detach")["job"]
    while next(job for job in hone("jobs")["jobs"] if job["id"] == number)["trials"] < max(STEPS):
        time.sleep(1)
    hone("cancel", number)
    times = times_so_far()
    return {count: round(min(times[:count]), 3) for count in STEPS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for Kernel Tuner's files, which a later run uses again")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    job = write_job(options.folder.resolve())
    with cold_start():
        if not job.with_name("t4.json").exists():
            record(job, rows_before_kill=30)
        for name in "whole.json", "t4.json", "interrupted.json":
            print(name, best_so_far("import", "--job", job, job.with_name(name)), flush=True)
        for seed in range(1, options.seeds + 1):
            print(f"no import, seed {seed}", best_so_far("tune", job, "--seed", seed), flush=True)


if __name__ == "__main__":
    main()
