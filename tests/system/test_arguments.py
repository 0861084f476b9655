"""Every kind of argument reaches the kernel intact, which `expect` proves."""

import json

import numpy as np
import pytest
from harness import KERNELS
from kernel_jobs import buffer, check, knobs_of, scalar, small_job, tune_trials

pytestmark = pytest.mark.portable

EVERY_KIND = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct { char tag; float3 place; int ids[2]; } item;
typedef ulong serial;
kernel void k(global ulong *exact, global float *seen, global const item *items, constant short *table,
              global const half *halves, local int *shared, read_only image2d_t flat, read_only image3d_t deep,
              sampler_t edge, const serial most, long least, double tiny, uchar4 bytes, item one, char step)
{
    int i = get_global_id(0) - 32;
    shared[get_local_id(0)] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    step += 1;
    if (i)
        return;
    exact[0] = most;
    exact[1] = least;
    exact[2] = as_ulong(tiny);
    float all[] = {items[2].tag, items[2].place.z, items[2].ids[1], table[3], vload_half(5, halves), shared[7],
                   read_imagef(flat, edge, (int2)(1, 1)).x * 255, read_imagef(flat, edge, (int2)(-1, 1)).y,
                   read_imagei(deep, edge, (int4)(1, 1, 1, 0)).w, bytes.z, one.place.y, one.ids[1], step,
                   get_global_offset(0)};
    for (int j = 0; j < 14; j++)
        seen[j] = all[j];
}
"""
ITEM = [
    {"name": "tag", "type": "char"},
    {"name": "place", "type": "float3"},
    {"name": "ids", "type": "int", "count": 2},
]


def test_every_kind_as_an_argument_and_as_a_constant(shared):
    np.save(shared.folder / "exact.npy", np.array([2**64 - 1, 2**63 + 1, 1], np.uint64))
    np.save(shared.folder / "seen.npy", np.array([12, 15, 17, -3, 1.25, 7, 20, 0, 31, 255, 2.5, -9, -127, 32]))
    shared.write("table.bin", np.array([0, -1, -2, -3], np.int16).tobytes())
    job = small_job(
        buffer("exact", "ulong", 3, expect={"file": "exact.npy"}),
        buffer("seen", "float", 14, expect={"file": "seen.npy"}),
        buffer("items", ITEM, 3, fill={"expr": "i"}),
        buffer("table", "short", 4, fill={"file": "table.bin"}),
        buffer("halves", "half", 8, fill={"expr": "i / 4"}),
        {"name": "shared", "type": "int", "local": 16},
        {"name": "flat", "type": "uchar4", "image": [4, 2], "normalized": True, "fill": {"expr": "i"}},
        {"name": "deep", "type": "int4", "image": [2, 2, 2], "fill": {"expr": "i"}},
        {"name": "edge", "sampler": {"addressing": "clamp"}},
        scalar("most", 2**64 - 1, "ulong"),
        scalar("least", -(2**63) + 1, "long"),
        scalar("tiny", 5e-324, "double"),
        scalar("bytes", [1, 2, 255, 4], "uchar4"),
        scalar("one", {"tag": 1, "place": [0, 2.5, 0], "ids": [0, -9]}, ITEM),
        scalar("step", -128, "char"),
        offset=[32],
        specialize=True,
    )
    scalars = ("most", "least", "tiny", "bytes", "one", "step")
    everything = {f"constant:{name}": True for name in scalars} | {"restrict:buffers": True}
    result, trials = tune_trials(shared, shared.job(EVERY_KIND, job), configs=[everything])
    assert (everything, "ok", "") in trials
    assert not [note for note in result["notes"] if "is named" in note or "not tried" in note]


COPY = "kernel void k(global const int *x, global int *y, float gain) { y[get_global_id(0)] = x[get_global_id(0)]; }"
X, Y, GAIN = buffer("x", "int", fill=1), buffer("y", "int"), scalar("gain", 1, "float")


def test_a_file_of_several_chunks_arrives_whole(shared):
    n = 5 << 19
    np.save(shared.folder / "x.npy", np.arange(n, dtype=">i4") * 3)
    args = [buffer("x", "int", fill={"file": "x.npy"}), buffer("y", "int", expect={"expr": "3 * i"}), GAIN]
    nameless = [{key: value for key, value in arg.items() if key != "name"} for arg in args]
    job = shared.job(COPY, small_job(*nameless, problem={"n": n}))
    assert not [note for note in check(shared, job)["notes"] if "is named" in note]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([X, Y], "the kernel takes 3 arguments: k(__global int* x, __global int* y, float gain)"),
        ([Y, X, GAIN], "args[0]: y is the kernel's argument 1"),
        ([X, Y, scalar("gain", 1)], "args[2]: the job gives gain as int, and the kernel has `float gain`"),
        ([X, scalar("y", 1), GAIN], 'y needs "count", not "value"'),
    ],
)
def test_a_mismatch_with_the_signature_is_named(shared, args, message):
    assert message in shared.run("check", shared.job(COPY, small_job(*args)), status=2).stderr


def test_a_job_saved_on_windows_is_the_same_job(shared):
    plain = shared.job(COPY + "\n// end\n", small_job(X, Y, GAIN))
    for name in ("job.cl", "job.json"):
        text = (shared.folder / name).read_text().replace(", ", ",\n" if name == "job.json" else ", ")
        shared.write(f"windows/{name}", "\ufeff" + text.replace("\n", "\r\n"))
    first, second = (shared.json("check", job) for job in (plain, "windows/job.json"))
    assert (first["key"], first["shape"]) == (second["key"], second["shape"])


def test_a_t1_file_is_tuned(shared):
    shared.write("t1.cl", "kernel void k(global float *y) { y[get_global_id(0)] = SCALE == 3 ? 3 : 2; }")
    values = {"Name": "SCALE", "Type": "int", "Values": "[i + 1 for i in range(1, 4)]", "Default": 2}
    vector = {"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 64, "FillType": "Constant", "FillValue": 0}
    t1 = {
        "ConfigurationSpace": {"TuningParameters": [values], "Conditions": [{"Expression": "SCALE < 4"}]},
        "KernelSpecification": {
            "Language": "OpenCL",
            "KernelName": "k",
            "KernelFile": "t1.cl",
            "GlobalSize": {"X": "64"},
            "LocalSize": {"X": "8"},
            "Arguments": [vector],
        },
    }
    _, trials = tune_trials(shared, shared.write("t1.json", json.dumps(t1)))
    assert {config["SCALE"]: outcome for config, outcome, _ in trials} == {2: "ok", 3: "wrong"}


@pytest.mark.parametrize(
    ("name", "problem", "config"),
    [
        ("blur", ["width=32", "height=32"], {"unroll:blur.cl:10": 4, "constant:radius": True}),
        ("spmv", ["rows=4096"], {"unroll:spmv.cl:10": 4, "restrict:buffers": True, "local[0]": 64}),
    ],
)
def test_an_example_tunes(shared, name, problem, config):
    words = [word for setting in problem for word in ("--problem", setting)]
    result, trials = tune_trials(shared, KERNELS / f"{name}.json", *words, configs=[config])
    assert (config, "ok", "") in trials and result["speedup"] >= 1


def test_each_problem_of_the_example_with_several_can_be_checked(shared):
    shared.run("check", KERNELS / "nearest.json", "--problem", "size=32")


def test_the_reduction_keeps_its_layout_for_a_caller_that_reads_no_parameters(shared):
    job, problem = KERNELS / "reduce.json", ("--problem", "n=1048576")
    other = {"WG": 64, "ITEMS": 16}
    assert knobs_of(check(shared, job, *problem))["ITEMS"] == [1, 2, 4, 8, 16, 32, 64]
    result, trials = tune_trials(shared, job, *problem, configs=[other])
    assert (other, "ok", "") in trials
    plain, reading = (shared.json("lookup", job, *problem, *more) for more in ([], ["--reads-parameters"]))
    assert (plain["config"]["WG"], plain["config"]["ITEMS"], plain["global"]) == (256, 1, [1048576])
    assert (reading["config"]["WG"], reading["local"]) == (result["config"]["WG"], [result["config"]["WG"]])


SHAPES = """
kernel void k(read_only image1d_t line, read_only image1d_buffer_t flat, read_only image1d_array_t lines,
              read_only image2d_array_t planes, global const float *none, write_only image1d_buffer_t copy,
              write_only image2d_array_t layers, global float *y)
{
    int i = get_global_id(0);
    y[i] = read_imagef(line, i).x + 10 * read_imagef(flat, i).x + 100 * read_imagef(lines, (int2)(i, 1)).x +
           1000 * read_imagef(planes, (int4)(i, 1, 2, 0)).x + (none ? none[i] : 0.5f);
    write_imagef(copy, i, (float4)(i));
    write_imagef(layers, (int4)(i, 0, 1, 0), (float4)(i));
}
"""


def image(name, sizes, **more):
    return {"name": name, "type": "float", "image": sizes, "fill": {"expr": "i"}} | more


def test_null_buffers_and_images_of_every_shape(shared):
    job = small_job(
        image("line", [4]),
        image("flat", [4], buffer=True),
        image("lines", [4, 2], array=True),
        image("planes", [4, 2, 3], array=True),
        {"name": "none", "type": "float", "null": True},
        image("copy", [4], buffer=True, fill=9, expect={"expr": "i"}),
        image("layers", [4, 1, 2], array=True, fill=9, expect={"expr": "9 if i < 4 else i - 4"}),
        buffer("y", expect={"expr": "11 * i + 100 * (4 + i) + 1000 * (20 + i) + 0.5"}),
        problem={"n": 4},
        local=[4],
        samples=[{"args": {"none": {"null": None, "count": 4, "fill": 0.5}}}],
    )
    assert check(shared, shared.job(SHAPES, job))["notes"] == []
    shared.run("init", shared.write("shapes.cl", SHAPES))
    assert check(shared, "shapes.json")["baseline_ms"] > 0


@pytest.mark.pocl("it fakes what a driver refuses")
def test_arrays_of_lines_cross_the_host_where_the_driver_will_not_copy_them(hone):
    source = """kernel void k(read_only image1d_array_t from, write_only image1d_array_t to)
        { int i = get_global_id(0); write_imagef(to, (int2)(i, 2), read_imagef(from, (int2)(i, 1))); }"""
    to = image("to", [4, 3], array=True, expect={"expr": "i if i < 8 else i - 4"})
    hone.fake(layers="one")
    job = small_job(image("from", [4, 2], array=True), to, problem={"n": 4}, local=[4])
    assert check(hone, hone.job(source, job))["notes"] == []
