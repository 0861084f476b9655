"""Tuning, from a job file to a stored result."""

from harness import spin_job


def test_the_fastest_config_wins(hone):
    result = hone.tune(hone.job(job=spin_job(parameters={"WORK": [40, 1, 20]})))
    assert result["config"] == {"WORK": 1}
