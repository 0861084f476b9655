"""Tuning, from a job file to a stored result."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import BIN, SPIN, on_any_driver, spin_job, until
from idling import with_idle

OUTCOMES = ["ok", "wrong", "build_failed", "launch_failed", "crashed", "timed_out", "duplicate"]

TROUBLE = """
__kernel void spin(__global const float *x, __global float *y, int n)
{
    int i = get_global_id(0);
    volatile float idle = 0;
#if MODE == 0
    for (int k = 0; k < 4000; k++)
        idle += 1;
#elif MODE == 1
    if (i == 200)
        return;
#elif MODE == 2
    this does not build
#elif MODE == 4
    ((__global volatile float *)y)[1L << 44] = 1;
#elif MODE == 5
    while (idle < 1)
        ;
#elif MODE == 6
    for (int k = 0; k < 100; k++)
        idle += 1;
#endif
    y[i] = 2 * x[i] + n;
}
"""

# It idles unless the compiler knows that writing y leaves x alone. `unused` gains nothing.
ALIASED = with_idle("""
__kernel void spin(__global const int *x, __global int *y, int n, int unused)
{
    int i = get_global_id(0), before = x[i];
    y[i] = n;
    y[i] += idle(x[i] - before, 4000);
}
""")


def counts(**given):
    return dict.fromkeys(OUTCOMES, 0) | given


def test_a_config_that_fails_costs_one_trial_and_the_job_goes_on(hone):
    job = spin_job(parameters={"MODE": {"from": 0, "to": 6}}, local=["48 if MODE == 3 else 16"], timeout={"run": 3})
    result = hone.tune(hone.job(TROUBLE, job), "--strategy", "exhaustive")
    assert result["trials"] == counts(ok=2, wrong=1, build_failed=1, launch_failed=1, crashed=1, timed_out=1)
    assert result["config"] == {"MODE": 6}
    assert result["speedup"] > 2
    assert abs(result["speedup"] * result["best_ms"] / result["baseline_ms"] - 1) < 1e-9
    rows = hone.sql("SELECT json_extract(config, '$.MODE'), outcome, detail FROM trials")
    details = {mode: (outcome, detail) for mode, outcome, detail in rows}
    assert details[1][0] == "wrong" and details[1][1].startswith("y[200] is ")
    assert details[2][0] == "build_failed" and "job.cl:13" in details[2][1]
    assert [details[mode][0] for mode in (3, 4, 5)] == ["launch_failed", "crashed", "timed_out"]


@pytest.mark.portable
def test_trials_are_reused_and_a_result_follows_the_space(hone):
    path = hone.job(job=spin_job(parameters={"WORK": [100, 20]}))
    assert hone.tune(path)["trials"] == counts(ok=2)
    again = hone.tune(path)
    assert (again["trials"], again["reused"], again["config"]) == (counts(), 2, {"WORK": 20})

    wider = hone.tune(hone.job(job=spin_job(parameters={"WORK": [100, 20, 1]})))
    assert (wider["trials"], wider["reused"], wider["config"]) == (counts(ok=1), 2, {"WORK": 1})

    narrower = hone.tune(hone.job(job=spin_job(parameters={"WORK": [100, 20]})))
    assert (narrower["trials"], narrower["config"]) == (counts(), {"WORK": 20})
    assert [result["config"] for result in hone.json("list")["results"]] == [{"WORK": 20}]

    other_inputs = spin_job(parameters={"WORK": [100, 20]})
    other_inputs["args"][0]["fill"] = {"min": 1, "max": 2}
    assert hone.tune(hone.job(job=other_inputs))["trials"] == counts(ok=2)


@pytest.mark.portable
def test_an_assumption_stays_only_if_it_pays(hone):
    job = spin_job(parameters={}, specialize=["x", "y", "unused"])
    for buffer in job["args"][:2]:
        buffer |= {"type": "int", "fill": 1}
    job["args"].append({"name": "unused", "type": "int", "value": 7})
    path = hone.job(ALIASED, job)
    result = hone.tune(path, *hone.configs([{"constant:unused": True, "restrict:buffers": True}]))
    assert on_any_driver(result["config"]) == {"constant:unused": False, "restrict:buffers": True}
    assert [change["text"] for change in result["changes"]] == ["buffers declared not to overlap (restrict)"]
    found = hone.json("lookup", path)
    assert found["assumptions"] == [{"kind": "no_overlap", "args": ["x", "y"]}]
    assert "restrict" in found["source"]


@pytest.mark.portable
def test_the_baseline_is_kept_where_nothing_beats_it(hone):
    result = hone.tune(hone.job(job=spin_job(parameters={"WORK": [1, 30, 60]})))
    assert (result["config"], result["speedup"], result["changes"]) == ({"WORK": 1}, 1, [])


@pytest.mark.portable
def test_launch_sizes_share_a_build_and_equal_binaries_are_timed_once(hone):
    source = SPIN.replace("int i =", "int spare = SPARE;\n    int i =")
    job = spin_job(parameters={"WORK": [1], "GROUP": [16, 32, 64], "SPARE": [0, 1]}, local=["GROUP"])
    result = hone.tune(hone.job(source, job))
    assert result["trials"] == counts(ok=3, duplicate=3)
    builds = hone.sql("SELECT count(DISTINCT build_ms) FROM trials")
    assert builds == [(2,)]
    assert any("SPARE" in note for note in result["notes"])


@pytest.mark.portable
def test_the_work_group_size_is_a_knob_where_the_job_leaves_it_open(hone):
    job = spin_job(parameters={"WORK": [1]})
    del job["local"]
    result = hone.tune(hone.job(job=job), "--trials", 4, "--strategy", "random", "--seed", 3)
    assert sum(result["trials"].values()) == 4
    sizes = [size for (size,) in hone.sql("""SELECT json_extract(config, '$."local[0]"') FROM trials ORDER BY id""")]
    assert sizes[0] is None and len(set(sizes)) == 4 and all(256 % size == 0 for size in sizes[1:])


@pytest.mark.cores
def test_two_devices_are_tuned_side_by_side_for_each_problem(hone):
    hone.env["POCL_DEVICES"] = "pthread basic"
    results = hone.json("tune", hone.job(job=spin_job(problem=[{"n": 128}, {"n": 256}])))["results"]
    names = [device["device"] for device in hone.json("devices")["devices"]]
    assert sorted((result["device"], result["problem"]["n"]) for result in results) == sorted(
        (name, n) for name in names for n in (128, 256)
    )
    assert len(set(names)) == 2 and all(result["config"] == {"WORK": 1} for result in results)
    order = [device for (device,) in hone.sql("SELECT device FROM trials ORDER BY id")]
    assert len(set(order[:4])) == 2


def test_identical_devices_share_one_search(hone):
    hone.env["POCL_DEVICES"] = "basic basic"
    hone.fake(type="gpu")
    job = spin_job(parameters={"WORK": [1], "GROUP": [1, 2, 4, 8, 16, 32, 64, 128]}, local=["GROUP"])
    assert len(hone.json("devices")["devices"]) == 2
    assert hone.tune(hone.job(job=job))["trials"] == counts(ok=8)


def test_earlier_trials_lead_the_search_after_an_edit(hone):
    # Launch sizes alone, so that one build serves all: one size in 40 is fast.
    source = SPIN.replace("WORK * 100", "(get_global_size(1) == 29 ? 0 : 30000 / (int)get_global_size(1))")
    job = spin_job(parameters={"ROWS": {"from": 1, "to": 40}}, problem={"n": 16}, local=[16, 1]) | {
        "global": ["n", "ROWS"]
    }
    assert hone.tune(hone.job(source, job), "--strategy", "exhaustive")["config"] == {"ROWS": 29}
    edited = hone.tune(hone.job("// An edit.\n" + source, job), "--trials", 2)
    assert (edited["config"], edited["reused"]) == ({"ROWS": 29}, 0)


def test_ctrl_c_cancels_and_keeps_the_trials(hone):
    path = hone.job(job=spin_job(parameters={"WORK": {"from": 1, "to": 500}}))
    tuning = subprocess.Popen([BIN / "hone", "tune", path], env=hone.env, stderr=subprocess.PIPE, text=True)
    until(lambda: [job for job in hone.json("jobs")["jobs"] if job["trials"] >= 2])
    tuning.send_signal(signal.SIGINT)
    assert "cancelled" in tuning.communicate(timeout=60)[1]
    assert tuning.returncode == 1
    (job,) = hone.json("jobs")["jobs"]
    assert job["state"] == "cancelled" and job["trials"] >= 2
    assert hone.json("list")["results"] == []
    assert hone.json("status")["workers"] == 0


def test_the_budget_ends_a_search(hone):
    """No machine makes four thousand builds in a second."""
    job = hone.job(job=spin_job(parameters={"WORK": [1], "SPARE": {"from": 1, "to": 4000}}))
    result = hone.tune(job, "--budget", 1, "--strategy", "exhaustive")
    assert result["stopped"] == "the time ran out" and result["unfinished"]


def test_a_driver_that_cannot_tell_the_signature_still_tunes(hone):
    hone.fake(refuse="-cl-kernel-arg-info")
    (result,) = hone.json("check", hone.job(job=spin_job(specialize=True)))["results"]
    assert [knob["name"] for knob in result["knobs"]] == ["WORK", "constant:n", "restrict:buffers"]


@pytest.mark.cores
def test_a_slow_build_holds_up_only_the_configs_that_need_it(hone):
    hone.fake(hold="-DWORK=2")
    hone.start("--builders", 2)
    groups = [1, 2, 4, 8, 16, 32]
    job = spin_job(parameters={"WORK": [1, 2], "GROUP": groups}, local=["GROUP"])
    held_first = [{"WORK": work, "GROUP": group} for work in (2, 1) for group in groups]
    number = hone.json("tune", hone.job(job=job), *hone.configs(held_first), "--budget", 600, "--detach")["job"]
    until(lambda: hone.json("jobs")["jobs"][0]["trials"] == len(groups))
    hone.fake()
    assert hone.json("watch", number)["results"][0]["trials"] == counts(ok=2 * len(groups))


@pytest.mark.portable
def test_a_duplicate_can_win_once_its_twin_has_left_the_space(hone):
    def job(spares):
        parameters = {"WORK": [40, 1], "SPARE": spares}
        return hone.job(job=spin_job(parameters=parameters, constraints=["(WORK == 1) == (SPARE > 0)"]))

    assert hone.tune(job([0, 1, 2]))["trials"] == counts(ok=2, duplicate=1)
    ((spare,),) = hone.sql("SELECT json_extract(config, '$.SPARE') FROM trials WHERE outcome = 'duplicate'")
    again = hone.tune(job([0, spare]))
    assert (again["config"], again["trials"]) == ({"WORK": 1, "SPARE": spare}, counts())


def test_an_overrun_is_seen_behind_a_wrong_output(hone):
    source = SPIN.replace("const float", "float").replace("y[i] =", "x[i] += WORK == 1;\n    y[i + (WORK == 1)] =")
    assert hone.tune(hone.job(source))["trials"] == counts(ok=1, wrong=1)
    assert "writes outside y" in hone.sql("SELECT detail FROM trials WHERE outcome = 'wrong'")[0][0]


@pytest.mark.parametrize("held", ["-DWORK=40 ", "-DWORK=1 "], ids=["baseline", "variant"])
@pytest.mark.cold
def test_a_job_outlives_the_killing_of_its_workers(hone, held):
    hone.fake(hold=held)
    daemon = hone.start()
    job = spin_job(parameters={"WORK": [40, 1], "SPARE": [0]})
    number = hone.json("tune", hone.job(job=job), "--detach")["job"]
    until(lambda: list(hone.home.glob("cache/*/held")))
    for worker in Path(f"/proc/{daemon.pid}/task/{daemon.pid}/children").read_text().split():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(worker), signal.SIGKILL)
    hone.fake()
    (result,) = hone.json("watch", number)["results"]
    assert (result["config"]["WORK"], result["trials"]) == (1, counts(ok=2))


@pytest.mark.cold
def test_a_damaged_driver_cache_costs_a_retry(hone):
    job = hone.job()
    hone.run("check", job)
    cached = list(hone.home.glob("cache/**/program.bc"))
    for path in cached:
        os.truncate(path, 100)
    hone.run("check", job)
    assert cached and "with an empty driver cache" in hone.log.read_text()
