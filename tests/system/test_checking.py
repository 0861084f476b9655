"""What is ruled out as wrong, and what is let through."""

import pytest
from harness import SPIN, spin_job
from kernel_jobs import buffer, check, scalar, small_job, tune_trials

pytestmark = pytest.mark.portable

# The fault is a scalar, so that one build serves them all.
FAULTY = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void k(global float *x, global float *y, global int *whole, global double *wide, global float *total,
              global float *spare, global float *parts, write_only image2d_t picture, int fault)
{
    int i = get_global_id(0), n = get_global_size(0);
    int f = i == n - 1 ? fault : 0;
    if (fault == 1)
        return;
    float value = 1 + x[i];
    y[i] = i == 0 ? (fault == 2 ? 1 : NAN)
         : i == 1 ? (fault == 3 ? -INFINITY : INFINITY)
         : i == 2 ? 1e30f
         : i == 3 ? (fault == 20 ? 1e-6f : 0)
         : value * (f == 4 ? 1.001f : f == 5 ? NAN : fault == 21 ? 1.00001f : 1);
    whole[i] = 100000000 + (f == 6);
    wide[i] = value * (f == 7 ? 1 + 1e-8 : fault == 22 ? 1 + 1e-12 : 1);
    total[i] += value;
    spare[i] = fault == 23 ? 7 : value;
    parts[fault == 24 ? n - 1 - i : i] = i + (f == 8 ? 100 : 0);
    write_imagef(picture, (int2)(i % 16, i / 16), (float4)(value, value, f == 9 ? 0 : value, 1));
    if (f == 10)
        x[i] = nextafter(x[i], 2);
    if (f == 11)
        y[n] = 0;
    if (f == 12)
        spare[-1] = 0;
}
"""
WRONG = {
    1: "y[0] is",
    2: "y[0] is 1",
    3: "y[1] is -",
    4: "y[255] is",
    5: "y[255] is",
    6: "whole[255] is 100000001 instead of 100000000",
    7: "wide[255] is",
    8: "the sum of parts is",
    9: "picture[255], lane 2,",
    10: "it changes a buffer that the baseline only reads: x[255]",
    11: "it writes outside y, 0 bytes past the end",
    12: "it writes outside spare, 4 bytes before the start",
}
HARMLESS = [0, 20, 21, 22, 23, 24]


def faulty_job(faults, **changes):
    return small_job(
        buffer("x"),
        buffer("y"),
        buffer("whole", "int"),
        buffer("wide", "double"),
        buffer("total"),
        buffer("spare", check="scratch"),
        buffer("parts", check="sum"),
        {"name": "picture", "type": "float4", "image": [16, 16]},
        scalar("fault", "CASE"),
        parameters={"CASE": faults},
        **changes,
    )


def assert_each_rule(hone):
    _, trials = tune_trials(hone, hone.job(FAULTY, faulty_job([*HARMLESS, *WRONG])), "--strategy", "exhaustive")
    found = {config["CASE"]: (outcome, detail) for config, outcome, detail in trials}
    assert {fault for fault, (outcome, _) in found.items() if outcome == "ok"} == set(HARMLESS), found
    for fault, message in WRONG.items():
        assert found[fault][0] == "wrong" and message in found[fault][1], (fault, found[fault])


def test_each_rule(shared):
    assert_each_rule(shared)


@pytest.mark.pocl("on a real GPU it is test_each_rule")
def test_each_rule_holds_when_a_faked_gpu_compares(hone):
    hone.fake(type="gpu")
    assert_each_rule(hone)


def test_a_job_sets_its_own_tolerance(shared):
    job = faulty_job([0, 4, 6, 20], tolerance={"relative": 0.01, "absolute": 0})
    _, trials = tune_trials(shared, shared.job(FAULTY, job), "--strategy", "exhaustive")
    assert {config["CASE"]: outcome for config, outcome, _ in trials} == {0: "ok", 4: "ok", 6: "wrong", 20: "wrong"}


HOLLOW = """
kernel void k(global float *y, global const int *steps, int mode)
{
    int i = get_global_id(0);
    if (mode)
        y[i + (mode == 3)] = mode == 1 ? NAN : i + steps[i];
}
"""


def hollow_job(hone, mode, **output):
    return hone.job(HOLLOW, small_job(buffer("y", **output), buffer("steps", "int"), scalar("mode", mode)))


@pytest.mark.parametrize(
    ("mode", "output", "message"),
    [
        (0, {}, "it writes nothing that can be checked"),
        (2, {"check": "scratch"}, "it writes nothing that can be checked"),
        (1, {}, "it writes only NaN"),
        (3, {}, "it writes outside y"),
        (2, {"expect": {"expr": "i + (i == 9)"}}, "not what the job expects: y[9] is 9.0 instead of 10.0"),
    ],
)
def test_a_baseline_that_proves_nothing_stops_the_job(shared, mode, output, message):
    assert message in shared.run("tune", hollow_job(shared, mode, **output), status=1).stderr


def test_an_integer_input_left_at_zeros_is_noted(shared):
    (note,) = check(shared, hollow_job(shared, 2, expect={"expr": "i"}))["notes"]
    assert "the integer input steps is left at its default of zeros" in note


def test_a_config_that_is_wrong_only_on_signed_inputs_never_wins(shared):
    source = SPIN.replace("x[i] +", "(WORK == 1 ? fabs(x[i]) : x[i]) +")
    job = shared.job(source, spin_job(parameters={"WORK": [400, 1, 40]}))
    result, trials = tune_trials(shared, job)
    assert result["config"] == shared.json("lookup", job)["config"] == {"WORK": 40}
    ((outcome, detail),) = [trial[1:] for trial in trials if trial[0] == {"WORK": 1}]
    assert outcome == "wrong" and "on a second set of inputs" in detail
