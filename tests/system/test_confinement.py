"""Kernels that reach for their own test daemon's files, socket and process. PoCL runs them as native code."""

import os
import platform
import re
from pathlib import Path

import pytest
from harness import SPIN, until
from service import Connection, process_status, workers

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the probes are x86-64 system calls")

# Tells its findings as the worker's last words.
PROBE = """
#define CALL(number, a, b, c) ({ long result; __asm__ volatile("syscall" : "=a"(result) \\
    : "a"((long)number), "D"((long)(a)), "S"((long)(b)), "d"((long)(c)) : "rcx", "r11", "memory"); result; })
enum { WRITE = 1, OPEN = 2, SOCKET = 41, CONNECT = 42, KILL = 62, CHMOD = 90, SETPRIORITY = 141, EXIT = 231 };
%s
__kernel void spin(__global const float *x, __global float *y, int n)
{
    if (get_global_id(0))
        return;
    long results[] = {%s};
    for (int i = 0; i < sizeof results / sizeof *results; i++) {
        char allowed = results[i] >= 0 ? 'y' : 'n';
        CALL(WRITE, 2, &allowed, 1);
    }
    CALL(EXIT, 9, 0, 0);
}
"""


@pytest.mark.parametrize("confined", [True, False])
@pytest.mark.cold
def test_a_kernel_reaches_nothing_of_the_daemons(hone, confined):
    """Unconfined, the same probes succeed, so their failure is the confinement's doing."""
    daemon = hone.start(*([] if confined else ["--no-confine"]))
    status = hone.json("status")
    if confined and not status["confined"]:
        pytest.skip(status["unconfined_reason"])
    assert ("confined  no: confinement is switched off" in hone.run("status").stdout) != confined

    data = hone.write(f"home/data/1234/{'0' * 32}", "#error another_users_data\n")
    texts = {
        "database": hone.database,
        "data": data,
        "cache": hone.write(f"home/cache/1234-{'0' * 32}/kernel.so", "another user's"),
        "fresh": hone.home / "fresh",
        "memory": f"/proc/{daemon.pid}/environ",
        "address": f"\\1\\0{hone.socket}",
        "own": "own",
    }
    probes = {
        "write its own cache": "CALL(OPEN, own, 0101, 0600)",
        "read the database": "CALL(OPEN, database, 0, 0)",
        "write the database": "CALL(OPEN, database, 1, 0)",
        "read another job's data": "CALL(OPEN, data, 0, 0)",
        "write another job's cache": "CALL(OPEN, cache, 1, 0)",
        "make a file": "CALL(OPEN, fresh, 0101, 0600)",
        "read the daemon's memory": "CALL(OPEN, memory, 0, 0)",
        "connect to the daemon": "CALL(CONNECT, CALL(SOCKET, 1, 1, 0), address, sizeof address)",
        "make a network socket": "CALL(SOCKET, 2, 1, 0)",
        "signal the daemon": f"CALL(KILL, {daemon.pid}, 18, 0)",
        "slow the daemon": f"CALL(SETPRIORITY, 0, {daemon.pid}, 19)",
    }
    constants = "".join(f'__constant char {name}[] = "{text}";\n' for name, text in texts.items())
    source = PROBE % (constants, ", ".join([*probes.values(), "CALL(CHMOD, data, 0, 0)"]))
    with Connection(hone.socket) as connection:
        report = connection.finish(connection.submit(source, {"check": True}))
        answers = re.search(r"status 9: ([yn]+)", report["message"])[1]
        allowed = [probe for probe, answer in zip(probes, answers[:-1], strict=True) if answer == "y"]
        assert allowed == (["write its own cache"] if confined else list(probes))
        assert bool(data.stat().st_mode & 0o400) == confined

        # An include that is computed is the compiler's to find, not the client's.
        data.chmod(0o600)
        source = f'#define FILE "{data}"\n#include FILE\n{SPIN}'
        report = connection.finish(connection.submit(source, {"check": True}))
        assert report["state"] == "failed" and ("another_users_data" in report["message"]) != confined
    assert workers(daemon.pid) == []


def test_a_worker_has_limits_no_powers_and_none_of_the_daemons_environment(hone):
    hone.env["A_SECRET"] = "1"
    daemon = hone.start()
    with Connection(hone.socket) as connection:
        connection.call("Devices")
        job = connection.submit(parameters={"WORK": [10**7]})
        worker = until(lambda: [pid for pid in workers(daemon.pid) if process_status(pid).get("Threads", "1") != "1"])[
            0
        ]
        status, folder = process_status(worker), Path(f"/proc/{worker}")
        assert (status["NoNewPrivs"], status["Seccomp"], int(status["CapEff"], 16)) == ("1", "2", 0)
        assert re.search(r"Max file size +1073741824 ", (folder / "limits").read_text())
        assert (folder / "oom_score_adj").read_text() == "1000\n"
        assert b"A_SECRET" not in (folder / "environ").read_bytes()
        assert connection.call("Cancel", id=job)["cancelled"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 3, reason="a builder and the runner need a core each")
@pytest.mark.parametrize("kind", ["gpu", "cpu"])
@pytest.mark.cores
def test_a_gpus_workers_leave_a_core_alone_if_they_fit_on_the_rest(hone, kind):
    hone.fake(type=kind, hold="WORK")
    daemon = hone.start("--builders", 1)
    cores = os.sched_getaffinity(daemon.pid)
    with Connection(hone.socket) as connection:
        is_gpu = connection.call("Devices")["devices"][0]["type"] == "gpu"
        assert is_gpu or kind != "gpu"
        connection.submit()
        worker, *_ = until(
            lambda: [pid for pid in workers(daemon.pid) if int(process_status(pid).get("Threads", 1)) > 1]
        )
        assert cores - os.sched_getaffinity(worker) == ({min(cores)} if is_gpu else set())
