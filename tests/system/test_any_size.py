"""A result's variants for other sizes, and building its winner for one of them."""

import pytest
from kernel_jobs import buffer, check, knobs_of, scalar, small_job, tune_trials
from test_restructuring import CHAIN, CHAIN_JOB, N, pinned

pytestmark = pytest.mark.portable


def variants_of(hone, result):
    (shown,) = hone.json("show", result)["results"]
    return shown, shown["variants"]


def kinds_of(variant):
    return {assumption["kind"] for assumption in variant["assumptions"]}


def test_a_winner_gets_a_form_for_any_size_and_is_refitted_without_a_search(hone):
    job = hone.job(CHAIN, CHAIN_JOB, "chain")
    config = pinned(knobs_of(check(hone, job)), {"jam[0]": 8, "group[0]": 32})
    tune_trials(hone, job, configs=[config])
    shown, (winner, wide, baseline) = variants_of(hone, 1)
    assert (winner["config"], winner["any_size"], kinds_of(winner)) == (config, False, {"launch"})
    assert wide["config"] == config | {"restructure:any_size": True}
    assert (wide["any_size"], kinds_of(wide), baseline["config"]) == (True, {"holds"}, {})
    assert [(row["rank"], row["range"]) for row in shown["raced"]] == [(rank, "16384-32767") for rank in range(3)]
    assert not shown["unfinished"] and (shown["changes"][0]["gain"] or 0) <= shown["speedup"]
    text = hone.run("show", 1).stdout
    assert "1. For this problem" in text and "2. For any size" in text and "ranges    16384-32767: " in text

    odd = N // 2 + 1
    result, trials = tune_trials(hone, job, "--problem", f"n={odd}", "--refit", 1)
    assert (config, "ok", "") in trials and len(trials) <= 7
    assert result["assumptions"][0] == {"kind": "launch", "global": [odd], "offset": None}
    assert variants_of(hone, 2)[1][1]["any_size"]


def test_a_constant_may_have_the_name_of_a_variants_own_argument(hone):
    args = [*CHAIN_JOB["args"][:2], scalar("size_x", 9)]
    job = hone.job(CHAIN.replace("turns", "size_x"), CHAIN_JOB | {"args": args, "specialize": ["size_x"]}, "chain")
    config = pinned(knobs_of(check(hone, job)), {"jam[0]": 8, "group[0]": 32, "constant:size_x": True})
    config["restructure:any_size"] = True
    assert (config, "ok", "") in tune_trials(hone, job, configs=[config])[1]


@pytest.mark.pocl("the smaller sample leaves a GPU nothing to gain")
def test_samples_of_two_sizes_are_served_by_one_variant_until_it_is_withdrawn(hone):
    samples = [{"problem": {"n": 4001}, "args": {"turns": {"value": 30}}}]
    job = hone.job(CHAIN, CHAIN_JOB | {"samples": samples, "ranged": ["turns"], "specialize": ["turns"]}, "chain")
    knobs = knobs_of(check(hone, job))
    assert "constant:turns" not in knobs
    config = pinned(knobs, {"jam[0]": 8, "group[0]": 32})
    tune_trials(hone, job, configs=[config])
    shown, (winner, _) = variants_of(hone, 1)
    assert winner["any_size"] and winner["config"] == config | {"restructure:any_size": True}
    ranges = [row["range"] for row in shown["raced"] if row["rank"] == 0]
    assert ranges == ["16384-32767, turns=64-127", "2048-4095, turns=16-31"]
    assert "// int args  " in hone.run("show", 1, "--source").stdout

    hone.sql(
        "INSERT INTO withdrawal (owner, key, target_id, config, reason)"
        " SELECT owner, key, target_id, config, 'y[3] differs' FROM result JOIN variant ON result_id = id AND rank = 0"
    )
    assert "withdrawn y[3] differs" in hone.run("show", 1).stdout
    result, _ = tune_trials(hone, job, configs=[config])
    assert not result["changes"]


def test_required_group_sizes_are_no_duplicates_and_a_search_says_when_it_is_cut_short(hone):
    source = "__attribute__((reqd_work_group_size(WG, 1, 1))) kernel void k(global int *y) { y[get_global_id(0)] = 2; }"
    job = small_job(buffer("y", "int"), parameters={"WG": [1, 16, 64]})
    del job["local"]
    job = hone.job(source, job)
    assert tune_trials(hone, job, "--trials", 2)[0]["unfinished"]
    assert not tune_trials(hone, job, "--trials", 1)[0]["unfinished"]
    assert hone.sql("SELECT outcome, count(*) FROM trial GROUP BY outcome") == [("ok", 3)]
