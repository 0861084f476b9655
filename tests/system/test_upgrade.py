"""What hone 0.1 left behind: its database and bundle (see released/make.py), and its libhone."""

import fcntl
import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Hone, until
from library_probe import EXACT, FALLBACK, NONE, TUNED, App
from test_layer import APP, LAYER

RELEASE = "34e9e4c4220c49727879e5f9d473258be445d342"
RELEASED = Path(__file__).with_name("released")
TOOLS = Path(os.environ.get("HONE_TOOLS", BUILD / "tools"))
TARGET_KEYS = "vendor", "device", "platform_version", "device_version", "driver", "compute_units"
DOUBTED = ["fenced", "stateful", "wordy"]


@pytest.fixture(scope="module")
def target(shared):
    device = shared.json("devices")["devices"][0]
    return device | device.get("limits", {})


def unpack(hone, target):
    """The release's files, as if this user had made them with this driver. Binaries would not suit it."""
    with tarfile.open(RELEASED / "state.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            hone.write(member.name, archive.extractfile(member).read())
    ((owner,),) = hone.sql("SELECT max(owner) FROM result")
    (hone.home / f"data/{owner}").rename(hone.home / f"data/{os.geteuid()}")
    for table in "kernel", "source", "job", "result":
        hone.sql(f"UPDATE {table} SET owner = ? WHERE owner = ?", os.geteuid(), owner)
    for key in TARGET_KEYS:
        hone.sql(f"UPDATE target SET {key} = ?", target[key])
    hone.sql("UPDATE target SET hash = ?", target["target"])
    hone.sql("UPDATE variant SET binary = NULL, checksum = NULL")
    assert hone.sql("PRAGMA user_version") == [(1,)]

    text, data = (hone.folder / "bundle").read_bytes().split(b"\n", 1)
    bundle = json.loads(text)
    for study in bundle["studies"]:
        study["target"] = {key: target[key] for key in TARGET_KEYS}
        for variant in (variant for result in study["results"] for variant in result["variants"]):
            variant["binary"] = variant["checksum"] = None
    hone.write("bundle", json.dumps(bundle).encode() + b"\n" + data)
    return hone


def start_without_devices(hone):
    """A daemon that serves, and can examine nothing."""
    env = hone.env
    hone.env = env | {"OCL_ICD_VENDORS": str(hone.folder / "jobs")}
    hone.start()
    hone.env = env


def results(hone, published=False):
    return {row["kernel"]: row for row in hone.json("list")["results"] if row["published"] == published}


def withheld(hone):
    return sorted(name for name, row in results(hone).items() if row["withheld"])


def lookup(hone, name):
    return hone.json("lookup", f"jobs/{name}.json", status=None)


def served_by_layer(hone):
    env = hone.env | {"OPENCL_LAYERS": str(LAYER)}
    return subprocess.check_output([*APP[:-1], RELEASED / "app.py"], env=env, text=True, timeout=200).splitlines()


def await_examination(hone):
    until(lambda: not any(row["unexamined"] for row in hone.json("list")["results"]), 300)


def stored(hone):
    return [
        hone.sql("SELECT id, owner, key, problem, shape, job_id, baseline_ms, best_ms, changes FROM result"),
        hone.sql("SELECT result_id, rank, config, assumptions, launch, source FROM variant ORDER BY 1, 2"),
        hone.sql("SELECT id, study_id, config, outcome, ms FROM trial"),
    ]


def assert_screened(hone):
    assert withheld(hone) == DOUBTED
    found = lookup(hone, "safe")
    assert (found["match"], found["local"], len(found["assumptions"])) == ("exact", [32], 2)
    for name in DOUBTED:
        found = lookup(hone, name)
        assert found["match"] == "none" and "has examined it" in found["reason"]


def test_a_database_is_served_before_and_after_its_migration_but_for_what_is_in_doubt(hone, target):
    unpack(hone, target)
    before, written = stored(hone), hone.database.read_bytes()
    assert_screened(hone)
    assert served_by_layer(hone) == []
    shown, trials = hone.json("show", "safe"), hone.json("trials", "safe")
    assert hone.database.read_bytes() == written

    start_without_devices(hone)
    assert hone.sql("PRAGMA user_version") == [(3,)] and hone.sql("PRAGMA foreign_key_check") == []
    assert stored(hone) == before
    assert_screened(hone)
    assert (hone.json("show", "safe"), hone.json("trials", "safe")) == (shown, trials)


def test_every_result_is_examined_unasked(hone, target):
    before = results(unpack(hone, target))
    hone.start()
    await_examination(hone)
    after = results(hone)
    assert after.keys() == before.keys() and withheld(hone) == []

    for name in "safe", "wordy", "scale":
        assert after[name]["bits"] == "identical"
        assert all(after[name][key] == before[name][key] for key in ("id", "config", "speedup", "confirmed_at"))
    assert lookup(hone, "wordy")["match"] == "exact"
    # The first sees its group, which only its own job allows for.
    assert (after["safe"]["drop_in"], after["wordy"]["drop_in"]) == (False, True)

    for fenced in after["fenced"], results(hone, published=True)["fenced"]:
        assert fenced["config"]["constant:factor"] and "restrict:buffers" not in fenced["config"]
    assert not any("y" in assumption.get("args", ()) for assumption in lookup(hone, "fenced")["assumptions"])
    found = lookup(hone, "stateful")
    assert (found["match"], found["config"], found["assumptions"]) == ("exact", {}, [])

    assert after["count"]["config"] == {"constant:factor": True} and after["count"]["drop_in"]
    assert served_by_layer(hone) == ["scale"]


def test_a_result_that_cannot_be_examined_stays(hone, target):
    unpack(hone, target)
    hone.sql(
        "DELETE FROM result WHERE kernel_id IN (SELECT id FROM kernel WHERE name IN ('safe', 'scale', 'stateful'))"
    )
    hone.sql("DELETE FROM variant WHERE result_id NOT IN (SELECT id FROM result)")
    hone.sql("UPDATE result SET job_id = NULL WHERE kernel_id IN (SELECT id FROM kernel WHERE name = 'fenced')")
    hone.sql("UPDATE job SET document = json_remove(document, '$.args[3]') WHERE name LIKE '%wordy%'")
    for path in hone.home.glob("data/*/*"):
        path.unlink()
    before = stored(hone)[:2]
    hone.start()
    until(lambda: hone.log.read_text().count("cannot be examined") == 2)
    assert "its data files are not on this host" in hone.log.read_text()
    assert "its job is gone" in lookup(hone, "fenced")["reason"]
    assert "could not be examined" in lookup(hone, "wordy")["reason"]
    assert stored(hone)[:2] == before


def test_a_bundle_is_screened_and_stays_unexamined_until_a_host_has_its_device(hone, target, tmp_path):
    unpack(hone, target)
    before = results(hone)
    hone.database.unlink()
    start_without_devices(hone)
    assert {row["action"] for row in hone.json("import", "bundle")["results"]} == {"added"}
    assert {name: row["config"] for name, row in results(hone).items()} == {
        name: row["config"] for name, row in before.items()
    }
    assert_screened(hone)

    hone.run("export", "wordy", "--output", "passed-on")
    other = Hone(tmp_path / "other")
    try:
        other.run("import", hone.folder / "passed-on")
        await_examination(other)
        other.run("export", "--output", hone.folder / "examined")
    finally:
        other.close()
    hone.run("forget", "--all")
    hone.run("import", "examined")
    assert (lookup(hone, "wordy")["match"], results(hone)["wordy"]["bits"]) == ("exact", "identical")


@pytest.fixture(scope="module")
def released_library():
    """The folder of the release's libhone, built once from the repository's history."""
    folder = TOOLS / f"hone-{RELEASE[:7]}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "built").exists():
            archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
            if archive.returncode:
                pytest.skip(f"this copy of the repository lacks commit {RELEASE[:7]}")
            subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
            flags = "-GNinja", "-DHONE_TESTS=OFF", "-DCMAKE_BUILD_TYPE=Debug"
            subprocess.run(["cmake", "-S", folder, "-B", folder / "build", *flags], check=True)
            subprocess.run(["cmake", "--build", folder / "build", "--target", "lib/libhone.so"], check=True)
            (folder / "built").touch()
    return str(folder / "build/lib")


def launch(app, factor=3):
    """Which variant of `safe` ran, with its global and local size. Its output is checked first."""
    x, y = app.buffer(256), app.buffer(256)
    for index, kind, value in (0, "buffer", x), (1, "buffer", y), (2, "int", factor), (3, "int", 0):
        assert app.set(index, kind, value)["status"] == 0
    assert app.enqueue()["status"] == 0 and app.read(y, 1) == [factor * app.read(x, 1)[0]]
    app.set(3, "int", 1)
    return app.enqueue()["variant"], *divmod(app.read(y, 1)[0], 1000)


def test_the_released_library_is_served_what_it_launches_rightly(hone, target, released_library):
    start_without_devices(unpack(hone, target))
    with App(hone, LD_LIBRARY_PATH=released_library) as old, App(hone) as new:
        assert old.job("jobs/fenced.json").lookup()["match"] == NONE
        assert released_library in Path(f"/proc/{old.process.pid}/maps").read_text()
        for app in old, new:
            assert app.job("jobs/safe.json").create()["match"] == EXACT
            assert [launch(app), launch(app, 4)] == [(TUNED, 256, 32), (FALLBACK, 256, 32)]

        # Two more variants, of which the best has a launch that its config does not tell.
        hone.run("export", "safe", "--output", "safe")
        bundle = json.loads((hone.folder / "safe").read_text())
        variants = bundle["studies"][0]["results"][0]["variants"]
        halved = variants[0] | {"overrides": {"global": ["global_x // 2"], "local": [8]}}
        variants[:0] = halved, variants[0]
        hone.run("forget", "safe")
        hone.run("import", hone.write("safe", json.dumps(bundle) + "\n"))
        for app, sizes in (old, (256, 32)), (new, (128, 8)):
            assert app.job("jobs/safe.json").create()["match"] == EXACT
            assert [launch(app), launch(app, 4)] == [(TUNED, *sizes), (FALLBACK, 256, 32)]

    # The release's import would drop the overrides, so it is not shown the result.
    hone.run("export", "safe", "--output", "safe")
    (study,) = json.loads((hone.folder / "safe").read_text())["studies"]
    assert study["results"] == [] and len(study["newer_results"][0]["variants"]) == 5
    hone.run("forget", "safe")
    hone.run("import", "safe")
    assert lookup(hone, "safe")["global"] == [128]
