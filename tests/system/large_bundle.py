"""Makes a bundle of any size from a real one with a single study, a piece at a time."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def read_bundle(path: Path) -> Json:
    """Without its data files."""
    bundle: Json = json.loads(path.read_bytes().partition(b"\0")[0])
    return bundle


def write_large(
    path: Path,
    seed: Json,
    *,
    results: int = 1,
    trials: int = 0,
    jobs: int = 1,
    binaries: bool = False,
    **target: str,
) -> Path:
    """`results` problems, which take the `jobs` in turn. The first has so many `trials` more than the seed."""
    (study,), (job,) = seed["studies"], seed["jobs"]
    study = json.loads(json.dumps(study))
    study["target"] |= target
    for result in study["results"] + study.get("newer_results", []):
        for variant in result["variants"] if not binaries else []:
            variant["binary"] = variant["checksum"] = None
    ((name, size),) = study.pop("problem").items()
    del study["job"]
    own = study.pop("trials")
    shared, own_text = json.dumps(study)[1:-1], json.dumps(own)[1:-1]
    knob = next(iter(own[0]["config"]))

    with path.open("w") as file:
        file.write('{"format": "hone-bundle", "version": 1, "data": [], "jobs": [')
        for i in range(jobs):
            file.write("," * bool(i) + json.dumps(job | {"name": f"job{i}.json"}))
        file.write('], "studies": [')
        for i in range(results):
            file.write("," * bool(i) + f'{{"job": {i % jobs}, "problem": {{"{name}": {size + 64 * i}}}, {shared}')
            file.write(f', "trials": [{own_text}')
            for t in range(0 if i else trials):
                file.write(
                    "," + json.dumps(own[0] | {"config": {knob: 1000 + t}, "ms": 1 + t / 1e5, "code": f"{t:032x}"})
                )
            file.write("]}")
        file.write("]}\n")
    return path
