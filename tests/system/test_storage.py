"""A database or a disk in trouble gets a clear error and loses nothing; backups; the caches' bounds."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness import BIN, BUILD, spin_job, until
from library_probe import Mock, relay_to
from service import Connection, Refused

pytestmark = pytest.mark.cold


@pytest.fixture(scope="module")
def backup(shared):
    """Of a live database with one result, whose job has a data file."""
    shared.write("x.bin", bytes(1024))
    job = spin_job(parameters={"WORK": [1]})
    job["args"][0]["fill"] = {"file": "x.bin"}
    shared.tune(shared.job(job=job))
    shared.run("backup", "backup.db")
    return shared.folder / "backup.db"


@pytest.fixture
def restored(hone, backup):
    shutil.copy(backup, hone.database)
    return hone


def test_a_backup_is_whole_and_replaces_no_file(shared, restored, backup):
    assert restored.sql("PRAGMA integrity_check") == [("ok",)]
    restored.start()
    assert restored.json("list") == shared.json("list")
    assert restored.json("lookup", shared.folder / "job.json")["match"] == "exact"
    before = backup.read_bytes()
    assert "File exists" in shared.run("backup", backup, status=1).stderr
    assert backup.read_bytes() == before


@pytest.mark.parametrize(
    "words", [("show",), ("report", "--output=out"), ("export", "--output=out")], ids=lambda w: w[0]
)
def test_a_result_that_is_replaced_while_it_is_read_is_read_anew(shared, restored, words):
    restored.start()
    shown = []

    def tune_ahead_of_the_first_show(call, connection):
        if call["method"] == "org.hone.Show":
            if not shown:
                restored.tune(shared.folder / "job.json")
            shown.append(call["parameters"]["id"])
        relay_to(restored)(call, connection)

    relay = restored.folder / "relay.sock"
    with Mock(relay, tune_ahead_of_the_first_show):
        restored.run(*words, env=restored.env | {"HONE_SOCKET": str(relay)})
    assert shown == [hone.json("list")["results"][0]["id"] for hone in (shared, restored)]


def test_gc_removes_only_what_no_job_needs(shared, backup):
    (needed,) = shared.home.glob("data/*/*")
    old, fresh = (shared.write(needed.with_name(digit * 32), "data") for digit in "01")
    foreign = shared.write("home/cache/notes/mine", "text")
    for path in (needed, old):
        os.utime(path, (0, 0))
    until(lambda: not shared.json("status")["jobs"])
    assert shared.json("gc")["freed_bytes"] > 0
    assert set(shared.home.glob("data/*/*")) == {needed, fresh}
    assert list(shared.home.glob("cache/*")) == [foreign.parent]
    assert shared.json("lookup", shared.folder / "job.json")["match"] == "exact"


def test_a_published_job_keeps_its_data_when_its_owner_forgets_it(shared, restored):
    shutil.copytree(shared.home / "data", restored.home / "data")
    restored.run("publish", restored.json("list")["results"][0]["id"])
    restored.run("forget", "--all")
    for path in restored.home.glob("data/*/*"):
        os.utime(path, (0, 0))
    restored.run("gc")
    assert [(path.parent.name, path.read_bytes()) for path in restored.home.glob("data/*/*")] == [("-1", bytes(1024))]


def test_the_cap_drops_the_least_recently_used_caches(hone):
    caches = [hone.write(f"home/cache/7-{digit * 32}/blob", os.urandom(1 << 20)).parent for digit in "123"]
    for age, cache in enumerate(caches):
        os.utime(cache, (1000 - age, 1000 - age))
    hone.start("--cache-size", 2.5)
    with Connection(hone.socket) as connection:
        connection.finish(connection.submit(settings={"device": "no such device"}))
    until(lambda: not caches[2].exists())
    assert caches[0].exists() and caches[1].exists()


def test_a_locked_database_refuses_jobs_and_still_answers(restored):
    restored.start()
    with contextlib.closing(sqlite3.connect(restored.database)) as other, Connection(restored.socket) as connection:
        other.execute("BEGIN IMMEDIATE")
        connection.send("Forget", all=True)
        assert len(restored.json("list")["results"]) == 1
        with pytest.raises(Refused, match="^StoreFailed: .*hone.db: database is locked: another program holds"):
            connection.receive()
        other.rollback()
        assert connection.call("Forget", all=True)["forgotten"] == 1


def overwrite(hone, offset):
    with hone.database.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 64)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda hone: overwrite(hone, 0), "the file is damaged and was left as it is; restore a backup"),
        (lambda hone: overwrite(hone, 100), "the file is damaged and was left as it is; restore a backup"),
        (lambda hone: os.truncate(hone.database, 8192), "the file is damaged and was left as it is"),
        (lambda hone: hone.sql("PRAGMA user_version = 99"), "written by a newer hone (schema 99"),
        (lambda hone: hone.sql("PRAGMA application_id = 1"), "another program's database"),
    ],
    ids=["header", "schema", "cut short", "newer", "foreign"],
)
def test_an_unusable_database_is_named_and_left_alone(restored, spoil, message):
    spoil(restored)
    before = restored.database.read_bytes()
    for words in (("list",), ("tune", restored.job())):
        error = restored.run(*words, status=1).stderr
        assert message in error and str(restored.database) in error
    assert restored.database.read_bytes() == before


def test_damage_deep_in_the_file_fails_only_the_calls_that_meet_it(restored):
    ((page,),), ((size,),) = (
        restored.sql("SELECT rootpage FROM sqlite_master WHERE name = 'variant'"),
        restored.sql("PRAGMA page_size"),
    )
    overwrite(restored, (page - 1) * size)
    restored.start()
    assert "the file is damaged" in restored.run("list", status=1).stderr
    assert len(restored.json("jobs")["jobs"]) == 1


def test_a_network_filesystem_is_refused(hone):
    env = hone.env | {"LD_PRELOAD": str(BUILD / "lib/libfake-nfs.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    error = hone.run("tune", hone.job(), env=env, status=1).stderr
    assert "is on a network filesystem (NFS)" in error and "HONE_DIR" in error
    assert not hone.database.exists()


def test_a_full_disk_is_a_clear_error_and_loses_nothing(hone):
    private = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else []), "sh", "-c"]
    disk = hone.folder / "disk"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=8m none "$0"'
    if subprocess.run([*private, mount, disk], capture_output=True).returncode:
        pytest.skip("no mount namespace can be made here")
    with hone.log.open("w") as log:
        command = [*private, mount + ' && exec "$1" --state-dir "$0"', disk, BIN / "honed"]
        daemon = subprocess.Popen(command, env=hone.env, stderr=log)
    hone.daemons.append(daemon)
    until(lambda: hone.json("status")["running"])
    filler = Path(f"/proc/{daemon.pid}/root{disk}/filler")
    with Connection(hone.socket) as connection:
        job = connection.submit(parameters={"WORK": list(range(1, 4000))}, settings={"seconds": 900})
        stored = until(lambda: connection.call("Jobs")["jobs"][0]["trials"])
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(8 << 20))
        report = connection.finish(job)
        assert report["error"] == "StoreFailed" and "disk is full: free some space" in report["message"]
        with pytest.raises(Refused, match="^StoreFailed: .*disk is full"):
            connection.submit()
        with pytest.raises(Refused, match="No space left"):
            connection.call("Upload", bytes(1 << 16), hash="0" * 32, offset=0, size=1 << 20)
        assert "disk is full" in hone.run("backup", "refused.db", status=1).stderr
        assert not (hone.folder / "refused.db").exists()

        filler.unlink()
        until(lambda: connection.call("Jobs")["jobs"][0]["state"] == "failed")
        assert connection.call("Jobs")["jobs"][0]["trials"] >= stored
    hone.run("backup", hone.database)
    assert hone.sql("PRAGMA integrity_check") == [("ok",)]
