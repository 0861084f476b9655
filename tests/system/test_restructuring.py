"""Restructured variants, from a job to a launch. What the transforms print is tested with the reader."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from harness import until
from kernel_jobs import buffer, check, knobs_of, scalar, small_job, tune_trials
from library_probe import ACCEPT_NEAREST, BASELINE, FALLBACK, NEAREST, TUNED, App
from test_layer import APP, alone, under

pytestmark = pytest.mark.portable

N, TURNS = 16384, 100  # more work-groups than a GPU runs at once
# Jammed work-items share the chain of steps, so eight of them take about the time of one.
CHAIN = """
kernel void k(global const uint *x, global uint *y, int turns)
{
    int i = get_global_id(0);
    uint chain = 1, sum = 0;
    for (int t = 0; t < turns; t++) {
        chain = (chain * chain + t) % (turns + 7) * 40503 % (t + 11);
        sum += chain ^ x[i];
    }
    y[i] = sum;
}
"""
CHAIN_JOB = small_job(
    buffer("x", "uint", fill={"max": 999}),
    buffer("y", "uint"),
    scalar("turns", TURNS),
    restructure=True,
    local=[1],
    problem={"n": N},
)
SUMS = """
kernel void k(global const float *x, global float *y, int n)
{
    int i = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < n; j++)
        sum += x[mad24(i, n, j)];
    y[i] = sum;
}
"""
SUMS_JOB = small_job(buffer("x", count="n * n"), buffer("y"), scalar("n", "n"), problem={"n": 48}, unroll=True)


def pinned(knobs, plan):
    return {"restructure:version": knobs["restructure:version"][-1]} | plan


@pytest.fixture(scope="module")
def tuned(shared):
    job = shared.job(CHAIN, CHAIN_JOB, "chain")
    config = pinned(knobs_of(check(shared, job)), {"jam[0]": 8, "group[0]": 32})
    result, trials = tune_trials(shared, job, configs=[config])
    assert (config, "ok", "") in trials and result["config"]["jam[0]"] == 8
    # Its form for any size is as quick, so noise would decide which of the two is served first.
    shared.run("stop")
    shared.sql("UPDATE raced SET speedup = ? WHERE speedup > 1", result["speedup"])
    shared.start()
    return job


def test_a_restructured_result_is_explained(shared, tuned):
    shown = shared.run("show", tuned).stdout
    assert "jam: each work-item does the work of 8 along dimension 0" in shown
    assert f"the original is launched with global [{N}]" in shown
    refusals = shared.json("show", tuned)["results"][0]["not_restructured"]
    assert "chain.cl:" in next(entry["reason"] for entry in refusals if entry["transform"] == "spread")
    assert all(entry["reason"] in shown for entry in refusals)
    assert f"// launch    global [{N // 8}], local [32]" in shared.run("show", tuned, "--source").stdout
    assert "--source" in shared.run("show", tuned, "--diff").stdout


def test_the_library_runs_it_for_its_own_launch_and_its_wider_form_near_that(shared, tuned):
    with App(shared) as app:
        assert app.job(tuned).create()["status"] == 0
        x, outputs = app.buffer(N), []
        launches = (), (N, 1), (N, 2), (N // 2, 1), (N // 64, 1)
        for sizes, variant in zip(launches, (TUNED, TUNED, FALLBACK, FALLBACK, BASELINE), strict=True):
            y = app.buffer(N)
            for index, kind, value in (0, "buffer", x), (1, "buffer", y), (2, "int", TURNS):
                assert app.set(index, kind, value)["status"] == 0
            assert app.enqueue(*sizes)["variant"] == variant
            outputs.append(app.read(y, N))
        assert outputs[0] == outputs[1] == outputs[2] != outputs[3]
        assert outputs[3][: N // 2] == outputs[0][: N // 2] and outputs[4][: N // 64] == outputs[0][: N // 64]
        assert app.job(tuned, ACCEPT_NEAREST, n=2 * N).lookup()["match"] == NEAREST
    nearest = shared.json("lookup", tuned, "--problem", f"n={2 * N}")
    assert (nearest["global"], nearest["assumptions"]) == ([2 * N], [])


def test_it_travels_in_a_bundle(shared, tuned, hone):
    shared.run("export", "--output", hone.folder / "bundle")
    hone.run("import", hone.folder / "bundle")
    found = hone.json("lookup", tuned)
    assert (found["match"], found["global"], found["assumptions"][0]["kind"]) == ("exact", [N // 8], "launch")


def test_transforms_compose_with_hints_and_a_split_needs_a_tolerance(shared):
    job = shared.job(SUMS, SUMS_JOB | {"specialize": True}, "sums")
    knobs = knobs_of(check(shared, job))
    hints = {"constant:n": True, "restrict:buffers": True, "unroll:sums.cl:6": 4, "multiply:plain": True}
    plans = {"group[0]": 16, "stage:turns": 8, "stage:fetchers": 2} | hints, {"group[0]": 8, "split:parts": 4}
    configs = [pinned(knobs, plan) for plan in plans]
    _, trials = tune_trials(shared, job, configs=configs)
    assert all((config, "ok", "") in trials for config in configs)

    exact = check(shared, shared.job(SUMS, SUMS_JOB | {"specialize": True, "tolerance": "exact"}, "sums"))
    assert "split:parts" not in knobs_of(exact) and exact["tolerance_opens_split"]
    assert not any("split" in note for note in exact["notes"])


# Jammed, the groups that stay are those in a mask. PoCL goes wrong where a test of it holds the barrier.
ONE_GROUP_LEAVES = """
kernel void k(global const float *x, global float *y, int n)
{
    local float tile[2];
    int i = get_global_id(0), row = get_global_id(1), me = get_local_id(0);
    if (get_group_id(0) + get_num_groups(0) * get_group_id(1) == 1) return;
    tile[me] = x[me];
    barrier(CLK_LOCAL_MEM_FENCE);
    float other = tile[(me + 1) % 2];
    if (i < n) y[row * 8 + i] = other;
}
"""


def test_groups_are_jammed_though_one_returns_before_a_barrier(shared):
    launch = {"problem": {"n": 7}, "global": [8, 4], "local": [2, 1], "restructure": True}
    arguments = buffer("x"), buffer("y", count=32), scalar("n", "n")
    job = shared.job(ONE_GROUP_LEAVES, small_job(*arguments, **launch), "leaves")
    configs = [pinned(knobs_of(check(shared, job)), {jam: 2}) for jam in ("jam[0]", "jam[1]")]
    _, trials = tune_trials(shared, job, configs=configs)
    assert all((config, "ok", "") in trials for config in configs), trials


# PoCL goes wrong where the loop over strips shrinks to a condition around a barrier.
ONE_STRIP = """
kernel void k(global int *y, global const int *a, global const int *b, int n, int base)
{
    int i = get_global_id(0);
    if (i < n)
        for (int j = 0; j < 8; j++)
            y[j * n + i + base] = y[2 * n + i + base] + a[i * 8 + j + base] * b[i * 8 + j];
}
"""


def test_a_loop_of_one_strip_is_staged_up_to_the_edge_of_the_data(shared):
    arguments = *(buffer(name, "int", fill={"max": 99}) for name in "yab"), scalar("n", 4), scalar("base", 4)
    job = shared.job(ONE_STRIP, small_job(*arguments, restructure=True) | {"global": [6], "local": [2]}, "strip")
    plan = {"group[0]": 2, "jam[0]": 4, "jam:adjacent": 4, "stage:turns": 8}
    config = pinned(knobs_of(check(shared, job)), plan)
    _, trials = tune_trials(shared, job, configs=[config])
    assert (config, "ok", "") in trials, trials


def children_of(daemon, name):
    pids = Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text().split()
    with contextlib.suppress(OSError):
        return [int(pid) for pid in pids if Path(f"/proc/{pid}/comm").read_text().strip() == name]
    return []


@pytest.mark.cold
@pytest.mark.pocl("it tests the daemon's processes")
def test_the_search_starts_with_plans_and_outlives_its_reader(hone):
    device = {"name": "one unit"}  # or so small a launch gets no proposal
    hone.fake(hold="-cl-kernel-arg-info", **device)
    daemon = hone.start()
    hone.run("tune", hone.job(SUMS, SUMS_JOB), "--trials", 3, "--budget", 600, "--detach")
    # The baseline is built once the kernel has been read.
    until(lambda: list(hone.home.glob("cache/*/held")))
    (reader,) = children_of(daemon, "hone-reader")
    os.kill(reader, signal.SIGKILL)
    hone.fake(**device)
    until(lambda: hone.json("jobs")["jobs"][0]["state"] == "done")
    rows = hone.sql("SELECT config, outcome FROM trial WHERE stage = 'search' AND config <> '{}'")
    assert [("restructure:version" in config, outcome in ("ok", "duplicate")) for config, outcome in rows] == [
        (True, True)
    ] * 2
    until(lambda: not children_of(daemon, "hone-reader"))


def test_an_unchanged_program_is_restructured_and_told_what_a_tolerance_would_open(hone):
    first, summary = under(hone, "--budget", 600, "--trials", 3, *APP, "chain")
    assert summary["jobs"][0]["results"][0]["config"]["restructure:version"]
    assert "with --tolerance, work-items could share the sums of chain" in first.stderr
    second, summary = under(hone, "--detach", *APP, "chain", "shorter_chain")
    assert (summary["chain"]["launches"], summary["chain"]["tuned_launches"]) == (2, 2)
    whole, shorter = second.stdout.split()
    assert whole == first.stdout.strip() != shorter


def test_a_kernel_that_works_out_its_global_id_gets_other_groups_but_only_in_place_of_its_own(hone):
    scenes = "generated_chain", "other_generated_chains"
    first, summary = under(hone, "--budget", 600, "--trials", 3, *APP, scenes[0])
    assert "group[0]" in summary["jobs"][0]["results"][0]["config"]
    # One with hints alone is right for any group, and would serve the last launch.
    hone.sql("DELETE FROM variant WHERE config NOT LIKE '%restructure:version%' AND config <> '{}'")
    second, summary = under(hone, "--no-tune", *APP, *scenes)
    assert (summary["generated"]["launches"], summary["generated"]["tuned_launches"]) == (3, 2)
    assert second.stdout.split() == alone(hone, *scenes, layer=None) and second.stdout.startswith(first.stdout)
