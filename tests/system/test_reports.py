"""What one run of a program tells the daemon for the next: the Report, Variants and Continue methods."""

import json

import pytest
from harness import spin_job, until
from library_probe import ask


def call(hone, method, **parameters):
    reply = ask(hone, {"method": f"org.hone.{method}", "parameters": parameters})[0]
    return reply.get("error") or reply["parameters"]


def tune_in_part(hone):
    job = hone.job(job=spin_job(parameters={"WORK": [40, 1, 2]}))
    hone.tune(job, *hone.configs([{"WORK": 1}]))
    return hone.json("list")["results"][0]


@pytest.fixture(scope="module")
def result(shared):
    return tune_in_part(shared)


def raced(rank=0, speedup=2, bucket=20):
    return {"rank": rank, "class": {"global": [bucket], "scalars": []}, "speedup": speedup}


def test_a_malformed_report_is_refused_whole(shared, result):
    place = {key: result[key] for key in ("key", "target", "kernel")}
    sound = [place | {"memo": {"seen": 1}}]
    for row in raced(speedup=-1), raced(bucket=64), raced(rank="0"), {}:
        assert call(shared, "Report", memos=sound, raced=[row | {"result": result["id"]}]) == "org.hone.BadRequest"
    assert call(shared, "Report", memos=sound, withdrawn={}) == "org.hone.BadRequest"
    assert call(shared, "Report", memos=[place | {"memo": {"long": "x" * 20000}}]) == "org.hone.LimitExceeded"
    assert "memo" not in call(shared, "Variants", **place)
    assert call(shared, "Report", memos=sound) == {}
    assert call(shared, "Variants", **place)["memo"] == {"seen": 1}
    assert call(shared, "Report", memos=[place | {"memo": None}]) == {}
    assert "memo" not in call(shared, "Variants", **place)


def test_a_bundle_carries_the_races_and_no_withdrawn_variant(shared, result, hone):
    call(shared, "Report", raced=[raced() | {"result": result["id"]}])
    before = call(shared, "Show", id=result["id"])["result"]
    assert raced() | {"watched": True} in before["raced"]
    path = hone.folder / "bundle"
    shared.run("export", "--output", path)
    bundle = json.loads(path.read_text())
    (packed,) = bundle["studies"][0]["results"] + bundle["studies"][0]["newer_results"]
    for key, value in ("raced", [raced(rank=7)]), ("raced", [raced(bucket=-1)]), ("ranged", [0]), ("unfinished", 1):
        sound, packed[key] = packed[key], value
        hone.run("import", hone.write("spoilt", json.dumps(bundle)), status=2)
        packed[key] = sound
    hone.run("import", path)
    after = call(hone, "Show", id=1)["result"]
    for key in "raced", "ranged", "unfinished", "silent":
        assert after[key] == before[key]
    assert [each["any_size"] for each in after["variants"]] == [each["any_size"] for each in before["variants"]]

    call(hone, "Report", withdrawn=[{"result": 1, "rank": 0, "reason": "y[3] differs"}])
    assert call(hone, "Show", id=1)["result"]["variants"][0]["withdrawn"] == "y[3] differs"
    assert hone.json("lookup", shared.folder / "job.json")["config"] == {"WORK": 40}
    assert hone.json("export", "--output", path)["results"] == 0


def test_a_search_goes_on_from_its_trials(hone):
    result = tune_in_part(hone)
    assert call(hone, "Continue", result=result["id"] + 1) == "org.hone.NotFound"
    assert call(hone, "Continue", result=result["id"], seconds=-1) == "org.hone.BadRequest"
    job = call(hone, "Continue", result=result["id"], trials=5)["id"]
    until(lambda: call(hone, "Watch", id=job)["state"] == "done", 240)
    assert hone.sql("SELECT json_extract(config, '$.WORK') FROM trials WHERE job = ?", job).count((2,)) == 1
    assert hone.sql("SELECT count(*) FROM study") == [(1,)]
    assert [each["id"] > result["id"] for each in hone.json("list")["results"]] == [True]
