"""Runs each kernel of plain/ in a program that knows nothing of hone: alone, under `hone run`, and then tuned."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from plain_host import KERNELS
from tuner import BIN, Json, cold_start


def run(*words: object) -> str:
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{Path(str(words[0])).name} failed: {done.stderr.strip()}")
    return done.stdout


def tune_without_restructuring(hone: Path, program: list, folder: Path, budget: int, tolerance: list) -> None:
    run(hone, "capture", "--output", folder / "captured", *tolerance, "--", *program)
    (path,) = folder.glob("captured/*/job.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"restructure": False}))
    run(hone, "tune", path, "--budget", budget)


def tuned(program: list, options: argparse.Namespace, hone: Path, restructure: bool = True) -> Json:
    """What the program prints once it is tuned, and the "changes"."""
    tolerance = ["--tolerance", options.tolerance] if options.tolerance else []
    with cold_start() as folder:
        changes = "none"
        if restructure:
            summary = folder / "summary.json"
            run(hone, "run", "--budget", options.budget, "--summary", summary, *tolerance, "--", *program)
            for job in json.loads(summary.read_text())["jobs"]:
                for result in job.get("results", []):
                    changes = "; ".join(change["text"] for change in result["changes"]) or changes
        else:
            tune_without_restructuring(hone, program, folder, options.budget, tolerance)
        # Any tuning that this queues ends with the daemon.
        return json.loads(run(hone, "run", "--detach", *tolerance, "--", *program)) | {"changes": changes}


def report(name: str, options: argparse.Namespace) -> tuple[float, float]:
    """Prints a row, and returns the gains before and after."""
    program = [sys.executable, Path(__file__).with_name("plain_host.py"), name, options.size]
    plain = json.loads(run(*program))
    before = plain
    if options.before == "off":
        before = tuned(program, options, BIN / "hone", restructure=False)
    elif options.before:
        before = tuned(program, options, Path(options.before).resolve() / "bin/hone")
    after = tuned(program, options, BIN / "hone")
    gains = plain["ms"] / before["ms"], plain["ms"] / after["ms"]
    print(
        f"| {name} | {plain['size']} | {plain['ms']:.3f} | {after['ms']:.3f} "
        f"| {f'{gains[0]:.2f}' if options.before else ''} | {gains[1]:.2f} "
        f"| {'same' if after['digest'] == plain['digest'] else 'differ'} | {after['changes']} |",
        flush=True,
    )
    if after["digest"] != plain["digest"] and not options.tolerance:
        raise RuntimeError("the tuned kernel gives other bits")
    return gains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=KERNELS, default=KERNELS, metavar="KERNEL")
    parser.add_argument("--budget", type=int, default=30, help="seconds of tuning for each kernel (30)")
    parser.add_argument("--size", type=int, default=0, help="in place of each kernel's own")
    parser.add_argument("--tolerance", help="as for hone run")
    parser.add_argument(
        "--before", nargs="?", const="off", metavar="BUILD", help="also tune without restructuring, or with that build"
    )
    options = parser.parse_args()
    print("| Kernel | Size | Plain, ms | Tuned, ms | Gain before | Gain | Bits | Changes |")
    print("|---|--:|--:|--:|--:|--:|---|---|", flush=True)
    gains = []
    for name in options.only:
        try:
            gains.append(report(name, options))
        except RuntimeError as error:
            print(f"{name}: {error}", file=sys.stderr, flush=True)
    if gains:
        before, after = (f"{statistics.geometric_mean(each):.2f}" for each in zip(*gains, strict=True))
        print(f"| geometric mean | | | | {before if options.before else ''} | {after} | | |")
    sys.exit(len(gains) < len(options.only))


if __name__ == "__main__":
    main()
