"""The JSON Schema that editors use says of a job what hone says."""

import json
import re

import jsonschema
from harness import KERNELS, ROOT, spin_job
from kernel_jobs import buffer

SCHEMA = json.loads((ROOT / "schema/job.schema.json").read_text())


def test_it_has_every_key_that_hone_knows(hone):
    refusal = hone.run("check", hone.job(job=spin_job(zzzz=1)), status=2).stderr
    known = re.search(r"known: ([^)]*)", refusal)[1].split(", ")
    assert set(known) == set(SCHEMA["properties"])


def test_it_takes_the_examples_and_the_rarer_forms():
    rare = spin_job(
        source="k.cl",
        args=[
            buffer("x"),
            {"name": "none", "type": "float", "null": True},
            {"name": "row", "type": "float", "image": ["n"], "buffer": True},
            {"name": "layers", "type": "float", "image": ["n", 4], "array": True},
        ],
        parameters={"INDEX": ["unsigned int"], "WG": [16]},
        macros={"TWICE": "2 * WG", "WG": None},
        baseline={"WG": {"expr": "n // 4"}},
        samples=[{"weight": 2, "problem": {"n": 8}, "local": None, "args": {"x": {"fill": 1}}}],
        ranged=["n"],
    )
    for job in rare, *(json.loads(path.read_text()) for path in KERNELS.glob("*.json")):
        jsonschema.validate(job, SCHEMA)
