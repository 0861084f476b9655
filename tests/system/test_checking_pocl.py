"""Checking, where the test needs a CPU's clock, a trap or a driver that lies."""

import platform

import pytest
from harness import spin_job
from kernel_jobs import buffer, check, scalar, small_job

# The cycle counter stands in for the order of atomics, which two cores may well repeat.
UNSTEADY = """
kernel void k(global float *y, float spread)
{
    uint low, high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    y[get_global_id(0)] = 1 + spread * (low % 1009) / 1009;
}
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernel reads an x86 counter")
def test_a_baseline_that_differs_from_its_rerun_is_measured_or_refused(shared):
    def job(spread):
        return shared.job(UNSTEADY, small_job(buffer("y"), scalar("spread", spread, "float")))

    assert any("differs from its own rerun by up to" in note for note in check(shared, job(1e-5))["notes"])
    assert "differs from its own rerun by more than the tolerance" in shared.run("check", job(1), status=1).stderr


def test_a_kernel_that_updates_in_place_never_sees_its_own_output(shared):
    source = "kernel void k(global float *y) { if (y[get_global_id(0)]++ >= 1) __builtin_trap(); }"
    assert check(shared, shared.job(source, small_job(buffer("y"))))["baseline_ms"] > 0
    error = shared.run("check", shared.job(source, small_job(buffer("y", fill=1))), status=1).stderr
    assert "the baseline does not run" in error and 'whether each "count" is large enough' in error


@pytest.fixture(scope="module")
def shared(shared):
    shared.fake()
    return shared


@pytest.mark.parametrize("stretch", [0, 1e-4, 1e4])
def test_a_time_that_the_host_contradicts_is_refused(shared, stretch):
    shared.fake(stretch=stretch)
    job = shared.job(job=spin_job(parameters={"WORK": [600, 1]}))
    done = shared.run("tune", job, status=None)
    shared.fake()
    assert done.returncode == 1 and "its time cannot be trusted" in done.stderr
    assert shared.json("lookup", job)["match"] == "none"
