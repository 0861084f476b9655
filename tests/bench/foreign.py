"""Real work in programs that know nothing of hone: how much of it is searched and served, and what that gains.

Each runs twice without hone, which fills its cache and shows whether it repeats itself. Then `hone run` tunes it, and
`hone run --compare` measures it. What is not installed, or launches no kernel, is skipped."""

import argparse
import hashlib
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from foreign_programs import PROGRAMS, Missing, Setting, Work
from tuner import BIN, Json

HEAVY_SHARE = 0.05


class Failure(Exception):
    pass


@dataclass
class Outcome:
    repeats: bool  # without hone
    identical: bool
    tuning: Json
    served: Json

    def share(self, key: str, without: Collection[str] = ()) -> float:
        """Of the time that the program's own kernels take, or a kernel would count for less the more it gains."""
        own = {row["kernel"]: row["without"]["median"] for row in self.served["compare"]["kernels"] if row["without"]}
        rows = [row for row in self.served["kernels"] if row["device_ms"] and row["kernel"] not in without]
        return sum(own.get(row["kernel"], 0) * row[key] / row["device_ms"] for row in rows) / (sum(own.values()) or 1)

    def searched(self) -> float:
        """A search that had time only for the original does not count."""
        results = [result for job in self.tuning["jobs"] for result in job.get("results", [])]
        stalled = [row["kernel"] for row in results if row["unfinished"] and sum(row["trials"].values()) < 2]
        return self.share("searched_ms", without=stalled)

    def gain(self) -> float:
        return self.served["compare"]["kernel_ms"]["speedup"]


def output_of(work: Work, folder: Path, *wrapper: object) -> bytes:
    """What it prints, or a digest of the first file that it writes."""
    places = {"HONE_DIR": folder / "hone", "XDG_CACHE_HOME": folder / "cache", "XDG_DATA_HOME": folder / "data"}
    env = os.environ | {name: str(path) for name, path in places.items()} | work.variables
    shutil.rmtree(folder / "out", ignore_errors=True)
    command = [*map(str, wrapper), *map(str, work.command)]
    done = subprocess.run(command, env=env, cwd=work.cwd or folder, stdin=subprocess.DEVNULL, capture_output=True)
    with (folder / "log").open("ab") as log:
        log.write(done.stderr)
    if done.returncode:
        raise Failure(f"status {done.returncode}: {(done.stdout + done.stderr)[-600:].decode(errors='replace')}")
    return hashlib.sha256(min((folder / "out").iterdir()).read_bytes()).digest() if work.writes_file else done.stdout


def plain_outputs(work: Work, folder: Path) -> set[bytes]:
    (folder / "cache").mkdir(exist_ok=True)
    return {output_of(work, folder), output_of(work, folder)}


def measure(work: Work, folder: Path, plain: set[bytes], tuning: list[object], rounds: int) -> Outcome:
    outputs, summaries = [], []
    try:
        for name, options in ("tuning", tuning), ("served", ["--compare", "--rounds", rounds]):
            path = folder / f"{name}.json"
            outputs.append(output_of(work, folder, BIN / "hone", "run", "--summary", path, *options, "--"))
            summaries.append(json.loads(path.read_text()))
    finally:
        output_of(Work([BIN / "hone", "stop"]), folder)
    if not summaries[1]["layer_loaded"]:
        raise Failure("the layer was not loaded")
    if not summaries[1].get("compare"):
        raise Missing("it launched no kernel")
    return Outcome(len(plain) == 1, plain.issuperset(outputs), *summaries)


def print_outcome(name: str, outcome: Outcome) -> None:
    times = outcome.served["compare"]["kernel_ms"]
    verdict = "identical" if outcome.identical else "DIFFERENT"
    if not outcome.repeats:
        verdict = "differs from its own rerun"
    print(
        f"{name:20}{outcome.searched():9.0%}{outcome.share('served_ms'):8.0%}"
        f"{times['without']['median']:12.2f}{times['with']['median']:12.2f}{outcome.gain():7.2f}x"
        f"{' ' if times['is_clear'] else '~'} {verdict}"
    )
    gains = {row["kernel"]: row["speedup"] or 1 for row in outcome.served["compare"]["kernels"]}
    for row in outcome.tuning["kernels"]:
        if (row["share"] or 0) >= HEAVY_SHARE:
            later = next((other for other in outcome.served["kernels"] if other["kernel"] == row["kernel"]), row)
            reason = later["reason"] or "served"
            print(f"    {row['kernel']}: {row['share']:.0%}, {gains.get(row['kernel'], 1):.2f}x, {reason}")
    for job in outcome.tuning["jobs"]:
        if "error" in job:
            print(f"    {job['kernel']} was not tuned: {job['message'][:300]}")
    print(end="", flush=True)


def has_gpu(folder: Path) -> bool:
    try:
        devices = json.loads(output_of(Work([BIN / "hone", "devices", "--json"]), folder))["devices"]
    finally:
        output_of(Work([BIN / "hone", "stop"]), folder)
    return any(device["type"] == "gpu" for device in devices)


def prepare(names: list[str], root: Path, small: bool) -> dict[str, Work]:
    gpu, works = has_gpu(root), {}
    for name in names:
        (root / name).mkdir()
        try:
            works[name] = PROGRAMS[name](Setting(root / name, gpu, small or not gpu))
        except Missing as missing:
            print(f"{name} is skipped: {missing}", flush=True)
    return works


def run_all(works: dict[str, Work], root: Path, options: argparse.Namespace) -> bool:
    tuning = ["--budget", options.budget, *(["--trials", options.trials] if options.trials else [])]
    print(f"{'PROGRAM':20}{'SEARCHED':>9}{'SERVED':>8}{'WITHOUT MS':>12}{'WITH MS':>12}{'GAIN':>8}  OUTPUT", flush=True)
    passed, opencv = True, []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        plain = {name: pool.submit(plain_outputs, work, root / name) for name, work in works.items()}
    for name, work in works.items():
        try:
            outcome = measure(work, root / name, plain[name].result(), tuning, options.rounds)
        except Missing as missing:
            print(f"{name} is skipped: {missing}", flush=True)
            continue
        except Failure as failure:
            print(f"{name:20}FAILED: {failure}", flush=True)
            passed = False
            continue
        print_outcome(name, outcome)
        passed &= outcome.identical or not outcome.repeats
        if name.startswith("opencv-"):
            opencv.append(outcome.gain())
    print("~: within the spread of the runs")
    if opencv:
        print(f"OpenCV: {statistics.geometric_mean(opencv):.2f}x in the geometric mean of {len(opencv)} operations")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"opencv, or any of: {', '.join(PROGRAMS)}")
    parser.add_argument("--budget", type=float, default=30, help="seconds of tuning for each kernel (30)")
    parser.add_argument("--trials", type=int, help="for each job")
    parser.add_argument("--rounds", type=int, default=3, help="measured runs with variants, and as many without")
    parser.add_argument("--small", action="store_true", help="small inputs, as always where there is no GPU")
    parser.add_argument("--folder", type=Path, help="a new folder in which to keep each one's log and database")
    options = parser.parse_args()
    named = {name: [known for known in PROGRAMS if name in (known, known.split("-")[0])] for name in options.names}
    if unknown := [name for name in named if not named[name]]:
        parser.error(f"unknown: {', '.join(unknown)}")
    names = list(dict.fromkeys(known for group in named.values() for known in group)) or list(PROGRAMS)
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.folder or Path(scratch)).resolve()
        root.mkdir(parents=True, exist_ok=True)
        works = prepare(names, root, options.small)
        return 0 if works and run_all(works, root, options) else 1


if __name__ == "__main__":
    raise SystemExit(main())
