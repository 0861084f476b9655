"""Programs that others wrote answer alike without hone, on the capturing run and on the tuned one.

tests/bench/foreign.py has more of them, with real budgets.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import SANITIZED
from kernel_jobs import tune_trials

ARRAYS = Path(__file__).with_name("layer_arrays.py")
pytestmark = pytest.mark.skipif(SANITIZED, reason="they were not built with the sanitizer's runtime")


def kernels_and_output(hone, *words):
    hone.run("pause")
    output = hone.run("run", "--detach", "--summary", "summary.json", *words).stdout
    return {row["kernel"]: row for row in json.loads((hone.folder / "summary.json").read_text())["kernels"]}, output


def plain(hone, *words):
    return subprocess.check_output(words, env=hone.env, text=True)


def test_pyopencl_with_its_cache_of_binaries(hone):
    """Debian's pyopencl keeps binaries; the wheel has a loader of its own, and builds from source."""
    hone.env["XDG_CACHE_HOME"] = str(hone.folder / "cache")
    debian = ["/usr/bin/python3", ARRAYS]
    first = hone.run("capture", *debian).stdout
    path = hone.folder / "captured/divide/job.json"
    hone.tune(path, *hone.configs([{"constant:d": True}]))
    assert list((hone.folder / "cache").glob("pyopencl/*/*/binary"))
    kernels, second = kernels_and_output(hone, *debian)
    assert kernels["divide"]["tuned_launches"] == kernels["divide"]["launches"] == 20
    assert first == second == plain(hone, sys.executable, ARRAYS)


def test_clblast(hone):
    """Only the heaviest kernel is tuned. Its baseline and a variant both give the library's own output."""
    first = hone.run("capture", "--summary", "captured.json", "clblast_test_xscal").stdout
    path = json.loads((hone.folder / "captured.json").read_text())["jobs"][0]["path"]
    _, trials = tune_trials(hone, path, "--trials", 2, "--seed", 1)
    outcomes = [outcome for _, outcome, _ in trials]
    assert outcomes[:2] == ["ok", "ok"] and set(outcomes) <= {"ok", "duplicate"}, trials
    kernels, second = kernels_and_output(hone, "clblast_test_xscal")
    assert sum(row["launches"] for row in kernels.values()) > 10
    assert first == second == plain(hone, "clblast_test_xscal")


def test_clpeak(hone):
    """Its program takes too long to build for a tuning to fit in here."""
    done = hone.run("capture", "clpeak", "--kernel-latency")
    assert list(hone.folder.glob("captured/global_bandwidth_*/job.json"))
    outputs = done.stdout, plain(hone, "clpeak", "--kernel-latency")
    assert len({re.sub(r": \d+\.\d+ us", "", output) for output in outputs}) == 1
