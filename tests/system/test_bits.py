"""Exact jobs, the baseline's own spread, and the second inputs of a captured job."""

import platform
import struct

import pytest
from harness import SPIN, spin_job
from kernel_jobs import buffer, scalar, small_job, tune_trials

pytestmark = pytest.mark.portable

CAPTURED = {"tolerance": "exact", "captured": True}


@pytest.fixture(params=["host", pytest.param("screen", marks=pytest.mark.pocl("PoCL poses as a GPU in one case"))])
def device(request):
    """A GPU compares on the device."""
    if request.param == "host":
        return request.getfixturevalue("shared")
    hone = request.getfixturevalue("hone")
    hone.fake(type="gpu")
    return hone


def judge_cases(hone, source, job):
    """The notes, and for each CASE its bits or else why it is wrong."""
    output = hone.json("tune", hone.job(source, job), "--strategy", "exhaustive", "--budget", 600)
    trials = [trial for trial in hone.json("trials")["trials"] if trial["job"] == output["job"]]
    return output["results"][0]["notes"], {
        trial["config"]["CASE"]: trial["bits"] or trial["detail"] for trial in trials
    }


def floats(hone, name, value):
    hone.write(name, struct.pack("<256f", *[value] * 256))
    return {"file": name}


NEAR = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void k(global float *y, global double *wide, global float3 *points, int fault)
{
    int i = get_global_id(0), f = i == 255 ? fault : 0;
    y[i] = i == 0 ? as_float(fault == 1 ? 0x80000000u : 0) : i == 1 ? as_float(0x7fc00000 + (fault == 2))
                                                                    : as_float(0x3f800000 + (f == 3));
    wide[i] = as_double(0x3ff0000000000000 + (f == 4));
    vstore4(as_float4((int4)(0x3f800000) + (int4)(0, 0, f == 5, f == 6)), i, (global float *)points);
}
"""


def test_each_difference_is_reported_and_an_exact_job_allows_none(device):
    args = buffer("y"), buffer("wide", "double"), buffer("points", "float3"), scalar("fault", "CASE")
    job = small_job(*args, parameters={"CASE": list(range(7))})
    _, found = judge_cases(device, NEAR, job)
    assert found == {0: "identical", 6: "identical"} | dict.fromkeys(range(1, 6), "tolerance")

    _, found = judge_cases(device, NEAR, job | {"tolerance": "exact"})
    assert found[0] == found[6] == "identical"
    wrong = ["y[0] is -0.0", "y[1] is the NaN 0x7fc00001", "y[255] is 1.0000001", "wide[255] is", "points[255], lane 2"]
    for case, message in enumerate(wrong, 1):
        assert found[case].startswith(message), found


# The cycle counter stands in for the order of atomics, which two cores may well repeat.
UNSTEADY = """
kernel void k(global float *sums, global float *steady, int fault)
{
    uint low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    sums[get_global_id(0)] = 1 + 1e-6f * (low % 1009) / 1009 + (fault == 2 ? 2e-5f : fault == 1 ? 1e-6f : 0);
    steady[get_global_id(0)] = as_float(0x3f800000 + (fault == 3));
}
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernel reads an x86 counter")
@pytest.mark.pocl("the kernel reads an x86 counter")
def test_a_baseline_that_varies_holds_variants_to_its_spread_where_it_varies(device):
    def job(steady):
        sums = buffer("sums", expect=floats(device, "sums.bin", 1.0000005))
        args = sums, buffer("steady", expect=floats(device, "steady.bin", steady)), scalar("fault", "CASE")
        return small_job(*args, parameters={"CASE": [0, 1, 2, 3]}, **CAPTURED)

    notes, found = judge_cases(device, UNSTEADY, job(1))
    assert found[1] == "spread" and found[2].startswith("sums[") and found[3].startswith("steady[0] is 1.0000001")
    (note,) = [note for note in notes if "own rerun" in note]
    assert "in sums, so there variants are held to that spread" in note

    error = device.run("check", device.job(UNSTEADY, job(1.0000001)), status=1).stderr
    assert "not what the job expects: steady[0]" in error


# The fastest config rounds once where the baseline rounds twice.
FUSED = "#pragma OPENCL FP_CONTRACT OFF\n" + SPIN.replace(
    "2 * x[i] + n", "WORK == 1 ? fma(x[i], x[i], -x[i]) : x[i] * x[i] - x[i]"
)


def fused_job(hone, value, **changes):
    job = spin_job(parameters={"WORK": [400, 1, 40]}, **changes)
    job["args"][0]["fill"] = floats(hone, "x.bin", value)
    return job


@pytest.mark.parametrize("value", [0, 3])
def test_captured_data_that_hides_a_change_in_rounding_is_not_trusted(shared, value):
    job = shared.job(FUSED, fused_job(shared, value, **CAPTURED))
    result, trials = tune_trials(shared, job)
    assert (result["config"], result["bits"]) == ({"WORK": 40}, "identical")
    ((outcome, detail),) = [trial[1:] for trial in trials if trial[0] == {"WORK": 1}]
    assert outcome == "wrong" and "on a second set of inputs" in detail


def test_a_result_has_the_worst_bits_of_its_checks_and_says_so(hone):
    job = hone.job(FUSED, fused_job(hone, 0, captured=True))
    words = "bits      differ from the baseline's, within the job's tolerance"
    assert words in hone.run("tune", job, *hone.configs([{"WORK": 1}])).stdout
    assert words in hone.run("show").stdout and "differ" in hone.run("list").stdout
    assert hone.json("show")["results"][0]["bits"] == hone.json("list")["results"][0]["bits"] == "tolerance"


BRITTLE = """
    for (volatile float rest = x[i]; mode == 1 && rest != 0;)
        ;
    if (mode == 2 && x[i] != 0)
        __builtin_trap();
    y[i] = x[i] != 0 ? NAN : 1;
"""


@pytest.mark.parametrize("mode", [0, 1, 2], ids=["nan", "hang", "fault"])
@pytest.mark.pocl("the kernel hangs or faults")
def test_a_baseline_that_cannot_take_perturbed_data_is_checked_on_the_captured(shared, mode):
    source = SPIN.replace("int n)", "int n, int mode)").replace("    y[i] = 2 * x[i] + n;\n", BRITTLE)
    job = fused_job(shared, 0, timeout={"run": 1}, **CAPTURED) | {"parameters": {"WORK": [400, 1]}}
    job["args"].append(scalar("mode", mode))
    result = shared.tune(shared.job(source, job))
    assert result["config"] == {"WORK": 1}
    assert any("only the captured data was checked" in note for note in result["notes"])


ITEMS = """
typedef struct { float weight; int id; char kind; } item;
kernel void k(global item *items, int fault)
{
    int i = get_global_id(0);
    items[i].weight = as_float(0x3f800000 + (fault == 1));
    items[i].id = 0x3f800000 + (fault == 2);
    items[i].kind = 1;
    ((global char *)&items[i])[11] = fault == 3;
}
"""


@pytest.mark.parametrize(("element", "count"), [("uchar", "12 * n"), ("float", "3 * n")])
def test_a_struct_is_compared_by_its_real_lanes_whatever_the_job_gives(shared, element, count):
    job = small_job(buffer("items", element, count, fill=0), scalar("fault", "CASE"), parameters={"CASE": [0, 1, 2, 3]})
    notes, found = judge_cases(shared, ITEMS, job)
    assert (found[1], found[3]) == ("tolerance", "identical") and found[2].startswith("items[0], lane 1,")
    assert any("it is compared as that" in note for note in notes)
