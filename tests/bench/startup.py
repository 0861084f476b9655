"""How soon an application has its kernel: through libhone, beside building the baseline from source.

Each figure is from a fresh process of bench-launch that has its context, queue and filled buffers already. It is the
time until the first launch has ended, less that launch's own event time. For libhone it covers reading the job, the
lookup, loading the binary and setting the arguments; the source's text is in memory beforehand. Cold is with an empty
folder for the driver's cache, and warm is the next process with the same folder. Each is the median of --repeats.

The guard's cost is what hone_set_arg and hone_enqueue take beyond clSetKernelArg and clEnqueueNDRangeKernel, with the
driver's enqueue left out of both: with every argument set again before each launch, and with none.

With HONE_DIR set, the results that are there are used. Otherwise small problems are tuned first."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from tuner import BIN, KERNELS, Json, cold_start, hone

SMALL: dict[str, dict[str, int]] = {
    "block_match": {"width": 128, "height": 128, "range": 4},
    "blur": {"width": 64, "height": 64},
    "convolution": {"width": 128, "height": 128},
    "coulomb": {"size": 64, "atoms": 200},
    "gemm": {"m": 128, "n": 128, "k": 128},
    "matmul": {"n": 128},
    "matvec": {"m": 512, "n": 512},
    "matvec_strip": {"m": 512, "n": 512},
    "nearest": {"size": 128, "count": 4},
    "reduce": {"n": 65536},
    "spmv": {"rows": 4096},
    "table_lookup": {"n": 1024, "rounds": 100},
}


def launch(path: Path, problem: Json, mode: str, cache: str) -> Json:
    words = [f"{name}={value}" for name, value in problem.items()]
    environment = os.environ | dict.fromkeys(("CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"), cache)
    report: Json = json.loads(subprocess.check_output([BIN / "bench-launch", path, *words, mode], env=environment))
    assert report.get("match", "exact") == "exact", report
    return report


def measure(path: Path, problem: Json, repeats: int) -> dict[str, float]:
    samples: dict[str, list[float]] = {}
    for repeat in range(repeats):
        for way in "source", "served":
            with tempfile.TemporaryDirectory() as cache:
                for state in "cold", "warm":
                    report = launch(path, problem, f"--start-{way}", cache)
                    samples.setdefault(f"{way} {state}", []).append(report["start_ms"])
                if way == "served" and not repeat:
                    guard = launch(path, problem, "--guard", cache)
    medians = {name: statistics.median(values) for name, values in samples.items()}
    return medians | {"all": guard["all_args_set_ns"], "none": guard["no_args_set_ns"]}


def stored_problem(path: Path) -> Json | None:
    kernel = json.loads(path.read_text())["kernel"]
    for result in hone("list")["results"]:
        words = [f"--problem={name}={value}" for name, value in result["problem"].items()]
        if result["kernel"] == kernel and hone("lookup", path, *words)["match"] == "exact":
            return dict(result["problem"])
    return None


def tuned_problem(path: Path, trials: int) -> Json:
    words = [f"--problem={name}={value}" for name, value in SMALL[path.stem].items()]
    return dict(hone("tune", path, *words, f"--trials={trials}")["results"][0]["problem"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=sorted(SMALL), choices=sorted(SMALL))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--trials", type=int, default=8, help="for each small problem")
    options = parser.parse_args()
    stored = "HONE_DIR" in os.environ
    gains: dict[str, list[float]] = {"cold": [], "warm": []}
    with contextlib.nullcontext() if stored else cold_start():
        hone("resume")  # starts the daemon
        print(
            "| Kernel | Cold: source, ms | libhone, ms | Gain | Warm: source, ms | libhone, ms | Gain "
            "| Guard: all arguments set, ns | none, ns |"
        )
        for name in options.only:
            path = KERNELS / f"{name}.json"
            problem = stored_problem(path) if stored else tuned_problem(path, options.trials)
            if problem is None:
                print(f"| {name} | no result in HONE_DIR |")
                continue
            times = measure(path, problem, options.repeats)
            cells = [name]
            for state, each in gains.items():
                source, served = times[f"source {state}"], times[f"served {state}"]
                each.append(source / served)
                cells += [f"{source:.1f}", f"{served:.1f}", f"{each[-1]:.1f}"]
            print("|", " | ".join(cells), f"| {times['all']:.0f} | {times['none']:.0f} |", flush=True)
    for state, each in gains.items():
        if each:
            print(f"Geometric mean, {state}: {statistics.geometric_mean(each):.1f} times faster")


if __name__ == "__main__":
    main()
