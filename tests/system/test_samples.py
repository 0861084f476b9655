"""Jobs with further launches."""

import struct

import pytest
from idling import with_idle
from kernel_jobs import buffer, scalar, small_job, tune_trials

pytestmark = pytest.mark.portable

# Each fault shows on one launch only. `CASE` is a scalar, so that one build serves them all.
# The third is far the fastest, so that it gets to the second inputs.
BRANCHES = with_idle("""
kernel void k(global const float *x, global float *y, int n, int flag, int fault)
{
    int i = get_global_id(0);
    if (idle(i, fault == 3 ? 20 : 2000))
        return;
    if (flag == 2) {
        if (fault == 4)
            y[i] = 7;
        return;
    }
    y[i] = 2 * x[i] + (fault == 1 && flag) + (fault == 2 && i == 300) + (fault == 3 && n > 256 && x[i] < 0);
}
""")


def test_a_config_is_checked_on_every_sample_and_its_second_inputs(hone):
    hone.write("ones.bin", struct.pack("f", 1) * 256)
    job = small_job(
        buffer("x", count="n"),
        buffer("y", count="n"),
        scalar("n", "n"),
        scalar("flag", 0),
        scalar("fault", "CASE"),
        parameters={"CASE": [0, 1, 2, 3, 4]},
        problem={"n": 256},
        samples=[
            {"args": {"flag": {"value": 1}, "x": {"fill": {"file": "ones.bin"}}, "y": {"expect": 2}}},
            {"weight": 2, "problem": {"n": 512}},
            {"args": {"flag": {"value": 2}}},
        ],
    ) | {"global": ["n"]}
    _, trials = tune_trials(hone, hone.job(BRANCHES, job), "--strategy", "exhaustive")
    found = {config["CASE"]: (outcome, detail) for config, outcome, detail in trials}
    assert found[0][0] == "ok"
    for fault, message in {
        1: "samples[0]: y[0] is 3.0 instead of 2.0",
        2: "samples[1]: y[300] is",
        3: "on a second set of inputs: samples[1]: y[",
        4: "samples[2]: it changes a buffer that the baseline only reads",
    }.items():
        assert found[fault][0] == "wrong" and message in found[fault][1], found[fault]


def test_the_limit_on_memory_counts_every_sample(hone):
    hone.start("--max-buffers", 3)
    job = small_job(buffer("x", count=1 << 18), buffer("y", count=1 << 18), samples=[{}])
    source = "kernel void k(global float *x, global float *y) { y[0] = x[0]; }"
    done = hone.run("check", hone.job(source, job), status=1)
    assert "the buffers of all samples take 4 MiB" in done.stderr
