"""Programs that know nothing of hone must answer alike without it, on the capturing run and on the tuned one."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HONE = Path(os.environ.get("HONE_BUILD", ROOT / "build")).resolve() / "bin/hone"
ARRAYS = str(ROOT / "tests/system/layer_arrays.py")
PROGRAMS = {
    "pyopencl": [sys.executable, ARRAYS],
    "pyopencl-debian": ["/usr/bin/python3", ARRAYS],
    "xaxpy": ["clblast_test_xaxpy"],
    "xdot": ["clblast_test_xdot"],
    "xgemv": ["clblast_test_xgemv"],
    "clpeak": ["clpeak", "--compute-intfast", "--kernel-latency"],
}


def answers(command: list[str], folder: str) -> str:
    """What it prints, without clpeak's measurements."""
    env = os.environ | {"HONE_DIR": folder, "XDG_CACHE_HOME": folder}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return re.sub(r": \d+\.\d+", ":", done.stdout)


def compare(name: str, budget: str, folder: str) -> bool:
    path = Path(folder) / "summary.json"
    wrapper = [str(HONE), "run", "--summary", str(path), "--budget", budget]
    first = answers([*wrapper, "--", *PROGRAMS[name]], folder)
    jobs = json.loads(path.read_text())["jobs"]
    second = answers([*wrapper, "--detach", "--", *PROGRAMS[name]], folder)
    kernels = json.loads(path.read_text())["kernels"]
    answers([str(HONE), "stop"], folder)
    same = first == second == answers(PROGRAMS[name], folder)
    served, launches = (sum(kernel[key] for kernel in kernels) for key in ("tuned_launches", "launches"))
    failed = [job for job in jobs if "error" in job]
    print(
        f"{name}: {'the same answers' if same else 'DIFFERENT ANSWERS'}; {len(jobs)} jobs, {len(failed)} failed; "
        f"{served} of {launches} launches of the second run were tuned",
        *(f"\n  {job['kernel']}: {job['message']}" for job in failed),
        flush=True,
    )
    return same


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PROGRAMS))
    parser.add_argument("--budget", default="15", help="seconds of tuning for each kernel")
    options = parser.parse_args()
    if unknown := set(options.names) - set(PROGRAMS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    same = True
    for name in options.names or PROGRAMS:
        with tempfile.TemporaryDirectory() as folder:
            try:
                same &= compare(name, options.budget, folder)
            finally:
                answers([str(HONE), "stop"], folder)
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
