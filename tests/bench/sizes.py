"""Tunes each kernel at one size, and runs it at eight others, from half to twice that.

At each of those it is run twice under `hone run`, where the first size's search is not let go on. Then it is tuned
there from nothing, with the same budget. The two runs' speeds are given as shares of what that reaches, and count as
100% where they beat it. All times are the program's median event times."""

import argparse
import json
import statistics
import sys
from pathlib import Path

from plain import run
from plain_host import KERNELS
from tuner import BIN, Json, cold_start

DEFAULT = ["product", "product_transposed", "row_sums", "column_sums", "triangle", "stencil"]
# Each is a factor, and a number to add to the product.
OTHERS = [(0.5, 0), (0.625, 1), (0.75, 0), (1, -1), (1.125, 0), (1.25, 3), (1.5, 0), (2, 0)]


def under_hone(name: str, size: int, *flags: object) -> tuple[Json, Json]:
    """What the program printed, and hone's summary."""
    program = [sys.executable, Path(__file__).with_name("plain_host.py"), name, size]
    own, summary = run(BIN / "hone", "run", "--json", *flags, "--", *program).split("\n", 1)
    return json.loads(own), json.loads(summary)


def served_runs(name: str, size: int, budget: int) -> list[Json]:
    first, summary = under_hone(name, size, "--detach", "--budget", budget)
    for job in reversed(summary["jobs"]):
        run(BIN / "hone", "cancel" if "resumed" in job else "watch", job["job"])
    return [first, under_hone(name, size, "--no-tune")[0]]


def tune(name: str, size: int, budget: int) -> tuple[Json, Json, str]:
    """What the program printed before and after, and what won."""
    plain, summary = under_hone(name, size, "--budget", budget)
    changes = "; ".join(change["text"] for change in summary["jobs"][0]["results"][0]["changes"])
    return plain, under_hone(name, size, "--no-tune")[0], changes


def measure(name: str, options: argparse.Namespace) -> list[tuple[float, float, float]]:
    """Prints a row for each size. Returns both runs' shares there, and the slower run's gain."""
    own_size, rows = options.size or KERNELS[name][1], []
    sizes = [int(own_size * factor) + more for factor, more in OTHERS]
    with cold_start():
        plain, tuned, changes = tune(name, own_size, options.budget)
        print(f"| {name}, tuned here: {changes} | {own_size} | {plain['ms']:.4f} | {tuned['ms']:.4f} | | | | |")
        served = [served_runs(name, size, options.budget) for size in sizes]
    with cold_start():
        for size, (first, second) in zip(sizes, served, strict=True):
            plain, tuned, _ = tune(name, size, options.budget)
            run(BIN / "hone", "forget", name)
            if len({each["digest"] for each in (plain, tuned, first, second)}) > 1:
                raise RuntimeError(f"{name} gives other bits at size {size}")
            shares = min(1, tuned["ms"] / first["ms"]), min(1, tuned["ms"] / second["ms"])
            rows.append((*shares, plain["ms"] / max(first["ms"], second["ms"])))
            times = " | ".join(f"{each['ms']:.4f}" for each in (plain, tuned, first, second))
            print(f"| {name} | {size} | {times} | {rows[-1][0]:.0%} | {rows[-1][1]:.0%} |", flush=True)
    return rows


def summarize(name: str, rows: list[tuple[float, float, float]]) -> None:
    first, second, gains = zip(*rows, strict=True)
    means = " | ".join(f"{statistics.geometric_mean(shares):.0%}" for shares in (first, second))
    print(f"| {name}: geometric mean; the least gain is {min(gains):.2f} | | | | | | {means} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=KERNELS, default=DEFAULT, metavar="KERNEL")
    parser.add_argument("--size", type=int, default=0, help="to tune at, in place of each kernel's size for a GPU")
    parser.add_argument("--budget", type=int, default=30, help="seconds for each tuning (30)")
    options = parser.parse_args()
    print("| Kernel | Size | Plain, ms | Fully tuned | First run | Second run | First | Second |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|", flush=True)
    every = []
    for name in options.only:
        rows = measure(name, options)
        summarize(name, rows)
        every += rows
    summarize("all", every)


if __name__ == "__main__":
    main()
