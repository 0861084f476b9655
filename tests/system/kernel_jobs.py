"""Shorthands for the tests of kernels and of checking."""

import json

from harness import AMPLE, on_any_driver

FIXED = {"unroll": False, "specialize": False, "budget": AMPLE}


def buffer(name, element="float", count="n", **more):
    return {"name": name, "type": element, "count": count} | more


def scalar(name, value, element="int"):
    return {"name": name, "type": element, "value": value}


def small_job(*args, **changes):
    """For a kernel k with 256 work-items and no knobs."""
    return {"kernel": "k", "problem": {"n": 256}, "args": list(args), "global": ["n"], "local": [16]} | FIXED | changes


def check(hone, job, *words):
    (result,) = hone.json("check", job, *words)["results"]
    return result


def knobs_of(result):
    return on_any_driver({knob["name"]: knob["values"] for knob in result["knobs"]})


def tune_trials(hone, job, *words, configs=None):
    """The result, and (config, outcome, detail) for each trial."""
    if configs:
        words = (*words, *hone.configs(configs))
    output = hone.json("tune", job, "--budget", 600, *words)
    rows = hone.sql("SELECT config, outcome, detail FROM trial WHERE job_id = ?", output["job"])
    return output["results"][0], [(json.loads(config), outcome, detail or "") for config, outcome, detail in rows]
