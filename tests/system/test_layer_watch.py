"""Serving at other sizes, and the watch. A fault planted in the stored variant also shows where that ran."""

import subprocess
from pathlib import Path

import pytest
from test_layer import APP, LAYER, under

WATCHED = [*APP[:-1], Path(__file__).with_name("layer_watch.py")]


def alone(hone, *scenes):
    env = hone.env | {"OPENCL_LAYERS": str(LAYER)}
    return subprocess.check_output([*WATCHED, *scenes], env=env, cwd=hone.folder, text=True, timeout=200).split()


def watched(hone, *scenes):
    done, summary = under(hone, "--no-tune", *WATCHED, *scenes)
    return done.stdout.split(), summary, done.stderr


@pytest.fixture(scope="module")
def sources(shared):
    """Tunes the kernel at 256, and gives each variant's source."""
    path = shared.folder / under(shared, *WATCHED, "clean:256", command="capture")[1]["jobs"][0]["path"]
    shared.tune(path, *shared.configs([{"constant:d": True}]))
    return shared.sql("SELECT source, rank FROM variant WHERE source IS NOT NULL")


@pytest.fixture
def plant(shared, sources):
    def replace(text):
        shared.sql("DELETE FROM withdrawal")
        shared.sql("DELETE FROM raced WHERE watcher >= 0")
        for source, rank in sources:
            assert "v = 111;" in source
            changed = source.replace("v = 111;", text)
            shared.sql("UPDATE variant SET source = ?, binary = NULL, checksum = NULL WHERE rank = ?", changed, rank)

    replace("v = 222;")
    return replace


@pytest.mark.cores
def test_the_layer_alone_serves_only_near_a_size_that_was_raced(shared, plant):
    assert alone(shared, "branch:256", "branch:400", "branch:8192") == ["wrong", "wrong", "right"]
    lines, summary, _ = watched(shared, "threads:8192", "unrepeatable:32768")
    assert (lines, summary["k"]["tuned_launches"], summary["withdrawn"]) == (["right"] * 2, 5, [])
    assert alone(shared, "branch:8192") == ["wrong"]


@pytest.mark.parametrize("scene", ["branch:512", "aliased:8192"])
def test_a_fault_in_a_new_range_is_caught_before_the_program_sees_it(shared, plant, scene):
    lines, summary, told = watched(shared, scene, "branch:256")
    assert (lines, summary["k"]["tuned_launches"]) == (["right"] * 2, 0)
    (row,) = summary["withdrawn"]
    assert row["for_good"] and "[0] is 22" in row["reason"] and row["reason"] in told
    assert alone(shared, "branch:256") == ["right"]


def test_a_rare_sample_catches_a_fault_in_a_range_that_was_raced(shared, plant):
    lines, summary, _ = watched(shared, "until_sampled:256")
    assert lines == ["right"] and [row["for_good"] for row in summary["withdrawn"]] == [True]


def test_a_far_launch_that_cannot_be_watched_runs_the_original(shared, plant):
    lines, summary, _ = watched(shared, "gated:8192")
    assert (lines, summary["k"]["tuned_launches"], summary["withdrawn"]) == (["right"], 0, [])
    assert "user event" in summary["k"]["reason"]


def test_a_variant_for_one_launch_is_not_said_to_be_slower_at_another(shared, plant):
    wide = shared.sql("SELECT rank FROM variant WHERE any_size")
    shared.sql("UPDATE variant SET any_size = 0")
    try:
        lines, summary, _ = watched(shared, "branch:8192")
    finally:
        for (rank,) in wide:
            shared.sql("UPDATE variant SET any_size = 1 WHERE rank = ?", rank)
    assert (lines, summary["k"]["reason"]) == (["right"], "it was tuned only for other sizes")


def test_a_variant_that_loses_is_withdrawn_for_that_range(shared, plant):
    plant("{ v = 111; for (volatile int idle = 0; idle < 1000000; idle++); }")
    lines, summary, _ = watched(shared, "branch:64", "branch:64", "clean:256")
    assert (lines, summary["k"]["tuned_launches"]) == (["right"] * 3, 1)
    assert [(row["for_good"], row["range"].split(",")[0]) for row in summary["withdrawn"]] == [(False, "64-127")]
    summary = watched(shared, "clean:64", "clean:256")[1]
    assert (summary["k"]["tuned_launches"], summary["withdrawn"]) == (1, [])
