"""The command line's contract: its commands, their JSON, their exit statuses and their messages."""

import json
import os
import pty
import re
import subprocess

import pytest
from harness import BIN, SPIN, spin_job

HEADER = "#define SCALE 2\n"
SOURCE = '#include "scale.h"' + SPIN.replace("2 * x", "SCALE * x")


@pytest.fixture(scope="module")
def tuned(shared):
    """Tuned on a terminal, with what that showed."""
    shared.write("scale.h", HEADER)
    path = shared.job(SOURCE)
    ours, theirs = pty.openpty()
    tuning = subprocess.Popen(
        [BIN / "hone", "tune", path], env=shared.env | {"TERM": "xterm"}, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError):
        while True:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert tuning.wait() == 0
    return path, shown.decode()


def test_a_terminal_shows_progress_and_then_the_result(tuned):
    _, shown = tuned
    assert re.search(r"\w+, \d trials?, best [\d.]+ ms \([\d.]+x\), \d+ s left", shown)
    summary = shown.split("\033[J")[-1]
    assert re.search(r"baseline +[\d.]+ ms\s+best +[\d.]+ ms\s+speedup +[\d.]+x\s+changes +WORK = 1\s", summary)


def test_lookup_gives_what_a_build_and_a_launch_need(shared, tuned):
    found = shared.json("lookup", tuned[0])
    assert (found["match"], found["config"], found["assumptions"]) == ("exact", {"WORK": 1}, [])
    assert (found["global"], found["local"]) == ([256], [16])
    assert found["options"].split() == ["-DWORK=1"]
    assert HEADER in found["source"] and "#include" not in found["source"]


def test_list_and_show_agree_with_tune(shared, tuned):
    (listed,) = shared.json("list")["results"]
    assert (listed["kernel"], listed["problem"], listed["config"]) == ("spin", {"n": 256}, {"WORK": 1})
    assert listed["speedup"] > 2 and listed["device"] and listed["driver"]
    heading, row = shared.run("list").stdout.splitlines()
    assert heading.index("KERNEL") == row.index("spin") and len(heading) == len(row)
    assert "WORK = 1" in shared.run("show", tuned[0]).stdout


@pytest.mark.parametrize(
    ("source", "header", "changes", "reason"),
    [
        (SOURCE + "// more\n", HEADER, {}, "source changed"),
        (SOURCE, "#define SCALE 3\n", {}, "included file"),
        (SOURCE, HEADER, {"options": "-cl-mad-enable"}, "options"),
        (SOURCE, HEADER, {"macros": {"TWICE": "2 * WORK"}}, "derived macros"),
        (SOURCE, HEADER, {"local": [32]}, "launch sizes"),
        (SOURCE, HEADER, {"constraints": ["WORK > 1"]}, '"WORK > 1" is false'),
        (SOURCE, HEADER, {"kernel": "other"}, "has not been tuned"),
    ],
)
def test_a_miss_says_why_and_gives_the_baseline(shared, tuned, source, header, changes, reason):
    shared.write("copy/scale.h", header)
    found = shared.json("lookup", shared.job(source, spin_job(**changes), "copy/job"))
    assert (found["match"], found["config"]) == ("none", {"WORK": 40})
    assert reason in found["reason"]


def test_a_miss_names_the_other_parts_of_the_key(shared, tuned):
    assert "its file's name" in shared.json("lookup", shared.job(SOURCE, name="renamed"))["reason"]
    flagged = shared.env | {"POCL_EXTRA_BUILD_FLAGS": "-DOTHER"}
    assert "the driver's variables" in shared.json("lookup", tuned[0], env=flagged)["reason"]


def test_a_copy_of_the_job_elsewhere_is_the_same_job(shared, tuned):
    shared.write("moved/scale.h", HEADER)
    assert shared.json("lookup", shared.job(SOURCE, spin_job(budget={"seconds": 5}), "moved/job"))["match"] == "exact"


def test_another_problem_or_driver_is_never_exact(shared, tuned):
    assert shared.json("lookup", tuned[0], "--problem", "n=512")["match"] == "nearest"
    fake = {
        "HONE_FAKE": str(shared.write("fake", "driver=99\n")),
        "OPENCL_LAYERS": str(BIN / "../lib/libfake-driver.so"),
    }
    found = shared.json("lookup", tuned[0], env=shared.env | fake)
    assert found["match"] == "borrowed" and "driver changed" in found["reason"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"globl": [1]}, r'bad.json: .*"globl".*"global"'),
        ({"global": ["rows"]}, r'bad.json: global\[0\]: unknown name "rows"'),
        ({"global": ["n // (WORK - 40)"]}, r"bad.json: global\[0\]: .*division by zero"),
        ({"constraints": ["n % (WORK - 1) >= 0"]}, r"bad.json: constraints\[0\]: .*division by zero.* WORK = 1"),
        ({"kernel": "spun"}, r'bad.json: kernel: .*"spun".*: spin\)'),
    ],
)
def test_a_bad_job_names_its_file_key_and_cause(shared, changes, message):
    done = shared.run("tune", shared.job(job=spin_job(**changes), name="bad"), "--json", status=2)
    assert re.search(message, done.stderr)
    assert json.loads(done.stdout)["error"] == "BadJob"


def test_a_baseline_that_does_not_build_shows_the_users_own_line(shared):
    shared.write("broken/scale.h", "\n\n" + HEADER)
    done = shared.run("tune", shared.job(SOURCE.replace("idle += 1", "idle += missing"), name="broken/job"), status=1)
    assert re.search(r"job\.cl:6:\d+: .*missing", done.stderr)


@pytest.mark.parametrize(
    "words",
    [[], ["tuen"], ["tune"], ["list", "--jsno"], ["cancel"], ["forget"], ["watch", "x"], ["tune", "nowhere.json"]]
    + [
        ["tune", "job.json", *option]
        for option in (
            ["--budget", "0"],
            ["--trials", "x"],
            ["--strategy", "luck"],
            ["--device", "9"],
            ["--problem", "m=1"],
        )
    ],
)
def test_bad_usage_is_status_2(shared, tuned, words):
    done = shared.run(*words, status=2)
    assert done.stderr and not done.stdout


def test_every_command_has_help(hone):
    commands = re.findall(r"^  (\w+) ", hone.run("--help").stdout, re.MULTILINE)
    assert {"tune", "lookup", "list", "show", "devices", "jobs", "watch", "cancel", "forget", "status", "stop"} <= set(
        commands
    )
    for command in commands:
        assert hone.run(command, "--help").stdout.startswith(f"Usage: hone {command}")
    assert re.fullmatch(r"hone \d+\.\d+\.\d+\n", hone.run("--version").stdout)


def test_reading_starts_no_daemon(hone):
    assert hone.json("list") == {"results": []}
    assert hone.json("jobs") == {"jobs": []}
    assert hone.json("devices")["devices"][0]["type"] == "cpu"
    assert hone.json("lookup", hone.job())["match"] == "none"
    assert hone.json("stop") == {"stopped": False}
    status = hone.json("status")
    assert (status["running"], status["pid"]) == (False, None)
    assert not hone.database.exists()


def test_a_detached_job_can_be_watched_cancelled_and_forgotten(hone):
    first = hone.json("tune", hone.job(), "--detach")["job"]
    endless = hone.job(job=spin_job(parameters={"WORK": {"from": 1, "to": 500}}), name="long")
    second = hone.json("tune", endless, "--detach", "--budget", 600)["job"]
    assert hone.json("cancel", second) == {"cancelled": [second]}
    assert hone.json("watch", first)["results"][0]["config"] == {"WORK": 1}
    assert [job["state"] for job in hone.json("jobs")["jobs"]] == ["done", "cancelled"]

    assert hone.json("stop") == {"stopped": True}
    assert hone.json("lookup", "job.json")["match"] == "exact"
    assert hone.json("status")["running"] is False
    assert hone.json("forget", "job.json") == {"forgotten": 1}
    assert hone.json("lookup", "job.json")["match"] == "none"
    assert hone.sql("SELECT count(*) FROM trials WHERE job = ?", first) == [(0,)]
