"""show, trials, report and T4, on one tuning with a known winner, known failures and hostile names."""

import contextlib
import csv
import io
import itertools
import json
import math
import os
import random
import sqlite3
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import varlink
from browser import Browser
from harness import ROOT, spin_job
from large_bundle import read_bundle, write_large

HOSTILE = '=1+1,"</script><!--<img src=x onerror=alert(1)>\x1b[2J\u009b'
HEADER = """float idle(int rounds)
{
    volatile float sum = 0;
    for (int k = 0; k < rounds; k++)
        sum += 1;
    return sum;
}
"""
# Compiling n in pays, and so does WORK=1. MODE=1 does not build, MODE=2 is wrong, and UNUSED does nothing.
SOURCE = """// </script><script>alert(2)</script>
#include "idle.h"
__kernel void spin(__global const float *x, __global float *y, int n)
{
#if MODE == 1
#error <b>no such mode</b>
#endif
    int i = get_global_id(0);
    idle(WORK * (__builtin_constant_p(n) ? 100 : 800));
    y[i] = 2 * x[i] + n + MODE;
}
"""
PARAMETERS = {"WORK": [8, 1], "MODE": [0, 1, 2], "UNUSED": [0, 1]}


@pytest.fixture(scope="module")
def tuned(shared):
    shared.fake(name=HOSTILE)
    shared.write("idle.h", HEADER)
    constraints = ["MODE == 0 or WORK == 8"]
    job = spin_job(parameters=PARAMETERS, constraints=constraints, specialize=["n"], budget={"seconds": 600})
    shared.tune(shared.job(SOURCE, job), "--strategy", "exhaustive", "--trials", 100)
    shared.run("stop")
    return shared


@pytest.fixture
def copy(tuned, hone):
    """A database of its own, for a test that changes it."""
    with (
        contextlib.closing(sqlite3.connect(tuned.database)) as original,
        contextlib.closing(sqlite3.connect(hone.database)) as duplicate,
    ):
        original.backup(duplicate)
    return hone


@pytest.fixture(scope="module")
def browser():
    with contextlib.closing(Browser()) as instance:
        yield instance


def open_report(browser, hone):
    hone.run("report")
    browser.open(hone.folder / "hone-report.html")


def assert_page_is_quiet(browser):
    for event in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening", "Log.entryAdded"):
        assert not browser.seen(event)
    assert len(browser.seen("Network.requestWillBeSent")) == 1
    assert not browser.evaluate("/NaN|undefined|Infinity/.test(document.querySelector('main').innerHTML)")
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_show_explains_the_winner_the_knobs_and_the_failures(tuned):
    (result,) = tuned.json("show", "spin")["results"]
    assert tuned.json("show", "job.json") == tuned.json("show", result["id"]) == {"results": [result]}
    gains = {change["knob"]: change["gain"] for change in result["changes"]}
    assert gains["WORK"] > 1.5 and gains["constant:n"] > 1.5
    assert result["resources"]["local_bytes"] == result["baseline_resources"]["local_bytes"] == 0

    knobs = {knob["name"]: knob for knob in result["knobs"]}
    assert {name: knob["idle"] for name, knob in knobs.items() if knob["idle"]} == {"UNUSED": "same binary"}
    assert {knob["name"] for knob in result["knobs"][:2]} == {"WORK", "constant:n"}
    assert [(level["trials"], level["failed"]) for level in knobs["MODE"]["values"]] == [(8, 0), (4, 4), (4, 4)]
    assert [level["best_ms"] for level in knobs["WORK"]["values"]] == [
        pytest.approx(ms) for (ms,) in tuned.sql("SELECT min(ms) FROM trials GROUP BY config->>'WORK' ORDER BY 1 DESC")
    ]

    failures = {group["outcome"]: group for group in result["failures"]}
    assert {outcome: (group["count"], group["shared"]) for outcome, group in failures.items()} == {
        "build_failed": (4, {"WORK": 8, "MODE": 1}),
        "wrong": (4, {"WORK": 8, "MODE": 2}),
    }
    assert "job.cl:6" in failures["build_failed"]["cause"]

    text = tuned.run("show").stdout
    for expected in ("assumes   n is 256", "Changed nothing in the binary: UNUSED", "<b>no such mode</b>", "1 *"):
        assert expected in text


def test_what_is_not_there_is_an_error(tuned):
    for words in (["show", 99], ["show", "other"], ["show", "--driver", "none"], ["trials", 99], ["report", "other"]):
        assert tuned.json(*words, status=1)["error"] == "NotFound"
    assert "no/folder" in tuned.run("report", "--output", "no/folder/page.html", status=1).stderr
    assert tuned.json("list", "--kernel", "spin", "--device", "SCRIPT")["results"]
    assert not tuned.json("list", "--device", "other")["results"]


def test_output_follows_a_link_and_never_replaces_a_pipe(hone):
    os.mkfifo(hone.folder / "pipe")
    real = hone.write("real", "")
    (hone.folder / "link").symlink_to(real)
    for words in (["report"], ["export"], ["export", "--format", "t4"]):
        real.write_text("")
        assert "not a regular file" in hone.run(*words, "--output", "pipe", status=2).stderr
        hone.run(*words, "--output", "link")
        assert real.read_text()
    assert "not a regular file" in hone.run("run", "--summary", "pipe", "true", status=1).stderr
    hone.run("run", "--summary", "link", "true")
    assert json.loads(real.read_text())["kernels"] == []


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_output_never_replaces_the_file_that_a_stream_goes_to(hone, stream):
    log = hone.folder / "log"
    with log.open("w") as file:
        words = "run", "--summary", f"/dev/{stream}", "sh", "-c", "echo kept; echo kept >&2"
        hone.run(*words, status=1, capture_output=False, **{stream: file})
    assert log.read_text().startswith("kept\n")


def test_the_source_is_the_one_served_and_the_diff_patches_the_users_files(tuned, hone):
    (result,) = tuned.json("show", "--source")["results"]
    assert result["source"] == tuned.json("lookup", "job.json")["source"]
    assert tuned.run("show", "--source").stdout.endswith(result["source"])
    patched = hone.write("job.cl", SOURCE)
    subprocess.run(["patch", "-p0"], input=tuned.run("show", "--diff").stdout.encode(), cwd=hone.folder, check=True)
    assert patched.read_text() == SOURCE.replace("int n)\n{\n", "int hone_arg_n)\n{\n    int n = 256;\n")


def test_no_change_is_credited_with_more_than_the_result_gained(copy):
    copy.sql("UPDATE result SET baseline_ms = 1.25, best_ms = 1, changes = json_set(changes, '$[0].gain', 3.06)")
    assert copy.json("show", 1)["results"][0]["changes"][0]["gain"] == 1.25


def patch_both_ways(hone, files):
    """The files as patch leaves them, and then as git does."""
    for command in ["patch", "--fuzz=0", "--quiet"], ["git", "apply"]:
        paths = {name: hone.write(name, text) for name, text in files.items()}
        subprocess.run([*command, "-p0"], input=hone.run("show", "--diff").stdout.encode(), cwd=hone.folder, check=True)
        yield {name: path.read_text() for name, path in paths.items()}


def test_any_edit_comes_back_from_the_diff(copy):
    def body(count):
        return "".join(f"int a{i % 7};\n" for i in range(count))

    def assembled(texts):
        return texts["job.cl"].replace('#include "idle.h"\n', texts["idle.h"])

    def edit(line, chance, calm):
        if line.startswith("#"):
            return line
        return chance.choices([line, "", f"/**/ {line}", f"{line}int a3;\n", f"int b;\n{line}"], [calm, 1, 1, 1, 1])[0]

    files = {"job.cl": f'{body(20)}#include "idle.h"\n{body(20)}', "idle.h": body(15).replace("a", "h")}
    copy.sql("UPDATE source SET files = ?", json.dumps(files))
    for seed in range(25):
        chance = random.Random(seed)
        edited = {
            name: "".join(edit(line, chance, 2 * seed + 1) for line in text.splitlines(keepends=True))
            for name, text in files.items()
        }
        copy.sql("UPDATE variant SET source = ?", assembled(edited))
        # Next to the include, a line may as well go to the end of one file as to the start of the other.
        for patched in patch_both_ways(copy, files):
            assert assembled(patched) == assembled(edited)


@pytest.mark.parametrize(
    "old, new",
    [
        ("kernel void spin(int n)", "kernel void spin(int m)"),
        ("kernel void", "#define NEW\nkernel void"),
        ("int first;", "long first;"),
        ("int idle;", "long idle;"),
        ("int last;", "int last;\nint more;"),
    ],
)
def test_a_change_beside_an_include_is_patched_in_its_own_file(copy, old, new):
    files = {
        "job.cl": 'int first;\n#include "idle.h"\nkernel void spin(int n) {}\n#include "idle.h"\nint last;\n',
        "idle.h": "#pragma once\nint idle;\n",
    }
    copy.sql("UPDATE source SET files = ?", json.dumps(files))
    copy.sql("UPDATE variant SET source = NULL")
    copy.sql("UPDATE variant SET source = ?", copy.json("show", "--source")["results"][0]["source"].replace(old, new))
    for patched in patch_both_ways(copy, files):
        assert patched == {name: text.replace(old, new) for name, text in files.items()}


def test_names_and_logs_cannot_drive_the_terminal_or_a_spreadsheet(copy):
    copy.sql("UPDATE trial SET detail = ? WHERE outcome = 'wrong'", f" @{HOSTILE}\nmore")
    for words in (["show"], ["show", "--diff"], ["list"], ["trials"], ["trials", "--csv"]):
        text = copy.run(*words).stdout
        assert "\\x1b[2J\\x9b" in text and "\x1b" not in text and "\x9b" not in text
    rows = list(csv.DictReader(io.StringIO(copy.run("trials", "--csv").stdout)))
    shown = HOSTILE.replace("\x1b", "\\x1b").replace("\x9b", "\\x9b")
    assert {row["device"] for row in rows} == {f"'{shown}"}
    assert {row["detail"] for row in rows if row["outcome"] == "wrong"} == {f"' @{shown}\nmore"}
    assert [(int(row["config.MODE"]), row["outcome"], float(row["ms"] or 0)) for row in rows] == [
        (mode, outcome, pytest.approx(ms))
        for mode, outcome, ms in copy.sql("SELECT config->>'MODE', outcome, ifnull(ms, 0) FROM trials ORDER BY id")
    ]
    assert {row["config.constant:n"] for row in rows} == {"true", "false"}


def test_a_published_result_shows_nothing_else_of_its_owners(copy, browser):
    for table in ("kernel", "source", "job", "result"):
        copy.sql(f"UPDATE {table} SET owner = owner + 1")
    assert not copy.json("list")["results"]
    copy.run("show", 1, status=1)
    copy.run("publish", 1)
    (result,) = copy.json("show")["results"]
    assert result["published"] and result["config"]["WORK"] == 1
    assert not any(result[key] for key in ("study", "job", "notes", "knobs", "failures", "resources"))
    assert copy.json("trials") == {"trials": []}
    copy.run("trials", result["id"], status=1)
    assert "published" in copy.run("show", "--diff", status=1).stderr
    assert copy.json("export", "--trials", "--output", "all.hone")["trials"] == 0
    with varlink.Client(f"unix:{copy.socket}") as client, client.open("org.hone") as daemon:
        assert daemon.Trials(1) == {"trials": []}
        with pytest.raises(varlink.VarlinkError, match="NotFound"):
            daemon.Submission(1)
    open_report(browser, copy)
    assert browser.texts(".card h3")[1:] == ["What won"]
    assert_page_is_quiet(browser)


def t4_schema():
    """The one that Kernel Tuner ships. Its dependencies are large, and not needed for a JSON file."""
    folder = Path(os.environ.get("HONE_TOOLS", ROOT / "build/tools")) / "kernel-tuner"
    path = folder / "kernel_tuner/schema/T4/1.0.0/results-schema.json"
    if not path.exists():
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--upgrade", "--target", folder]
        subprocess.run([*command, "kernel-tuner"], check=True)
    return json.loads(path.read_text())


def test_t4_is_valid_and_tells_each_outcome(tuned):
    tuned.run("export", "--format", "t4", "--output", "t4.json")
    t4 = json.loads((tuned.folder / "t4.json").read_text())
    jsonschema.validate(t4, t4_schema())
    assert len(t4["results"]) == 16
    for row, (ms,) in zip(t4["results"], tuned.sql("SELECT ms FROM trials ORDER BY id"), strict=True):
        assert row["invalidity"] == ["correct", "compile", "correctness"][row["configuration"]["MODE"]]
        assert row["correctness"] == (ms is not None)
        assert row["measurements"][0]["value"] == (ms or row["invalidity"])
        assert set(row["configuration"]) == {*PARAMETERS, "constant:n"}


def test_the_report_draws_everything_and_keeps_names_as_text(copy, browser):
    loop = {"name": "unroll:idle.h:4", "kind": "unroll", "values": ["default", 8], "baseline": "default"}
    copy.sql("UPDATE study SET knobs = json_insert(knobs, '$[#]', json(?))", json.dumps(loop))
    copy.sql("""UPDATE variant SET launch = json_set(launch, '$.config."unroll:idle.h:4"', 8)""")
    open_report(browser, copy)
    assert browser.texts("#devices h3")[0].startswith(HOSTILE)
    assert not browser.texts("main img, main script, pre *, summary b b")
    assert sorted(browser.texts("#knobs figcaption code")) == ["MODE", "WORK", "constant:n"]
    assert browser.texts("#progress path.record")
    assert sorted(browser.texts("#heat option:checked")) == ["WORK", "constant:n"]
    [(best,)] = copy.sql("SELECT min(ms) FROM trials")
    assert float(browser.texts("#heat td.winner")[0]) == pytest.approx(best, rel=0.01)
    assert browser.texts("#source .loop > *") == ["4", HEADER.splitlines()[3], "unrolled 8×"]
    assert SOURCE.splitlines()[0] in browser.texts("#source .code span")
    assert any("<b>no such mode</b>" in log for log in browser.texts("#failures pre"))
    assert_page_is_quiet(browser)
    browser.resize(400)
    assert_page_is_quiet(browser)
    browser.resize(1240)


def test_an_empty_report_says_so(hone, browser):
    open_report(browser, hone)
    assert browser.texts("h3") == ["No results"]
    assert_page_is_quiet(browser)


def test_twenty_thousand_trials_are_shown_sorted_and_shipped(copy, browser):
    values = {"A": list(range(1, 51)), "B": list(range(1, 21)), "C": list(range(20))}
    knobs = [{"name": name, "kind": "parameter", "values": each, "baseline": each[0]} for name, each in values.items()]
    configs = list(itertools.product(*values.values()))
    random.Random(1).shuffle(configs)
    rows = [
        (
            json.dumps({"A": a, "B": b, "C": c}),
            (1 + abs(math.log(a / 30)) * 3) * (1 + b / 8) * (1 + c * 7 % 20 / 4000),
            i / 10,
        )
        for i, (a, b, c) in enumerate(configs)
    ]
    with contextlib.closing(sqlite3.connect(copy.database)) as database, database:
        database.execute("UPDATE study SET knobs = ?", [json.dumps(knobs)])
        database.execute("DELETE FROM trial")
        database.executemany(
            "INSERT INTO trial (study_id, job_id, stage, outcome, ended_at, config, ms, elapsed_s)"
            " VALUES (1, 1, 'search', 'ok', 0, ?, ?, ?)",
            rows,
        )
    copy.start()
    (result,) = copy.json("show")["results"]
    assert [(knob["name"], knob["idle"]) for knob in result["knobs"]] == [("A", None), ("B", None), ("C", "same time")]
    assert sum(knob["share"] for knob in result["knobs"]) == pytest.approx(1, abs=0.01)

    open_report(browser, copy)
    assert browser.evaluate("document.querySelectorAll('*').length") < 3000
    assert browser.texts(".pager")[0].startswith("1–25 of 20,000")
    assert browser.texts("#trials tbody tr:first-child td")[4:7] == ["30", "1", "0"]
    browser.evaluate("document.querySelector('#trials th[aria-sort] button').click()")
    assert browser.texts("#trials tbody tr:first-child td")[4:7] == ["1", "20", "17"]
    browser.evaluate("document.querySelector('#trials th button').click()")
    browser.evaluate("document.querySelector('.pager button:last-child').click()")
    assert browser.texts("#trials tbody td:first-child") == [str(number) for number in range(26, 51)]
    assert_page_is_quiet(browser)

    copy.run("export", "--trials", "--output", "all.hone")
    copy.run("forget", "--all")
    assert copy.json("import", "all.hone")["trials"] == 20000


def test_a_report_lists_every_result_and_charts_the_latest(copy, browser):
    copy.run("export", "--output", "seed.hone")
    seed = read_bundle(copy.folder / "seed.hone")
    copy.run("forget", "--all")
    copy.run("import", write_large(copy.folder / "large.hone", seed, results=1010))
    first, *_, last = copy.json("list")["results"]
    assert "the latest 1000 results only" in copy.run("report", "--output", "many.html").stderr
    browser.open(copy.folder / "many.html", str(first["id"]))
    assert browser.texts("#devices .pager")[0].startswith("1–100 of 1,010")
    assert browser.texts("#unexplained code") == [f"hone report {first['id']}"]
    ((name, size),) = last["problem"].items()
    find = "document.querySelector('#devices input')"
    browser.evaluate(f"{find}.value = '{name}={size}'; {find}.dispatchEvent(new Event('input'))")
    assert browser.texts("#devices tbody td:nth-child(2)") == [f"{name}={size}"]
    browser.evaluate(
        "new Promise((done) => { addEventListener('hashchange', () => done());"
        " document.querySelector('#devices tbody tr').click(); })"
    )
    assert browser.texts("#changes") and browser.texts("#source")
    assert_page_is_quiet(browser)
