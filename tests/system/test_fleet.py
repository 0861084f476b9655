"""export, import, compare and shards. Each Hone stands for one host."""

import contextlib
import itertools
import json
import os
import signal
import sqlite3
import subprocess
from pathlib import Path

import numpy
import pytest
from harness import BIN, Hone, spin_job, until


def fleet_job(hone, work):
    """A job with a data file of several chunks."""
    numpy.save(hone.folder / "x.npy", numpy.arange(100_000, dtype=numpy.float32))
    job = spin_job(parameters={"WORK": work}, budget={"seconds": 600})
    job["args"][0] |= {"count": 100_000, "fill": {"file": "x.npy"}}
    return hone.job(job=job)


@pytest.fixture
def hosts(tmp_path):
    """Makes a new host at each call."""
    with contextlib.ExitStack() as stack:
        numbers = itertools.count()
        yield lambda: stack.enter_context(contextlib.closing(Hone(tmp_path / f"host{next(numbers)}")))


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """From two hosts whose spaces do not hold each other's winner: WORK=8 for `slow`, WORK=1 for `fast`."""
    paths = {}
    for name, work in {"slow": [40, 8], "fast": [40, 1, 20]}.items():
        with contextlib.closing(Hone(tmp_path_factory.mktemp(name))) as host:
            host.tune(fleet_job(host, work))
            paths[name] = host.folder / "all.hone"
            written = host.json("export", "--trials", "--output", paths[name])
            assert (written["results"], written["trials"], written["data_files"]) == (1, len(work), 1)
            host.run("stop")
            assert host.json("export", "--no-data", "--output", "lean.hone")["trials"] == 2
    return paths


def edited(path, to, change):
    text, separator, data = path.read_bytes().partition(b"\0")
    bundle = json.loads(text)
    change(bundle)
    to.write_bytes(json.dumps(bundle).encode() + separator + data)
    return to


def elsewhere(path, to, driver="1.0", **result):
    """The same bundle, as from a device that no host here has."""

    def change(bundle):
        bundle["studies"][0]["target"] |= {"device": "Far Card", "driver": driver}
        bundle["studies"][0]["results"][0] |= result

    return edited(path, to, change)


def contents(hone):
    return [
        hone.sql("SELECT kernel, device, problem, config, baseline_ms, best_ms, confirmed_at FROM results ORDER BY 2"),
        hone.sql("SELECT device, config, outcome, ms, ended_at FROM trials ORDER BY 1, 2"),
        hone.sql("SELECT knobs FROM study ORDER BY 1"),
        hone.sql("SELECT document FROM job ORDER BY 1"),
    ]


def actions(report):
    return [result["action"] for result in report["results"]]


def test_an_imported_result_is_served_and_importing_again_changes_nothing(bundles, hone):
    report = hone.json("import", bundles["fast"])
    assert (actions(report), report["trials"], report["races"]) == (["added"], 3, [])
    found = hone.json("lookup", fleet_job(hone, [40, 1]))
    assert (found["match"], found["config"]) == ("exact", {"WORK": 1})
    before = contents(hone), hone.json("list")
    report = hone.json("import", bundles["fast"], bundles["fast"])
    assert (actions(report), report["trials"], report["races"]) == (["unchanged"] * 2, 0, [])
    assert (contents(hone), hone.json("list")) == before

    hone.run("export", "--trials", "--output", "again.hone")
    assert (hone.folder / "again.hone").read_bytes() == bundles["fast"].read_bytes()


def test_both_results_of_a_job_with_a_visible_parameter_travel(hosts):
    there, here = hosts(), hosts()
    job = there.job(job=spin_job(parameters={"WORK": [400, 1]}, visible=["WORK"]))
    there.tune(job)
    there.run("export", "--output", "both.hone")
    assert actions(here.json("import", there.folder / "both.hone")) == ["added"] * 2
    served = [here.json("lookup", job, *more) for more in ([], ["--reads-parameters"])]
    assert [(each["match"], each["config"]["WORK"]) for each in served] == [("exact", 400), ("exact", 1)]


def test_order_does_not_matter_where_bundles_disagree(bundles, hosts, tmp_path):
    slow, fast = (elsewhere(bundles[name], tmp_path / name) for name in ("slow", "fast"))
    one, other, both = hosts(), hosts(), hosts()
    assert [actions(one.json("import", path)) for path in (slow, fast)] == [["added"], ["replaced"]]
    assert [actions(other.json("import", path)) for path in (fast, slow)] == [["added"], ["kept"]]
    (race,) = both.json("import", slow, fast)["races"]
    assert "does not have that device" in race["reason"]
    assert contents(one) == contents(other) == contents(both)
    assert one.json("list")["results"][0]["config"] == {"WORK": 1}


def test_a_local_result_stands_until_it_is_raced_and_is_raced_once(bundles, hone):
    hone.run("import", bundles["slow"])
    hone.sql("UPDATE result SET imported = 0")
    hone.sql("UPDATE trial SET imported = 0")
    job = fleet_job(hone, [40, 8, 1])

    def understate(bundle):
        """Times from another host must not decide the race."""
        for trial in bundle["studies"][0]["trials"]:
            trial["ms"] = 1e4

    fast = edited(bundles["fast"], hone.folder / "fast.hone", understate)
    hone.run("pause")
    report = hone.json("import", "--detach", fast)
    assert actions(report) == ["kept"]
    assert report["races"][0]["configs"] == [{"WORK": 8}, {"WORK": 1}]
    assert hone.json("lookup", job)["config"] == {"WORK": 8}
    assert not hone.json("import", fast)["races"]

    # A race that was cancelled is still owed.
    hone.run("cancel", report["races"][0]["job"])
    hone.run("resume")
    (race,) = hone.json("import", fast)["races"]
    assert race["result"]["config"] == hone.json("lookup", job)["config"] == {"WORK": 1}
    assert not hone.json("list")["results"][0]["imported"]
    report = hone.json("import", bundles["slow"], fast)
    assert (actions(report), report["trials"], report["races"]) == (["kept", "unchanged"], 0, [])


def test_without_data_a_result_is_served_but_not_raced(bundles, hone):
    lean = [bundles[name].with_name("lean.hone") for name in ("fast", "slow")]
    assert "not raced: the job's data files are not on this host" in hone.run("import", *lean).stdout
    assert hone.json("lookup", fleet_job(hone, [40, 1]))["match"] == "exact"
    assert "lacks it" in hone.run("export", "--output", "again.hone").stderr


def test_a_config_that_was_wrong_here_is_refused(bundles, hone):
    hone.run("import", bundles["fast"])
    hone.sql("DELETE FROM result")
    hone.sql("""UPDATE trial SET outcome = 'wrong', ms = NULL, imported = 0 WHERE config = '{"WORK":1}'""")
    assert actions(hone.json("import", bundles["fast"])) == ["refused"]
    assert not hone.json("list")["results"]


def test_a_bad_bundle_keeps_the_good_ones_out_too(bundles, hone):
    def setting(*path, to):
        def change(bundle):
            for key in path[:-1]:
                bundle = bundle[key]
            bundle[path[-1]] = to

        return change

    result, bad = ("studies", 0, "results", 0), hone.folder / "bad.hone"
    for expected, change in {
        "format version 2": setting("version", to=2),
        "not a bundle": setting("format", to=None),
        "not the one that was tuned": setting("jobs", 0, "files", "job.cl", to="kernel void spin() {}"),
        "its job is not the one": setting("jobs", 0, "job", "global", to=["2 * n"]),
        "jobs[0]: data": setting("jobs", 0, "data", "x.npy", to="../../hone.db"),
        "its job is not in the bundle": setting("studies", 0, "job", to=-1),
        "rows": setting("studies", 0, "problem", "rows", to=1),
        "knobs[0]": setting("studies", 0, "knobs", 0, "name", to=None),
        "trials[1]: unknown outcome": setting("studies", 0, "trials", 1, "outcome", to="running"),
        "above zero": setting(*result, "best_ms", to=0),
        "variants: must be": setting(*result, "variants", to=[]),
        "checksum": setting(*result, "variants", 0, "binary", to="00"),
        "cut short or damaged": setting("data", 0, "size", to=-1),
    }.items():
        message = hone.run("import", bundles["slow"], edited(bundles["fast"], bad, change), status=2).stderr
        assert "bad.hone" in message and expected in message
    whole = bundles["fast"].read_bytes()
    for size in (0, 100, len(whole) - 1):
        assert "cut short" in hone.run("import", hone.write("cut.hone", whole[:size]), status=2).stderr
    assert not any(contents(hone))

    hone.sql(
        "CREATE TRIGGER fault BEFORE INSERT ON contender WHEN NEW.config LIKE '%1%' BEGIN SELECT RAISE(FAIL, 'no'); END"
    )
    assert hone.json("import", bundles["slow"], bundles["fast"], status=1)["error"] == "StoreFailed"
    assert not any(contents(hone))


def test_another_devices_result_is_not_served_but_is_tried_first(bundles, hone):
    hone.run("import", elsewhere(bundles["fast"].with_name("lean.hone"), hone.folder / "far.hone"))
    job = fleet_job(hone, [*range(40, 200), 1])
    assert hone.json("lookup", job)["match"] == "none"
    assert hone.tune(job, "--trials", 2)["config"] == {"WORK": 1}


def test_compare_marks_what_got_slower_by_more_than_the_noise(bundles, hone):
    def add(driver, best_ms, spread=0.01, name="fast"):
        path = hone.folder / "far.hone"
        hone.run("import", elsewhere(bundles[name], path, driver, best_ms=best_ms, best_spread=spread))

    def verdict(*words):
        (pair,) = hone.json("compare", *words)["pairs"]
        return pair["verdict"], pytest.approx(pair["ratio"])

    assert "no results" in hone.run("compare", status=2).stderr
    add("5.1", 1.0, name="slow")
    add("5.10", 1.5)
    assert verdict() == verdict("5.1", "far@10") == ("regression", 1.5)
    assert verdict("5.10", "5.1") == ("faster", 1 / 1.5)
    assert verdict("--threshold", 60) == ("same", 1.5)
    assert hone.run("compare", "--strict", status=1).stdout.split()[-3:] == ["+50.0%", "differs", "REGRESSION"]
    add("6", 1.2, spread=0.3)
    assert verdict("5.1", "6") == ("same", 1.2)
    assert "more than one target" in hone.run("compare", "5.", "6", status=2).stderr
    hone.sql("UPDATE result SET problem = '{}' WHERE best_ms = 1.2")
    assert [pair["verdict"] for pair in hone.json("compare", "5.1", "6")["pairs"]] == ["only old", "only new"]


def processes_under(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if os.fsencode(folder) in path.read_bytes():
                found.append(int(path.parent.name))
    return found


@pytest.fixture
def scratch(hone):
    """Where the shards' daemons keep their files. None may be left."""
    folder = hone.folder / "scratch"
    folder.mkdir()
    hone.env["TMPDIR"] = str(folder)
    yield folder
    until(lambda: not processes_under(folder))


def test_shards_split_the_space_and_their_merge_confirms_the_winner(hone, scratch):
    work = [40, 30, 20, 10, 1]
    job = fleet_job(hone, work)
    assert hone.json("tune", job, "--shard", "1/2", "--output", "1.hone")["bundle"]["results"] == 1
    assert not hone.database.exists()
    hone.tune(job, "--shard", "2/2")
    assert not hone.json("status")["running"] and not processes_under(scratch) and not any(scratch.iterdir())

    (study,) = json.loads((hone.folder / "1.hone").read_bytes().partition(b"\0")[0])["studies"]
    first = {trial["config"]["WORK"] for trial in study["trials"]}
    second = {trial["config"]["WORK"] for trial in hone.json("trials")["trials"]}
    assert first & second == {40} and first | second == set(work)
    (race,) = hone.json("import", "1.hone")["races"]
    assert race["result"]["config"] == {"WORK": 1}

    assert "--output FILE" in hone.run("tune", job, "--shard", "1/2", status=1).stderr
    for words in (["0/2"], ["3/2"], ["1"], ["1/2x"], ["1/2", "--detach"], ["1/2", "--output", "no/folder"]):
        hone.run("tune", job, "--shard", *words, status=2)
    assert not any(scratch.iterdir())


@pytest.mark.parametrize("how", ["ctrl-c", "scheduler", "kill"])
def test_a_shard_that_is_stopped_takes_its_daemon_along_and_keeps_its_trials(hone, scratch, how):
    def has_trial():
        for path in scratch.glob("*/hone.db"):
            database = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
            with contextlib.closing(database), contextlib.suppress(sqlite3.OperationalError):
                return database.execute("SELECT 1 FROM trials").fetchall()

    words = ["tune", fleet_job(hone, list(range(1, 500))), "--trials", "500", "--shard", "1/2", "--output", "1.hone"]
    with subprocess.Popen([BIN / "hone", *words], env=hone.env, cwd=hone.folder, start_new_session=True) as command:
        try:
            until(has_trial)
            children = Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text().split()
            for pid in children if how == "scheduler" else []:
                os.kill(int(pid), signal.SIGTERM)
            os.killpg(command.pid, {"ctrl-c": signal.SIGINT, "scheduler": signal.SIGTERM, "kill": signal.SIGKILL}[how])
            status = command.wait(60)
        finally:
            command.kill()
    if how != "kill":
        assert status == 1 and not processes_under(scratch) and not any(scratch.iterdir())
        assert hone.json("import", "1.hone")["trials"] >= 1
