"""`hone init`: drafts that `hone check` takes as they are. These hold on any device."""

import json
import subprocess

from kernel_jobs import check

GEMM = """
typedef float DATA_TYPE;
kernel void clear(global DATA_TYPE *c) { c[get_global_id(0)] = 0; }
kernel void gemm(global DATA_TYPE *a, global DATA_TYPE *b, global DATA_TYPE *c, DATA_TYPE step, int ni, int nj, int nk)
{
    int j = get_global_id(0), i = get_global_id(1);
    if ((i < ni) && (j < nj))
        for (int k = 0; k < nk; k++)
            c[i * nj + j] += step * a[i * nk + k] * b[k * nj + j];
}
"""


def sizes(draft):
    keys = ("count", "value", "local", "image")
    return {arg["name"]: next((arg[key] for key in keys if key in arg), None) for arg in draft["args"]}


def test_sizes_come_from_the_indices_and_no_file_is_overwritten(shared):
    source = shared.write("a/gemm.cl", GEMM)
    done = shared.run("init", source)
    job = shared.folder / "a/gemm.json"
    draft = json.loads(done.stdout)
    assert job.read_text() == done.stdout and "--kernel chooses among clear, gemm" in done.stderr
    assert (draft["source"], draft["kernel"], draft["global"]) == ("gemm.cl", "gemm", ["nj", "ni"])
    assert list(sizes(draft).values()) == ["ni * nk", "nj * nk", "ni * nj", 0.5, "ni", "nj", "nk"]
    assert [arg["type"] for arg in draft["args"]] == ["float"] * 4 + ["int"] * 3
    assert not check(shared, job, "--problem", "ni=8", "--problem", "nj=24", "--problem", "nk=5")["notes"]

    assert json.loads(source.with_suffix(".clear.json").read_text())["kernel"] == "clear"
    assert "the draft is not saved" in shared.run("init", source, "--kernel", "clear").stderr
    assert "File exists" in shared.run("init", source, "--output", job, status=1).stderr
    assert job.read_text() == done.stdout


def test_redirected_output_is_the_only_copy_and_finds_its_source(shared):
    source, job = shared.write("b/gemm.cl", GEMM), shared.write("elsewhere/job.json", "")
    with job.open("w") as output:
        shared.run("init", source, capture_output=False, stdout=output, stderr=subprocess.DEVNULL)
    assert json.loads(job.read_text())["source"] == "../b/gemm.cl"
    assert not source.with_suffix(".json").exists()


MACROS = """
#include "defaults.h"
typedef struct { short id; REAL weights[3]; } record;
kernel void gather(global const record *records, global const int *order, global REAL *sums, local REAL *part, uint n)
{
    uint i = get_group_id(0) * BLOCK + get_local_id(0);
    part[get_local_id(0)] = 0;
    if (i < n)
        part[get_local_id(0)] = records[order[i]].weights[1] * (FAST ? 2 : 1 + 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[get_group_id(0)] = part[0] + DEAD;
}
"""
DEFAULTS = """
#ifndef FAST
#define FAST 1
#endif
#ifndef UNUSED
#define UNUSED 8
#endif
#if 0
#ifndef DEAD
#define DEAD 2
#endif
#else
#define DEAD 3
#endif
"""


def test_macros_structs_indices_and_local_memory(shared):
    shared.write("c/my headers/defaults.h", DEFAULTS)
    shared.write("c/gather.cl", MACROS)
    draft = shared.json("init", "c/gather.cl", "--options", "-I 'c/my headers'", "--output", "c/job.json")
    assert draft["options"] == '-DREAL=float -I "my headers"'
    assert draft["parameters"] == {"BLOCK": [16, 8, 32, 64], "FAST": [1, 2, 4]}
    assert (draft["global"], draft["local"]) == (["round_up(n, BLOCK)"], ["BLOCK"])
    assert sizes(draft) == {"records": "n", "order": "n", "sums": "ceil_div(n, 16)", "part": "BLOCK", "n": "n"}
    assert draft["args"][0]["type"] == [
        {"name": "id", "type": "short"},
        {"name": "weights", "type": "float", "count": 3},
    ]
    assert draft["args"][1]["fill"] == {"min": 0, "max": "n - 1"}
    assert check(shared, "c/job.json", "--problem", "n=1000")["baseline_ms"] > 0


def test_a_computed_include_is_found_in_an_include_folder(shared):
    shared.write("e/o'neill/real.h", "typedef double DATA_TYPE;\n")
    source = GEMM.replace("typedef float DATA_TYPE;", '#define NAME "real.h"\n#include NAME')
    draft = shared.json("init", shared.write("e/gemm.cl", source), "--options", '-I "e/o\'neill"')
    assert (draft["args"][0]["type"], draft["options"]) == ("double", '-I "o\'neill"')


IMAGES = """
kernel void shade(read_only image2d_t in, write_only image2d_t out, sampler_t s, int width, int height,
                  global const float (*const gains)[3])
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    write_imagef(out, (int2)(x, y), convert_float4(read_imageui(in, s, (int2)(x, y))) * gains[1][2]);
}
"""


def test_images_and_samplers(shared):
    draft = shared.json("init", shared.write("shade.cl", IMAGES))
    assert [arg.get("type") for arg in draft["args"]] == ["uint4", "float4", None, "int", "int", "float"]
    assert sizes(draft)["gains"] == 6
    assert sizes(draft)["in"] == sizes(draft)["out"] == draft["global"] == ["width", "height"]
    assert check(shared, "shade.json", "--problem", "height=8")["baseline_ms"] > 0


def test_each_kernel_gets_a_draft_that_tunes_only_its_own_macros(shared):
    source = "kernel void fill(global int *y) { y[0] = 1; }\nkernel void pair(global int *y) { y[0] = TILE; }"
    path = shared.write("pair.cl", source)
    shared.run("init", path)
    pair, fill = (json.loads(path.with_suffix(suffix).read_text()) for suffix in (".json", ".fill.json"))
    assert (pair["kernel"], fill["kernel"]) == ("pair", "fill")
    assert len(pair["parameters"]["TILE"]) > 1 and fill["parameters"]["TILE"] == pair["parameters"]["TILE"][:1]


def test_macros_in_lower_case_are_told_from_slips(shared):
    source = "kernel void k(global int *y) { int t[depth]; t[0] = num_blocks; y[items] = t[0] * items; }"
    draft = shared.json("init", shared.write("lower.cl", source))
    assert set(draft["parameters"]) == {"depth", "num_blocks", "items"}


def test_slips_are_named(shared):
    shared.write("slip.cl", "kernel void k(global int *y)\n{ y[0] = cuont; }")
    error = shared.run("init", "slip.cl", status=2).stderr
    assert "slip.cl:2" in error and "cuont" in error
    assert "absent.cl: No such file" in shared.run("init", "absent.cl", status=2).stderr
    error = shared.run("init", shared.write("d/gemm.cl", GEMM), "--kernel", "gem", status=2).stderr
    assert 'no kernel "gem" (it has: clear gemm)' in error


HALO = """
typedef struct { int width, height; float gain; } frame;
float at(global const float *image, int width, int2 p) { return *(image + p.y * width + p.x); }
kernel void smooth(global const float *in, constant float *taps, global float *out, frame f, int radius)
{
    int2 here = (int2)(get_global_id(0), get_global_id(1));
    float sum = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
            sum += *taps++ * at(in, f.width, here + (int2)(dx, dy));
    out[here.y * f.width + here.x] = sum * f.gain;
}
"""


def test_a_halo_is_left_out_of_the_launch(shared):
    draft = shared.json("init", shared.write("smooth.cl", HALO))
    assert draft["global"] == ["width - 2 * radius", "height - 2 * radius"] and draft["offset"] == ["radius"] * 2
    assert sizes(draft) == {
        "in": "height * width",
        "taps": "4 * radius * radius + 4 * radius + 1",
        "out": "height * width",
        "f": {"width": "width", "height": "height", "gain": 0.5},
        "radius": "radius",
    }
    assert check(shared, "smooth.json", "--problem", "height=11")["baseline_ms"] > 0


SPARSE = """
#ifndef ROWS_EACH
#define ROWS_EACH 2
#endif
__attribute__((reqd_work_group_size(lane_count, 1, 1)))
kernel void sparse(global const uint *starts, global const uint *columns, global const float *x, global float *y, int n)
{
    for (int k = 0; k < ROWS_EACH; k++) {
        int row = (get_group_id(0) * ROWS_EACH + k) * lane_count + get_local_id(0);
        if (row >= n) return;
        for (uint i = starts[row]; i < starts[row + 1]; i++)
            y[row] += x[columns[i]];
    }
}
"""


def test_indices_from_data_are_valid_and_the_launch_follows_its_macros(shared):
    draft = shared.json("init", shared.write("sparse.cl", SPARSE))
    assert (draft["global"], draft["local"]) == (["round_up(ceil_div(n, ROWS_EACH), lane_count)"], ["lane_count"])
    assert list(sizes(draft).values()) == ["n + 1", "8 * n", "n", "n", "n"]
    assert [arg["fill"] for arg in draft["args"][:2]] == [{"expr": "min(8 * i, 8 * n)"}, {"min": 0, "max": "n - 1"}]
    assert check(shared, "sparse.json", "--problem", "n=99")["baseline_ms"] > 0


def test_a_kernel_that_cannot_be_read_is_drafted_from_the_drivers_word(shared):
    chain = " + ".join(["1"] * 2500)
    source = f"kernel void deep(global int4 *a, int count) {{ a[get_global_id(0)] = {chain}; }}"
    done = shared.run("init", shared.write("deep.cl", source))
    assert "could not be read" in done.stderr and "nested" in done.stderr
    draft = json.loads(done.stdout)
    assert (draft["args"][0]["type"], draft["args"][0]["count"], draft["global"]) == ("int4", "count", ["count"])
