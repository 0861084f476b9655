"""Bundles as files: their size, what travels in them, damage, and an import or export that is cut off."""

import contextlib
import json
import sqlite3
import subprocess

import pytest
from harness import BIN, Hone, spin_job, until
from large_bundle import read_bundle, write_large
from library_probe import Mock, relay_to
from service import Connection, Refused

DATA = bytes(range(256)) * 4
TABLES = "kernel", "source", "job", "study", "trial", "result", "variant", "raced", "contender"


@pytest.fixture(scope="module")
def bundle(shared):
    """One result, whose job has a data file and a source that would trip a careless scanner."""
    shared.write("x.bin", DATA)
    job = spin_job(parameters={"WORK": [40, 1]})
    job["args"][0] |= {"type": "float", "fill": {"file": "x.bin"}}
    path = shared.job(job=job)
    with path.with_suffix(".cl").open("a") as source:
        source.write('// "]}, \\" é \\\\ [{\n' * 3000)
    shared.tune(path)
    shared.run("export", "--trials", "--output", "all.hone")
    return shared.folder / "all.hone"


def traces(hone):
    """What imports have left in the database and beside it."""
    rows = [row for table in TABLES for row in hone.sql(f"SELECT * FROM {table}")]
    return rows + [*hone.home.glob("*import*"), *hone.home.glob("data/*/*")]


def table(hone, name):
    """Every column but those that number rows, or tell where a row came from."""
    local = {"id", "place", "imported", "attempts"}
    columns = [column for _, column, *_ in hone.sql(f"PRAGMA table_info({name})")]
    kept = [column for column in columns if column not in local and not column.endswith("_id")]
    return hone.sql(f"SELECT {', '.join(kept)} FROM {name} ORDER BY rowid")


def test_every_column_travels(shared, bundle, hone, tmp_path):
    hone.run("import", bundle)
    for name in "study", "trial", "result", "variant", "raced":
        assert table(hone, name) == table(shared, name)
    assert [path.read_bytes() for path in hone.home.glob("data/*/*")] == [DATA]

    # Values that this tuning left at their defaults.
    hone.sql("UPDATE result SET unfinished = 1, silent = 0, ranged = '[2]', left_out = '[\"y\"]', tolerance = 0.5")
    hone.sql("UPDATE result SET bits = 'tolerance', drop_in = NOT drop_in")
    hone.sql(
        "UPDATE variant SET any_size = 1, for_release = 0, bits = 'spread', source = 'kernel void spin() {}',"
        ' overrides = \'{"global":["global_x // 2"]}\', assumptions = \'[{"kind":"holds","test":"n > 1"}]\''
        " WHERE rank = 0"
    )
    hone.sql("DELETE FROM raced")
    for watcher, bucket in (-1, 20), (hone.sql("SELECT owner FROM result")[0][0], 22):
        size_class = json.dumps({"global": [bucket], "scalars": [3]}, separators=(",", ":"))
        hone.sql("INSERT INTO raced VALUES (NULL, 1, ?, ?, 0, 1.5)", watcher, size_class)
    hone.sql("UPDATE result SET breadth = 1")
    hone.sql("""UPDATE trial SET stage = 'confirm', limit_s = 2, joules = 3""")
    hone.sql("""UPDATE trial SET detail = 'a "log"', resources = '{"registers":9}'""")
    hone.run("export", "--trials", "--output", "again.hone")
    with contextlib.closing(Hone(tmp_path / "other")) as other:
        other.run("import", hone.folder / "again.hone")
        for name in "study", "trial", "result", "variant", "raced":
            assert table(other, name) == table(hone, name)


def test_more_values_than_a_message_holds_make_the_round_trip(bundle, hone):
    seed = read_bundle(bundle)
    seed["studies"][0]["trials"][0]["resources"] = {"padding": [0] * 2000}
    first = hone.json("import", write_large(hone.folder / "large.hone", seed, results=250, jobs=3, trials=850))
    assert (len(first["results"]), first["trials"]) == (250, 1350)
    before = table(hone, "trial"), table(hone, "result")
    hone.run("export", "--trials", "--output", "large.hone")
    hone.run("forget", "--all")
    assert hone.run("import", "large.hone").stdout.splitlines()[1:] == [
        "    250  added",
        "Read 250 results, and stored 1350 trials.",
    ]
    assert (table(hone, "trial"), table(hone, "result")) == before


def test_forgetting_one_result_of_a_study_leaves_the_other_whole(bundle, hone):
    seed = read_bundle(bundle)
    results = seed["studies"][0]["results"]
    results.append(results[0] | {"reads_parameters": True})
    hone.run("import", write_large(hone.folder / "two.hone", seed))
    hone.run("forget", 1)
    written = hone.json("export", "--trials", "--output", "one.hone")
    assert (written["results"], written["trials"]) == (1, 2)
    hone.run("forget", 2)
    assert hone.json("trials") == {"trials": []}


def test_a_damaged_bundle_leaves_nothing(bundle, hone):
    whole = bundle.read_bytes()
    end = whole.index(b"\0")

    def flipped(after):
        at = whole.index(after) + len(after)
        return whole[:at] + (b"2" if whole[at : at + 1] == b"1" else b"1") + whole[at + 1 :]

    cases = [(whole[:size], "cut short") for size in (*range(1, end, end // 12), end - 2, end, end + 1, len(whole) - 1)]
    cases += [(flipped(after), "checksum") for after in (b'"best_ms":', b'"WORK":', b'\n"checksum":"')]
    cases += [
        (whole[:-1] + b"?", "data file is damaged"),
        (whole[:500] + bytes(500) + whole[1000:], "damaged"),
        (whole + whole, "something else follows"),
        (whole[:end] * 2, "something else follows"),
        (b'{"studies": [], ' + whole[1:], "a key comes twice"),
        (b"\x1f\x8b" + whole, "not a bundle"),
    ]
    for contents, expected in cases:
        message = hone.run("import", bundle, hone.write("bad.hone", contents), status=2).stderr
        assert "bad.hone" in message and expected in message
    until(lambda: not traces(hone))


def test_a_bundle_may_be_saved_otherwise_or_piped(bundle, hone):
    text, _, data = bundle.read_bytes().partition(b"\0")
    saved = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\0" + data
    rewritten = json.dumps(json.loads(text), indent=1, sort_keys=True).replace('"trials"', '"tri\\u0061ls"')
    for contents in saved, rewritten.encode() + b"\0" + data:
        report = json.loads(hone.run("import", "--json", "/dev/stdin", input=contents, text=False).stdout)
        assert (report["results"][0]["action"], report["trials"]) == ("added", 2)
        hone.run("forget", "--all")
    hone.run("import", hone.write("bad.hone", saved.replace(b'"version":1', b'"version": 1')), status=2)


def test_a_client_that_hangs_up_imports_nothing(bundle, hone):
    hone.start()
    with Connection(hone.socket) as client:
        client.call("Stage", bundle.read_bytes(), name="all.hone")
        assert traces(hone)
    until(lambda: not traces(hone))

    # With the database locked, it has gone between its bundle's check and the commit.
    with contextlib.closing(sqlite3.connect(hone.database)) as lock, Connection(hone.socket) as client:
        lock.execute("BEGIN IMMEDIATE")
        client.call("Stage", bundle.read_bytes(), name="all.hone")
        client.send("ImportStaged", more=True)
        until(lambda: list(hone.home.glob("*import*/data/*")))
    until(lambda: not list(hone.home.glob("*import*")))
    assert not traces(hone)


def is_being_written(hone):
    with contextlib.closing(sqlite3.connect(hone.database, timeout=0)) as database:
        try:
            database.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def test_lookups_go_on_during_an_import_and_a_killed_daemon_keeps_none_of_it(shared, bundle, hone):
    daemon = hone.start()
    hone.run("import", bundle)
    before = traces(hone)
    endless = "WITH RECURSIVE turn (n) AS (SELECT 1 UNION ALL SELECT n FROM turn) SELECT count(*) FROM turn"
    hone.sql(f"CREATE TRIGGER stall AFTER INSERT ON result WHEN NEW.id = 50 BEGIN SELECT ({endless}); END")
    large = write_large(hone.folder / "large.hone", read_bundle(bundle), results=60)
    with subprocess.Popen([BIN / "hone", "import", large], env=hone.env, stderr=subprocess.PIPE, text=True) as client:
        try:
            until(lambda: is_being_written(hone))
            assert hone.json("lookup", shared.folder / "job.json")["match"] == "exact"
            assert len(hone.json("list")["results"]) == 1
        finally:
            daemon.kill()
            daemon.wait()
        assert "import again" in client.communicate()[1] and client.returncode == 1
    hone.start()
    assert traces(hone) == before


def test_a_killed_export_leaves_the_old_file_and_no_other(shared, bundle, hone):
    old, relay = hone.write("out/all.hone", "old"), hone.folder / "relay.sock"

    def kill_ahead_of_the_jobs(call, connection):
        if call["method"] == "org.hone.Submission":
            until(lambda: clients)[0].kill()
        else:
            relay_to(shared)(call, connection)

    clients = []
    with Mock(relay, kill_ahead_of_the_jobs):
        words = [BIN / "hone", "export", "--output", old]
        clients.append(subprocess.Popen(words, env=hone.env | {"HONE_SOCKET": str(relay)}))
        assert clients[0].wait(60) == -9
    assert list(old.parent.iterdir()) == [old] and old.read_text() == "old"


def test_a_damaged_data_file_is_not_exported(bundle, hone):
    hone.run("import", bundle)
    next(hone.home.glob("data/*/*")).write_bytes(DATA[::-1])
    assert "--no-data" in hone.run("export", "--output", "out", status=1).stderr
    assert not list(hone.folder.glob("out*"))


def test_bundles_count_against_the_limit_on_data(bundle, hone):
    hone.start("--max-data", 1)
    large = hone.write("large.hone", b"{" + b" " * (1 << 20))
    assert "max-data" in hone.run("import", large, status=1).stderr
    assert not traces(hone)
    hone.run("import", write_large(large, read_bundle(bundle)))


def test_the_released_method_takes_bundles_in_one_message(bundle, hone):
    hone.start()
    sent = read_bundle(bundle)
    with Connection(hone.socket) as client:
        assert client.call("Import", bundles=[]) == {"missing": [], "results": [], "trials": 0, "races": []}
        with pytest.raises(Refused, match=r"mine: .*version"):
            client.call("Import", bundles=[sent | {"name": "mine", "version": 9}])
        (missing,) = client.call("Import", bundles=[sent])["missing"]
        assert not traces(hone)
        client.call("Upload", DATA, hash=missing, offset=0, size=len(DATA))
        reply = client.call("Import", bundles=[sent])
        assert ([each["action"] for each in reply["results"]], reply["trials"], reply["missing"]) == (["added"], 2, [])
        for call in {"method": "Stage", "attached": b"{"}, {"method": "ImportStaged", "more": True}:
            with pytest.raises(Refused, match="BadRequest"):
                client.call(**call)


def test_many_results_of_another_driver_have_the_latest_tuned_again(bundle, hone):
    hone.start()
    hone.run("pause")
    hone.run("import", bundle, write_large(hone.folder / "old.hone", read_bundle(bundle), results=300, driver="0.1"))
    query = "SELECT json_extract(settings, '$.problems') FROM job WHERE state = 'queued'"
    problems = json.loads(until(lambda: hone.sql(query))[0][0])
    assert sorted(problem["n"] for problem in problems) == [256 + 64 * i for i in range(44, 300)]
