"""Intel's CPU runtime, whose compiler, binaries and threads are not PoCL's. `./dev test --driver` tries more on it."""

import contextlib
import platform
import sys
from pathlib import Path

import pytest
from harness import Hone
from kernel_jobs import check, knobs_of, tune_trials
from library_probe import EXACT, FALLBACK, MIX, MIX_JOB, TUNED, App
from test_checking import assert_each_rule
from test_layer import APP, under
from test_restructuring import SUMS, SUMS_JOB, pinned

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="Intel's runtime is for x86-64")


@pytest.fixture(scope="module")
def intel(tmp_path_factory):
    with contextlib.closing(Hone(tmp_path_factory.mktemp("intel"))) as host:
        library = Path(sys.prefix, "lib/libintelocl.so")
        host.env["OCL_ICD_VENDORS"] = str(host.write("vendors/intel.icd", f"{library}\n").parent)
        assert ["Intel" in device["vendor"] for device in host.json("devices")["devices"]] == [True]
        yield host


def test_each_rule_of_checking(intel):
    assert_each_rule(intel)


def test_transforms_and_hints_keep_the_output(intel):
    job = intel.job(SUMS, SUMS_JOB | {"specialize": True}, "sums")
    knobs = knobs_of(check(intel, job))
    hints = {"constant:n": True, "restrict:buffers": True, "unroll:sums.cl:6": 4}
    plans = {"group[0]": 4, "stage:turns": 8, "stage:fetchers": 2} | hints, {"group[0]": 2, "split:parts": 4}
    configs = [pinned(knobs, plan) for plan in plans]
    _, trials = tune_trials(intel, job, configs=configs)
    assert all((config, "ok", "") in trials for config in configs), trials


def test_the_library_serves_its_binaries_under_the_guard(intel):
    job = intel.job(MIX, MIX_JOB, "mix")
    assert intel.tune(job)["config"] == {"WG": 64, "constant:steps": True, "restrict:buffers": True}
    intel.run("stop")
    intel.sql("UPDATE variant SET source = 'this does not build' WHERE source LIKE '%mix_up%'")
    with App(intel) as app:
        assert app.job(job).create()["match"] == EXACT
        assert [app.mix()[0], app.mix(steps=1)[0]] == [TUNED, FALLBACK]


def test_an_unchanged_program_is_tuned_and_served(intel):
    assert under(intel, "--budget", 600, *APP, "steps")[0].stdout == ""
    assert under(intel, "--no-tune", *APP, "steps")[0].stdout.split() == ["variant"] * 3
