"""What `hone run` captures and queues, within one run and from one run to the next."""

import json
from pathlib import Path

import pytest
from test_layer import APP, under

RUN_APP = [*APP[:-1], Path(__file__).with_name("run_app.py")]
# Prints how many launches the run has captured, once the application has ended.
COUNTING = ["sh", "-c", '"$@" >/dev/null; find "$HONE_RUN" -name launch.json | wc -l', "sh", *RUN_APP]


def capture(hone, *words):
    """The summary, and the first job with its path."""
    summary = under(hone, *words, command="capture")[1]
    path = hone.folder / summary["jobs"][0]["path"]
    return summary, json.loads(path.read_text()), path


def test_a_kernel_becomes_one_job_of_launches_that_stand_for_its_time(hone):
    hone.fake(quick="k")
    summary, job, path = capture(hone, *RUN_APP, "shrinking")
    assert len(summary["jobs"]) == 1 and summary["k"]["launches"] == 64
    assert job["ranged"] == ["mode", "n"] and job["specialize"] == ["x", "n"]
    own = {"global": [job["problem"]["global_x"]], "args": {}}
    samples = [own | sample for sample in [own, *job["samples"]]]
    sizes = [sample["global"][0] for sample in samples]
    modes = {(job["args"][1] | sample["args"].get("mode", {}))["value"] for sample in samples}
    assert modes == {111, 112} and min(sizes) < 256 <= max(sizes)
    assert job["parameters"] == {"HONE_LOCAL_X": [8]}
    hone.run("check", path)


def test_a_heavy_kernel_is_captured_after_light_ones_with_only_what_it_touches(hone):
    hone.fake(quick="k")
    summary, job, path = capture(hone, "--max-capture", 1, *RUN_APP, "crowd")
    assert [entry["kernel"] for entry in summary["jobs"]] == ["heavy"] and "--only k" in summary["k"]["reason"]
    y, spare, _ = job["args"]
    assert 4096 <= y["count"] < 8192 and "expect" in y and spare == {"name": "spare", "type": "int", "count": 1}
    hone.run("check", path)


def test_a_launch_that_writes_zeros_over_zeros_is_checked_on_other_contents(shared):
    _, job, path = capture(shared, *RUN_APP, "clearing")
    assert job["args"][0]["fill"]["min"] > 0
    done = shared.run("check", path)
    assert "default of zeros" not in done.stdout + done.stderr


def test_what_failed_or_was_light_is_remembered_and_a_search_goes_on_but_not_for_ever(hone):
    def run(*options):
        done, summary = under(hone, "--trials", 1, *options, *COUNTING, "mixed")
        return int(done.stdout), {job["kernel"]: job for job in summary["jobs"]}, summary

    hone.fake(quick="light")
    captures, jobs, summary = run()
    assert (captures, set(jobs)) == (3, {"good", "bad"}) and "error" in jobs["bad"]
    assert jobs["good"]["results"][0]["unfinished"] and summary["good"]["searched"]
    budgets = [json.loads(settings)["seconds"] for (settings,) in hone.sql("SELECT settings FROM job ORDER BY id")]
    assert 4 <= budgets[0] < 56
    for _ in range(2):
        captures, jobs, summary = run()
        assert (captures, set(jobs)) == (0, {"good"}) and jobs["good"]["resumed"]
        assert "hone forget bad" in summary["bad"]["reason"] and not summary["bad"]["searched"]
    assert run()[:2] == (0, {})
    assert run("--skip", "b*,good", "--only", "light,bad", "--no-tune")[:2] == (0, {})
    assert set(run("--only", "light", "--detach")[1]) == {"light"}
    assert set(run("--max-capture", 5, "--skip", "good", "--detach")[1]) == {"bad"}


def test_a_search_that_had_no_time_for_a_config_tries_one_when_it_goes_on(hone):
    def run(*options):
        return under(hone, *options, *RUN_APP, "sized", 512, 1)[1]

    def trials():
        (result,) = run("--budget", 0.001)["jobs"][0]["results"]
        return sum(result["trials"].values())

    assert trials() == 1
    assert "cut short" in run("--no-tune")["k"]["reason"]
    assert trials() == 1 and len(hone.sql("SELECT DISTINCT config FROM trials")) > 1


def test_a_launch_that_proves_nothing_gives_way_to_a_later_one(hone):
    for _ in range(2):
        under(hone, "--trials", 1, *RUN_APP, "late")
        if hone.json("list")["results"]:
            break
    assert [result["kernel"] for result in hone.json("list")["results"]] == ["k"]


def tune_with_constant_size(hone, *scene):
    return hone.tune(capture(hone, *RUN_APP, *scene)[2], *hone.configs([{"constant:n": True}]))


def test_a_size_that_comes_back_is_refitted_and_the_gain_is_measured(hone):
    assert tune_with_constant_size(hone, "sized", 512, 1)["speedup"] > 1

    done, summary = under(hone, "--quiet", *RUN_APP, "sized", 520, 4)
    assert (done.stdout, done.stderr) == ("0 3 6 9 12 15 18 21\n", "")
    assert summary["k"]["tuned_launches"] == 4 and summary["k"]["served_share"] == 1 and summary["saved_ms"] > 0
    (job,) = summary["jobs"]
    assert job["refit"] and job["detached"]
    assert hone.json("watch", job["job"])["results"][0]["problem"]["global_x"] == 520
    done, summary = under(hone, *COUNTING, "sized", 520, 4)
    assert (done.stdout, summary["jobs"]) == ("0\n", []) and "Estimated saving: " in done.stderr.splitlines()[-1]

    assert under(hone, *RUN_APP, "sized", 528, 1)[1]["jobs"] == []
    assert under(hone, "--detach", *RUN_APP, "sized", 528, 1)[1]["jobs"][0]["refit"]

    done, summary = under(hone, "--compare", "--rounds", 2, *RUN_APP, "sized", 520, 4)
    assert done.stdout == "0 3 6 9 12 15 18 21\n" and "wall time" in done.stderr
    times = summary["compare"]["kernel_ms"]
    assert len(times["with"]["runs"]) == len(times["without"]["runs"]) == 2 and times["speedup"] > 1
    summary = under(hone, "--skip", "k", *RUN_APP, "sized", 520, 4)[1]
    assert summary["k"]["tuned_launches"] == 0 and "--skip" in summary["k"]["reason"]


@pytest.mark.parametrize("is_floating", [1, 0])
def test_a_size_is_refitted_although_its_later_launches_change_nothing(hone, is_floating):
    tune_with_constant_size(hone, "summed", 512, is_floating)
    if not is_floating:
        assert under(hone, *RUN_APP, "summed", 520, is_floating)[1]["jobs"] == []
    (job,) = under(hone, *RUN_APP, "summed", 520, is_floating)[1]["jobs"]
    assert job["refit"] and hone.json("watch", job["job"])["results"][0]["problem"]["global_x"] == 520


def test_a_winner_for_one_size_is_refitted_for_another_of_its_class(hone):
    tune_with_constant_size(hone, "sized", 512, 1)
    hone.sql("UPDATE variant SET any_size = 0")
    summary = under(hone, *RUN_APP, "sized", 520, 4)[1]
    assert summary["k"]["tuned_launches"] == 0 and summary["jobs"][0]["refit"]
    hone.run("watch", summary["jobs"][0]["job"])
    assert under(hone, *RUN_APP, "sized", 520, 4)[1]["k"]["tuned_launches"] == 4


def test_options_that_make_no_sense_are_refused_before_the_program_runs(hone):
    for options in ["--rounds", 3], ["--compare", "--budget", 5], ["--only", ""], ["--skip", "k" * 5000]:
        assert hone.run("run", *options, "echo", "ran", status=2).stdout == ""
    assert hone.run("run", "--compare", "sh", "-c", "cat; exit 3", input="in", status=3).stdout == "in"
