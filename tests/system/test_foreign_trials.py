"""`hone import --job`: other tuners' trials guide the search, and are never taken on trust."""

import json

from harness import SPIN, spin_job

# WORK=0 is the fastest, and wrong.
SOURCE = SPIN.replace("2 * x[i]", "(WORK ? 2 : 3) * x[i]")


def cache(times, kernel="spin"):
    """As Kernel Tuner leaves one that it was stopped from closing."""
    header = {"device_name": "far", "kernel_name": kernel, "tune_params_keys": ["block_size_x", "WORK"], "cache": {}}
    text = json.dumps(header, indent="")[:-3]
    for work, time in times.items():
        row = {"block_size_x": 16, "WORK": work, "time": time, "GFLOP/s": float("nan")}
        text += "\n" + json.dumps({f"16,{work}": row})[1:-1] + ","
    return text


def tried(hone):
    return dict(hone.sql("SELECT config->>'WORK', outcome FROM trials"))


def test_their_best_is_checked_raced_and_remembered(hone):
    job = hone.job(SOURCE, spin_job(parameters={"WORK": [400, *range(200)]}))
    text = cache({0: 0.1, 7: 0.2, 9: "CompilationFailedConfig", 999: 0.05, 11: 0.3})
    hone.write("cache.json", text[:-20])
    done = hone.run("import", "--json", "--job", job, "cache.json")
    output = json.loads(done.stdout)
    assert output["read"] == {"trials": 4, "left_out": 1}
    assert "ends early" in done.stderr and "block_size_x" in done.stderr
    assert tried(hone) == {400: "ok", 0: "wrong", 7: "ok"}
    assert hone.json("lookup", job)["config"] == {"WORK": 7}

    # hone's own T4, with what was wrong left untried.
    hone.run("export", "--format", "t4", "--output", "t4.json")
    hone.run("forget", "--all")
    hone.run("import", "--job", job, "t4.json")
    assert tried(hone) == {400: "ok", 7: "ok"}


def test_a_later_search_starts_from_their_best(hone):
    job = hone.job(SOURCE, spin_job(parameters={"WORK": [400, *range(1, 200)]}, budget={"trials": 1}))
    hone.write("cache.json", cache({work: 1 + abs(work - 137) for work in range(1, 200)})[:-1] + "}\n}")
    hone.run("import", "--job", job, "cache.json")
    assert tried(hone) == {400: "ok"}
    hone.tune(job, "--trials", 1)
    assert tried(hone) == {400: "ok", 137: "ok"}


def test_a_cache_that_was_saved_again_reads_alike(hone):
    hone.start()
    hone.run("pause")
    whole = json.loads(cache({1: 1.0, 40.0: 2.0, "7": 3.0})[:-1] + "}}")
    hone.write("cache.json", "\ufeff" + json.dumps(whole, sort_keys=True, indent=2).replace("\n", "\r\n"))
    assert hone.json("import", "--job", hone.job(), "cache.json", "--detach")["read"] == {"trials": 3, "left_out": 1}


def test_files_that_do_not_fit_are_refused(hone):
    job = hone.job()
    for text, message in [
        (cache({1: 1.0}, "other"), "its trials are of other"),
        (cache({5: 1.0}), "none of its 1 trials"),
        (cache({1: 1.0, 40: 2.0}).replace('"time"', "time", 1), "by line 9"),
        ('{"results": [{"configuration": {"WORK": 1}, "invalidity": "compile"}]}', "none of its 1 trials"),
        ("[]", "nor T4"),
    ]:
        hone.write("theirs.json", text)
        assert message in hone.run("import", "--job", job, "theirs.json", status=2).stderr
    assert "--job" in hone.run("import", hone.write("theirs.json", cache({1: 1.0})), status=2).stderr
