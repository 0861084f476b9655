"""A plain program's first and second run under `hone run`, and what the layer adds to a launch."""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HONE_BUILD", ROOT / "build")).resolve()
TARGET_US = 2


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
    time = re.search(r" in (\S+) ms, sum", done.stdout)
    if done.returncode or not time:
        raise SystemExit(1)
    return float(time[1])


def report_cost(label: str, output: str, plain: float) -> float:
    times = json.loads(output)
    added: float = times["layered_us"] - times["direct_us"] - plain
    print(f"{label:<28} {times['direct_us']:9.2f} {times['layered_us']:9.2f} {added:7.2f} {times['batches']:8}")
    return added


def launch_costs(folder: Path) -> None:
    program, layer = "bench-layer-cost", str(BUILD / "lib/libhone-layer.so")
    print("\nMicroseconds to set three arguments and launch; ADDED leaves out the loader's own share")
    print(f"{'':<28} {'DIRECT':>9} {'LAYERED':>9} {'ADDED':>7} {'BATCHES':>8}")
    plain = report_cost("no layer", run(program), 0)
    added = [report_cost("layer alone, not tuned", run(program, OPENCL_LAYERS=layer), plain)]
    added.append(report_cost("hone capture", run("hone", "capture", "--output", folder, program), plain))
    path = folder / "divide/job.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"unroll": False, "specialize": ["d"]}))
    tuning = run("hone", "tune", path, "--configs", write_configs(folder))
    added.append(report_cost("layer alone, tuned", run(program, "tuned", OPENCL_LAYERS=layer), plain))
    summary = folder / "summary.json"
    added.append(report_cost("hone run, tuned", run("hone", "run", "--summary", summary, program, "tuned"), plain))
    (kernel,) = json.loads(summary.read_text())["kernels"]
    print(f"{kernel['tuned_launches']} of {kernel['launches']} launches in the last row were of the variant")
    if kernel["reason"]:
        raise SystemExit(f"so the rows marked tuned are not: {kernel['reason']}\n{tuning}")
    print(f"most added: {max(added):.2f} us (target: under {TARGET_US})")


def write_configs(folder: Path) -> Path:
    path = folder / "configs.json"
    path.write_text(json.dumps([{"constant:d": True}]))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, help="of the matrices (2048 on a GPU, else 256)")
    parser.add_argument("--budget", type=int, default=15, help="seconds of tuning")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HONE_DIR=folder, PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}")
        try:
            size = options.size or (2048 if '"gpu"' in run("hone", "devices", "--json") else 256)
            program = ["--", "plain-matmul", "kernels/matmul.cl", size]
            first = show("hone", "run", "--budget", options.budget, *program)
            second = show("hone", "run", *program)
            print(f"\nfirst run {first:g} ms, second run {second:g} ms: {first / second:.2f} times as fast")
            launch_costs(Path(folder) / "captured")
        finally:
            run("hone", "stop")


if __name__ == "__main__":
    main()
