"""A captured job is the launch that the program made: its build, its arguments' real types, and its bits."""

import json

import pytest
from test_layer import APP, alone, under


def capture(hone, *scenes, **variables):
    """What the program printed, its one job, and that job's path."""
    done, summary = under(hone, *APP, *scenes, command="capture", env=hone.env | variables)
    (entry,) = summary["jobs"]
    path = hone.folder / entry["path"]
    return done, json.loads(path.read_text()), path


def types_of(job):
    return {arg["name"]: (arg.get("type"), arg.get("count", arg.get("local"))) for arg in job["args"]}


def test_workers_build_with_the_programs_flags_and_never_the_daemons(hone):
    """`hone check` holds the baseline to the output that the program got."""
    plain = hone.env
    hone.env = plain | {"POCL_EXTRA_BUILD_FLAGS": "-DGAIN=5"}
    hone.start()
    hone.env = plain
    done, job, path = capture(hone, "gain")
    assert done.stdout == "1\n" and "environment" not in job
    keys = {hone.json("check", path, env=plain | {"POCL_EXTRA_BUILD_FLAGS": "-DGAIN=7"})["key"]}
    done, job, path = capture(hone, "gain", POCL_EXTRA_BUILD_FLAGS="-DGAIN=3")
    assert done.stdout == "3\n" and job["environment"] == {"POCL_EXTRA_BUILD_FLAGS": "-DGAIN=3"}
    keys.add(hone.json("check", path)["key"])
    assert len(keys) == 2

    del job["captured"], job["environment"]
    path.write_text(json.dumps(job))
    assert hone.json("check", path, env=plain | {"POCL_EXTRA_BUILD_FLAGS": "-DGAIN=3"})["key"] in keys
    assert "changed POCL_EXTRA_BUILD_FLAGS" in under(hone, *APP, "gain_set_late")[1]["gain"]["reason"]


def test_an_include_is_the_file_that_the_driver_opens(hone):
    hone.write("src/kernels/common.h", '#include "../config.h"\n#include "other.h"\n')
    hone.write("src/config.h", "#define GAIN 3\n")
    hone.write("config.h", "#define GAIN 2\n")
    hone.write("more/other.h", "")
    (hone.folder / "kernels").symlink_to("src/kernels")
    flags = {"POCL_EXTRA_BUILD_FLAGS": "-I kernels -Imore"}
    done, _, path = capture(hone, "gain_from_header", **flags)
    assert done.stdout == "3\n" and "#define GAIN 3" in path.with_name("program.cl").read_text()

    hone.write("other.h", "")
    summary = under(hone, *APP, "gain_from_header", env=hone.env | flags)[1]
    assert summary["jobs"] == [] and "may mean other.h or" in summary["gain"]["reason"]


@pytest.mark.portable
def test_arguments_have_their_real_types(shared):
    _, job, path = capture(shared, "lookalikes")
    body = [{"name": "mass", "type": "float"}, {"name": "tag", "type": "short"}]
    assert types_of(job) == {
        "y": ("float", 8),
        "bodies": (body, 8),
        "ragged": ("uchar", 12),
        "any": ("uchar", 1024),
        "tile": ("float", 2),
        "size": ([{"name": "w", "type": "int"}, {"name": "h", "type": "int"}], None),
        "cookie": ("ulong", None),
        "bias": ("float", None),
    }
    assert job["problem"]["bias"] == 2 and "cookie" not in job["specialize"]
    shared.run("check", path)


def test_a_source_that_clang_refuses_has_the_drivers_names_and_no_other_group_size(shared):
    done, job, path = capture(shared, "unreadable")
    assert "lookalikes could not be read" in done.stderr and "_cl_min" in done.stderr
    types = types_of(job)
    assert (types["y"], types["size"], types["cookie"]) == (("uchar", 32), (None, None), ("ulong", None))
    assert "parameters" not in job
    shared.run("check", path)


@pytest.mark.portable
def test_a_null_buffer_is_told_from_local_memory(shared):
    _, job, path = capture(shared, "null")
    assert job["args"][1] == {"name": "y", "type": "int", "null": True}
    shared.run("check", path)


@pytest.mark.cold
def test_a_programs_kernels_share_one_build_and_one_copy_of_its_source(hone):
    assert under(hone, *APP, "many", command="capture")[0].stdout.split() == ["1", "1", "3"]


@pytest.mark.portable
def test_other_bits_are_served_only_to_a_run_that_allows_them(hone):
    def run(*options, **variables):
        done, summary = under(hone, *options, *APP, "drift", env=hone.env | variables)
        return done.stdout.strip(), len(summary["jobs"]), summary["drift"]["bits"]

    assert run("--budget", 600, "--trials", 2) == ("same", 1, None)
    assert run("--budget", 600, "--trials", 2, "--tolerance", "1e-4")[:2] == ("same", 1)
    assert run("--no-tune", "--tolerance", "1e-4") == ("drifted", 0, "tolerance")
    assert run("--no-tune", HONE_TOLERANCE="1e-4")[:2] == ("same", 0)
    assert alone(hone, "drift", HONE_TOLERANCE="1e-3") == ["drifted"]
    assert alone(hone, "drift", HONE_TOLERANCE="1e-5") == alone(hone, "drift") == ["same"]
