"""A plain program's first and second run under `hone run`, and what the layer costs in time and memory."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HONE_BUILD", ROOT / "build")).resolve()
LAYER = str(BUILD / "lib/libhone-layer.so")
COST = "bench-layer-cost"
TARGET_US = 1
TARGET_PERCENT = 3


def run(*words: object, **variables: str) -> str:
    command = list(map(str, words))
    done = subprocess.run(command, env=os.environ | variables, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def show(*words: object) -> float:
    """Prints a command and its output as a terminal has them in the end, and returns the kernel's time."""
    command = list(map(str, words))
    print("\n$", *command, flush=True)
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    # On a terminal the line of progress is redrawn in place, and then erased.
    print(re.sub(r"(?m)^.* s left - .*\n", "", done.stdout), end="", flush=True)
    printed = re.search(r" in (\S+) ms, sum", done.stdout)
    if done.returncode or not printed:
        raise SystemExit(1)
    return float(printed[1])


def report_cost(processes: int, label: str, process: Callable[[], str], plain: float) -> float:
    """Of several processes: one can be three times as slow as the next, by where the driver's threads run."""
    runs = [json.loads(process()) for _ in range(processes)]
    added = sorted(each["layered_us"] - each["direct_us"] - plain for each in runs)
    direct, median = statistics.median(each["direct_us"] for each in runs), statistics.median(added)
    print(f"{label:<36} {direct:9.2f} {median:7.2f} {added[0]:7.2f} {added[-1]:7.2f}")
    return median


def served(folder: Path, *program: object) -> str:
    """The program's output under `hone run`, which must have served it."""
    summary = folder / "summary.json"
    output = run("hone", "run", "--no-tune", "--summary", summary, *program)
    (kernel,) = json.loads(summary.read_text())["kernels"]
    if kernel["tuned_launches"] < 0.9 * kernel["launches"]:
        raise SystemExit(f"only {kernel['tuned_launches']} of {kernel['launches']} were served: {kernel['reason']}")
    return output


def launch_costs(folder: Path, processes: int) -> None:
    cost = partial(report_cost, processes)
    print("\nMicroseconds to set four arguments and launch; ADDED leaves out the loader's own share")
    print(f"{f'Medians of {processes} processes':<36} {'DIRECT':>9} {'ADDED':>7} {'LEAST':>7} {'MOST':>7}")
    alone = partial(run, COST, OPENCL_LAYERS=LAYER)
    plain = cost("no layer", partial(run, COST), 0)
    added = [cost("layer alone, not tuned", alone, plain)]
    added.append(cost("hone capture", partial(run, "hone", "capture", "--output", folder, COST, "scalar"), plain))
    run("hone", "tune", folder / "divide/job.json", "--configs", write_configs(folder))
    for mode, label in ("steady", "one launch"), ("sizes", "changing sizes"), ("scalar", "a changing scalar"):
        # This one goes first, since the layer alone serves only where the watch has been.
        added.append(cost(f"hone run, {label}", partial(served, folder, COST, mode, "tuned"), plain))
        added.append(cost(f"layer alone, {label}", partial(alone, mode, "tuned"), plain))
    print(f"most added: {max(added):.2f} us (target: under {TARGET_US})")


def memory(folder: Path) -> None:
    print()
    outputs = {"hone run": served(folder, COST, "many"), "layer alone": run(COST, "many", OPENCL_LAYERS=LAYER)}
    for label, output in outputs.items():
        figures = json.loads(output)
        print(f"{label}: the process grew by {figures['grown_kib']} KiB over {figures['sizes']:,} different sizes")


def seconds(*words: object, **variables: str) -> float:
    start = time.perf_counter()
    run(*words, **variables)
    return time.perf_counter() - start


def whole_time(rounds: int, *program: object) -> None:
    """Alternates the two, and compares them round by round."""
    pairs = [
        (seconds(*program, OPENCL_LAYERS=LAYER), seconds("hone", "run", "--no-tune", *program)) for _ in range(rounds)
    ]
    alone, under = map(statistics.median, zip(*pairs, strict=True))
    more = sorted(100 * (b / a - 1) for a, b in pairs)
    print(
        f"{' '.join(map(str, program))}: {alone:.3f} s with the layer alone, {under:.3f} s under hone run, "
        f"{statistics.median(more):+.1f}% ({more[0]:+.1f} to {more[-1]:+.1f}; target: within {TARGET_PERCENT})"
    )


def write_configs(folder: Path) -> Path:
    path = folder / "configs.json"
    path.write_text(json.dumps([{"constant:d": True}]))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, help="of the matrices (2048 on a GPU, else 256)")
    parser.add_argument("--budget", type=int, default=15, help="seconds of tuning")
    parser.add_argument("--rounds", type=int, default=7, help="of each whole program, alone and under hone run")
    parser.add_argument("--processes", type=int, default=15, help="for each cost of a launch")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HONE_DIR=folder, PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}")
        try:
            size = options.size or (2048 if '"gpu"' in run("hone", "devices", "--json") else 256)
            program = ["plain-matmul", "kernels/matmul.cl", size]
            first = show("hone", "run", "--budget", options.budget, *program)
            second = show("hone", "run", "--no-tune", *program)
            print(f"\nfirst run {first:g} ms, second run {second:g} ms: {first / second:.2f} times as fast")
            launch_costs(Path(folder) / "captured", options.processes)
            memory(Path(folder))
            print()
            whole_time(options.rounds, *program)
            whole_time(options.rounds, COST, "many")
        finally:
            run("hone", "stop")


if __name__ == "__main__":
    main()
