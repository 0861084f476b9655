"""Baselines whose output is a poor reference: it shows too little, or does not repeat."""

import struct

import pytest
from kernel_jobs import buffer, check, scalar, small_job, tune_trials

pytestmark = pytest.mark.portable

CAPTURED = {"captured": True, "tolerance": "exact"}

# Wrong unless `part` is 1.
PRODUCT = """
kernel void k(global const float *x, global float *y, int part)
{
    float product = 1;
    for (int j = 0; j < 512 / part; j++)
        product *= x[get_global_id(0) * 512 + j];
    y[get_global_id(0)] = product;
}
"""


def product_job(hone, **x):
    args = buffer("x", count="512 * n", **x), buffer("y", fill=7), scalar("part", "PART")
    return hone.job(PRODUCT, small_job(*args, parameters={"PART": [1, 2]}))


def test_default_inputs_on_which_everything_underflows_give_way_to_better_ones(shared):
    result, trials = tune_trials(shared, product_job(shared))
    assert {config["PART"]: outcome for config, outcome, _ in trials} == {1: "ok", 2: "wrong"}
    assert any("drawn from [0.99, 1.01)" in note and "only zeros to y" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("fill", "values"),
    [(0.1, "only zeros"), (9, "only infinities"), ({"expr": "1 if i < 512 else 9"}, "nearly only infinities")],
)
def test_given_inputs_that_prove_nothing_stop_the_job_with_an_error_of_its_own(shared, fill, values):
    failure = shared.json("check", product_job(shared, fill=fill), status=1)
    assert failure["error"] == "ProvesNothing" and f"it writes {values} to y" in failure["message"]


def test_integer_inputs_left_at_zero_are_named_as_the_cause(shared):
    source = "kernel void k(global const int *x, global int *y) { y[get_global_id(0)] = 2 * x[get_global_id(0)]; }"
    job = shared.job(source, small_job(buffer("x", "int"), buffer("y", "int", fill=7)))
    assert shared.json("check", job, status=1)["message"].endswith('without a "fill" are all zero, as in x')


def test_captured_data_that_proves_nothing_even_when_perturbed_stops_the_job(shared):
    args = buffer("x", count="512 * n", fill=9), buffer("y", fill=7), scalar("part", 1)
    failure = shared.json("check", shared.job(PRODUCT, small_job(*args, **CAPTURED)), status=1)
    assert failure["error"] == "ProvesNothing" and "only infinities to y" in failure["message"]


def test_a_kernel_that_only_clears_is_checked(shared):
    source = "kernel void k(global float *y) { y[get_global_id(0)] = 0; }"
    assert check(shared, shared.job(source, small_job(buffer("y"))))["notes"] == []


APPEND = """
kernel void k(global int *list, global int *length, global int *y, int step)
{
    int i = get_global_id(0);
    list[PLACE] = i;
    y[i] += step;
}
"""


def append_job(hone, place, **changes):
    """The program's work-items ran in the opposite order."""
    hone.write("list.bin", struct.pack("256i", *reversed(range(256))))
    args = buffer("list", "int", fill=-1, expect={"file": "list.bin"}), buffer("length", "int", 1), buffer("y", "int")
    return hone.job(APPEND.replace("PLACE", place), small_job(*args, scalar("step", 1)) | CAPTURED | changes)


def test_a_buffer_that_depends_on_the_order_of_work_items_is_left_out(shared):
    result, trials = tune_trials(shared, append_job(shared, "atomic_inc(length)", specialize=["step"]))
    assert result["left_out"] == ["list"]
    assert any(note.startswith("list is left out of the checks") for note in result["notes"])
    assert len(trials) > 1 and {outcome for _, outcome, _ in trials} <= {"ok", "duplicate"}


@pytest.mark.parametrize(
    ("place", "changes"),
    [
        ("i", {}),
        ("atomic_inc(length)", {"captured": False}),
        ("atomic_inc(length) + 0 * A", {"parameters": {"A": [0, 1]}}),
    ],
)
def test_no_buffer_is_left_out_where_analysis_does_not_cover_it(shared, place, changes):
    failure = shared.json("check", append_job(shared, place, **changes), status=1)
    assert failure["error"] == "WrongOutput" and "list[" in failure["message"]


# What earlier work-groups left in local memory stands in for a race, which two cores may well never lose.
LEFTOVERS = """
kernel void k(global uint *ticks, global float *y, int step)
{
    local volatile uint runs;
    ticks[get_global_id(0)] = ++runs;
    y[get_global_id(0)] += step;
}
"""


@pytest.mark.pocl("it relies on what PoCL leaves in local memory")
def test_a_buffer_that_differs_between_reruns_is_left_out_if_another_repeats(shared):
    def job(step):
        args = buffer("ticks", "uint"), buffer("y"), scalar("step", step)
        return shared.job(LEFTOVERS, small_job(*args, samples=[{"problem": {"n": 64}}], **CAPTURED))

    assert check(shared, job(1))["left_out"] == ["ticks"]
    assert "all that it writes (ticks) differs between its own runs" in shared.run("check", job(0), status=1).stderr
