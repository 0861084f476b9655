"""Tunes each example from cold, and times its result again in another process, through the library.

With HONE_DIR set, the results are kept there."""

import argparse
import contextlib
import json
import os
import subprocess

from tuner import BIN, KERNELS, cold_start, hone


def report(name: str, words: list[str]) -> None:
    path = KERNELS / f"{name}.json"
    for result in hone("tune", path, *words)["results"]:
        problem = [f"{key}={value}" for key, value in result["problem"].items()]
        launched = json.loads(subprocess.check_output([BIN / "bench-launch", path, *problem, "--time"]))
        assert launched["match"] == "exact", launched
        changes = "; ".join(change["text"] for change in result["changes"])
        print(
            f"| {name} | {' '.join(problem)} | {result['baseline_ms']:.3f} | {result['best_ms']:.3f} "
            f"| {result['speedup']:.2f} | {launched['served_ms']:.3f} | {sum(result['trials'].values())} "
            f"| {result['seconds']:.1f} | {changes} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `hone tune`.")
    parser.add_argument("--only", nargs="+", default=sorted(path.stem for path in KERNELS.glob("*.json")))
    options, words = parser.parse_known_args()
    print(
        "| Kernel | Problem | Baseline, ms | Tuned, ms | Speedup | Through libhone, ms | Trials | Tuning, s | Changes |"
    )
    for name in options.only:
        with contextlib.nullcontext() if "HONE_DIR" in os.environ else cold_start():
            report(name, words)


if __name__ == "__main__":
    main()
