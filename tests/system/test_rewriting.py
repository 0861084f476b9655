"""Kernels as they are found, through the daemon and a real compiler."""

import json
import math
import subprocess
import sys

import pytest
from harness import SPIN, spin_job
from idling import with_idle
from kernel_jobs import buffer, check, knobs_of, scalar, small_job, tune_trials

pytestmark = pytest.mark.portable

HELPERS = """#pragma once
#include "deep/types.h"
#define REPEAT(n, body) for (int r = 0; r < (n); r++) { body; }
real twice(real v, int n) { int j = 0; do v += 1; while (++j < n); return v; }
real unused(real v) { while (v < 9) v *= 2; return v; }
"""
# It is slow unless n is a constant, so the result is sure to be an edited source.
NASTY = """// Größe
#include "helpers.h"
#include "helpers.h"
#define NAME "bias.h"
#include NAME
#define HEAD(name) kernel void name(global const real *x, global real *y, \\
                                    const count n, int turns)
kernel void other(global real *y) { for (int i = 0; i < 4; i++) y[i] = 0; }
__attribute__((reqd_work_group_size(16, 1, 1))) HEAD(k)
{
    real sum = BIAS;
#if __OPENCL_VERSION__ < 100
    for (int i = 0; i < n; i++) sum -= 1;
#else
    #pragma unroll 2
    for (int i = 0; i < n; i++) sum += x[i];
#endif
    if (turns) while (turns--) sum += 2;
    REPEAT(n, sum += 3)
    y[get_global_id(0)] = twice(sum, n) + idle(n - 8, 2000);
}
"""
RUN_SERVED = """
import json, sys, numpy as np, pyopencl as cl
served = json.load(sys.stdin)
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
x, y = np.arange(256, dtype=np.float32), np.zeros(256, np.float32)
buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in (x, y)]
program = cl.Program(context, served["source"]).build(served["options"], cache_dir=False)
program.k(queue, served["global"], [16], *buffers, np.uint32(8), np.int32(5))
cl.enqueue_copy(queue, y, buffers[1])
print(json.dumps(np.unique(y).tolist()))
"""


def test_a_kernel_with_everything_is_tuned_and_its_served_source_stands_alone(shared):
    shared.write("nasty/include/helpers.h", HELPERS)
    shared.write("nasty/include/deep/types.h", "#ifndef T\n#define T\ntypedef float real; typedef uint count;\n#endif")
    shared.write("nasty/include/bias.h", with_idle("#define BIAS 100\n"))
    description = small_job(buffer("x"), buffer("y"), scalar("n", 8, "uint"), scalar("turns", 5), options="-I include")
    del description["local"]
    source = "\ufeff" + NASTY.replace("\n", "\r\n")
    job = shared.job(source, description | {"unroll": True, "specialize": True, "restructure": False}, "nasty/job")

    loops = ["include/helpers.h:3", "include/helpers.h:4", "job.cl:16", "job.cl:18"]
    checked = check(shared, job)
    assert any("has reqd_work_group_size" in note for note in checked["notes"])
    knobs = knobs_of(checked)
    assert set(knobs) == {*(f"unroll:{loop}" for loop in loops), "constant:n", "constant:turns", "restrict:buffers"}
    assert [name for name, values in knobs.items() if "none" in values] == ["unroll:job.cl:16"]

    everything = {name: 4 if name.startswith("unroll") else True for name in knobs}
    _, trials = tune_trials(shared, job, configs=[everything])
    assert (everything, "ok", "") in trials
    served = shared.json("lookup", job)
    assert served["config"]["constant:n"] is True and served["source"] != source
    done = subprocess.run(
        [sys.executable, "-c", RUN_SERVED],
        input=json.dumps(served),
        env=shared.env,
        capture_output=True,
        text=True,
    )
    assert done.stdout == f"[{100 + 28 + 2 * 5 + 3 * 8 + 8}.0]\n", done.stderr


def many_loops(count):
    loops = "".join(f"    for (int j = 0; j < n; j++) y[i] += x[j] * {k + 2};\n" for k in range(count))
    return f"kernel void k(global const float *x, global float *y, int n) {{ int i = get_global_id(0);\n{loops}}}"


def loops_job(hone, count, unroll):
    job = small_job(buffer("x"), buffer("y"), scalar("n", 8), unroll=unroll, restructure=False)
    return hone.job(many_loops(count), job)


def test_named_loops_have_their_own_factors(shared):
    knobs = knobs_of(check(shared, loops_job(shared, 3, {"job.cl:2": [3, "full"], "job.cl:3": False, "*": [8]})))
    assert knobs == {"unroll:job.cl:2": ["default", 3, "full"], "unroll:job.cl:4": ["default", 8]}
    error = shared.run("check", loops_job(shared, 3, {"job.cl:9": [2]}), status=2).stderr
    assert "no loop at job.cl:9 (its loops: job.cl:2, job.cl:3, job.cl:4)" in error


def test_among_a_hundred_loops_the_knob_that_matters_is_found(shared):
    loops = "".join(f"    for (int j = 0; j < n % 2; j++) idle += {k};\n" for k in range(100))
    job = shared.job(SPIN.replace("    y[i]", loops + "    y[i]"), spin_job(unroll=[2], parameters={"WORK": [400, 1]}))
    result, _ = tune_trials(shared, job, "--trials", 4, "--seed", 1)
    checked = check(shared, job)
    assert len(knobs_of(checked)) == 102 and result["config"]["WORK"] == 1
    assert result["space"] == pytest.approx(math.prod(len(knob["values"]) for knob in checked["knobs"]))


def test_a_knob_that_changes_nothing_is_reported(shared):
    source = SPIN.replace("WORK * 100", "WORK * 100 + 0 * IDLE")
    result, _ = tune_trials(shared, shared.job(source, spin_job(parameters={"WORK": [40, 1], "IDLE": [1, 2]})))
    assert "these knobs changed nothing in the binary: IDLE" in result["notes"]
    assert result["trials"]["duplicate"] == 2


@pytest.mark.pocl("another compiler may unroll by four without a hint")
def test_a_driver_gets_the_hint_that_it_honours(hone):
    job = loops_job(hone, 1, [4])
    hone.fake(ignore="unroll")
    result = check(hone, job)
    assert result["knobs"] == [] and any("honours neither" in note for note in result["notes"])

    # Only the pragma has a space there. Had it been used, the trial would be a duplicate of the baseline.
    hone.fake(ignore="unroll ")
    _, trials = tune_trials(hone, job)
    assert ({"unroll:job.cl:2": 4}, "ok", "") in trials
