"""The daemon looking after itself: restarts, drivers that change, devices that are busy or gone."""

import json
import platform
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BIN, SANITIZED, SPIN, spin_job, until
from service import Connection, Refused, process_status, resident_mib, workers

ENDLESS = {"WORK": [40, 1, *range(100, 4000)]}
LONG = {"seconds": 900, "strategy": "exhaustive"}


def trials(hone):
    return set(hone.sql("SELECT id, config FROM trial WHERE outcome = 'ok'"))


def test_a_job_goes_on_after_a_kill_and_a_stop_with_its_trials(hone):
    daemon = hone.start()
    with Connection(hone.socket) as connection:
        job = connection.submit(parameters=ENDLESS, settings=LONG)
    kept = set()
    for ending, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 0)):
        until(lambda kept=kept: len(trials(hone)) > max(len(kept), 1))
        assert trials(hone) > kept
        kept, children = trials(hone), workers(daemon.pid)
        daemon.send_signal(ending)
        assert children and daemon.wait(15) == status
        until(lambda children=children: not any(map(process_status, children)))
        assert hone.socket.exists() == (ending == signal.SIGKILL), "a stale socket is no obstacle"
        daemon = hone.start()
    until(lambda: trials(hone) > kept)
    assert hone.json("cancel", job)["cancelled"] == [job]
    assert hone.sql("SELECT count(*) FROM trial WHERE outcome = 'crashed'") == [(0,)]
    assert hone.sql("PRAGMA integrity_check") == [("ok",)]


def test_a_job_acknowledged_during_a_stop_is_kept(hone):
    daemon = hone.start()
    hone.run("pause")
    acknowledged = []
    with Connection(hone.socket) as connection, pytest.raises((EOFError, Refused)):
        while True:
            acknowledged.append((connection.submit(),))
            if len(acknowledged) == 5:
                daemon.terminate()
    assert daemon.wait(15) == 0
    assert hone.sql("SELECT id FROM job WHERE state = 'queued'") == acknowledged


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernel makes x86-64 system calls")
def test_a_config_that_takes_the_daemon_down_is_tried_only_twice(hone):
    killer = """long parent;
    if (WORK == 1 && i == 0) {
        __asm__ volatile("syscall" : "=a"(parent) : "a"(110L) : "rcx", "r11"); /* getppid */
        __asm__ volatile("syscall" : "=a"(parent) : "a"(62L), "D"(parent), "S"(9L) : "rcx", "r11"); /* kill */
        for (volatile int forever = 1; forever;)
            continue;
    }
    y[i] ="""
    daemon = hone.start("--no-confine")
    with Connection(hone.socket) as connection:
        job = connection.submit(SPIN.replace("y[i] =", killer))
    assert daemon.wait(120) == -signal.SIGKILL
    again = subprocess.run([BIN / "honed", "--no-confine"], env=hone.env, capture_output=True, timeout=120)
    assert again.returncode == -signal.SIGKILL
    hone.start("--no-confine")
    with Connection(hone.socket) as connection:
        (result,) = connection.finish(job)["results"]
    assert (result["config"], result["trials"]["crashed"]) == ({"WORK": 40}, 1)
    assert "went down twice" in hone.sql("SELECT detail FROM trial WHERE outcome = 'crashed'")[0][0]


def test_a_new_driver_has_the_jobs_queued_again_winners_first(hone):
    def finished(count):
        return hone.sql("SELECT count(*) FROM job WHERE state = 'done'") == [(count,)]

    hone.fake(driver="1")
    hone.start()
    job = hone.job(job=spin_job(parameters={"WORK": [40, 20, 1]}))
    assert hone.tune(job)["config"] == {"WORK": 1}

    hone.run("pause")
    hone.fake(driver="2")
    assert hone.json("lookup", job)["match"] == "borrowed"
    until(lambda: [entry["cause"] for entry in hone.json("jobs")["jobs"]] == [None, "driver changed", "driver changed"])
    hone.run("resume")
    until(lambda: finished(3), 300)
    order = hone.sql("SELECT job, json_extract(config, '$.WORK') FROM trials WHERE driver = '2' ORDER BY id")
    assert order[1:] == [(2, 1), (3, 20)], "after the baseline"
    served = hone.json("lookup", job)
    assert (served["match"], served["driver"], served["config"]) == ("exact", "2", {"WORK": 1})

    hone.run("publish", hone.json("list", "--driver", 2)["results"][0]["id"])
    hone.run("stop")
    hone.fake(driver="3")
    hone.start()
    until(lambda: finished(8), 300)
    hone.fake(driver="1")
    assert hone.json("lookup", job)["match"] == "exact"
    stored = sorted((result["published"], result["driver"]) for result in hone.json("list")["results"])
    assert stored == [(False, "1"), (False, "2"), (False, "3"), (True, "2"), (True, "3")]


def test_times_taken_under_another_programs_load_are_taken_again(hone):
    hone.fake(type="gpu")
    hone.start("--builders", 1)
    with Connection(hone.socket) as connection:

        def stage():
            return "".join(task["stage"] for task in connection.call("Watch", id=job)["tasks"])

        job = connection.submit(parameters={"WORK": [40, 1, 20]}, settings={"seconds": 300})
        until(lambda: stage() == "searching")
        hone.fake(type="gpu", load=150)
        until(lambda: stage() == "waiting for another program to leave the device")
        hone.fake(type="gpu")
        (result,) = connection.finish(job)["results"]
    assert result["config"] == {"WORK": 1}
    assert any("timed again" in note for note in result["notes"])
    assert hone.sql("SELECT count(*) FROM trial WHERE ms < 150") == [(3,)]


def test_pause_frees_the_device_and_an_idle_daemon_costs_nothing(hone):
    daemon = hone.start()
    with Connection(hone.socket) as connection:
        job = connection.submit(parameters=ENDLESS, settings=LONG)
        until(lambda: trials(hone))
        paused = hone.json("pause")
        assert (paused["paused"], paused["jobs"], workers(daemon.pid)) == (True, 1, [])
        assert connection.call("Watch", id=job)["tasks"][0]["stage"] == "paused"
        before = trials(hone)
        assert not hone.json("resume")["paused"]
        until(lambda: trials(hone) > before)
        connection.call("Cancel", id=job)

    def sleeps():
        switches = process_status(daemon.pid)["voluntary_ctxt_switches"]
        time.sleep(0.5)
        status = process_status(daemon.pid)
        return status["State"].startswith("S") and status["voluntary_ctxt_switches"] == switches

    until(sleeps)
    assert workers(daemon.pid) == [] and "OpenCL" not in Path(f"/proc/{daemon.pid}/maps").read_text()
    assert SANITIZED or resident_mib(daemon.pid) < 20


def test_a_device_that_vanishes_fails_the_job_and_keeps_its_trials(hone):
    hone.fake()
    hone.start()
    with Connection(hone.socket) as connection:
        job = connection.submit(parameters=ENDLESS, settings=LONG)
        before = until(lambda: trials(hone))
        connection.call("Pause")
        hone.fake(devices="none")
        connection.call("Resume")
        report = connection.finish(job)
        assert report["error"] == "DeviceFailed" and "the device has gone" in report["message"]
        assert trials(hone) >= before
        assert hone.sql("SELECT count(*) FROM trial WHERE outcome NOT IN ('ok', 'running')") == [(0,)]
        assert connection.call("Devices")["devices"] == []
        hone.fake()
        assert connection.call("Devices")["devices"]


def test_no_driver_is_a_clear_error(hone):
    hone.env["OCL_ICD_VENDORS"] = str(hone.write("vendors/none", "").parent)
    failure = hone.json("tune", hone.job(), status=1)
    assert failure["error"] == "DeviceFailed" and "no OpenCL device" in failure["message"]
    assert hone.json("status")["running"]


def test_a_second_daemon_leaves_the_first_alone(hone):
    first = hone.start()
    assert "already running on" in hone.run(program="honed", status=1).stderr
    assert "already running at" in hone.run("--state-dir", "other", program="honed", status=1).stderr
    assert hone.json("status")["pid"] == first.pid
    precious = hone.write("precious", "text")
    assert "is no socket" in hone.run("--state-dir", "other", "--socket", precious, program="honed", status=1).stderr
    assert precious.read_text() == "text"


def test_clients_that_all_start_the_daemon_get_the_same_one(hone):
    clients = [
        subprocess.Popen([BIN / "hone", "pause", "--json"], env=hone.env, stdout=subprocess.PIPE) for _ in range(6)
    ]
    assert len({json.loads(client.communicate()[0])["pid"] for client in clients}) == 1


def test_an_idle_daemon_exits_if_asked_to(hone):
    hone.run("--idle-exit", 0.1, program="honed")
    assert not hone.socket.exists()


def test_a_job_ends_well_wherever_a_pause_falls(hone):
    """The stretches between pauses grow, so that the job gets a little further in each, through every stage."""
    hone.start()
    with Connection(hone.socket) as connection:
        job = connection.submit(parameters={"WORK": [400, 1]}, specialize=["n"], settings={"seconds": 900})
        stretch = 0.01
        while connection.call("Watch", id=job)["state"] in ("queued", "running"):
            time.sleep(stretch)
            connection.call("Pause")
            connection.call("Resume")
            stretch *= 1.3
        (result,) = connection.finish(job)["results"]
    assert result["config"]["WORK"] == 1
    assert hone.sql("SELECT DISTINCT outcome FROM trial WHERE outcome NOT IN ('ok', 'duplicate')") == []
    assert hone.sql("SELECT count(*) FROM variant WHERE binary IS NULL") == [(0,)]
