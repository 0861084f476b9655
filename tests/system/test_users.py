"""One daemon under an account of its own, and callers with other user ids. None of the ids needs to exist."""

import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import BIN, SANITIZED, SPIN, Hone, until
from service import Connection, Refused, process_status, workers

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")

SERVICE, ALICE, BOB, STRANGER, GROUP = range(61000, 61005)


class Host(Hone):
    def __init__(self, folder):
        super().__init__(folder, cold=True)
        # The checkout may be closed to other users.
        for program in ("hone", "honed", "hone-worker"):
            shutil.copy(BIN / program, self.folder)
        if SANITIZED:
            shutil.copy(Path(__file__).with_name("drivers.supp"), self.folder)
            self.env["LSAN_OPTIONS"] = f"suppressions={self.folder}/drivers.supp:print_suppressions=0"
        self.folder.chmod(0o755)
        self.home.chmod(0o700)
        os.chown(self.home, SERVICE, SERVICE)
        flags = ["--shared", "--group", GROUP, "--turn", 0.3, "--max-jobs", 3, "--max-connections", 8]
        self.daemon = self.start(*flags, executable=self.folder / "honed", user=SERVICE, group=GROUP, extra_groups=[])
        self.path = self.job()
        self.path.chmod(0o644)
        self.path.with_suffix(".cl").chmod(0o644)

    def ask(self, user, *words, status=0):
        """Alice is a member by a further group, and Bob by his first."""
        own = self.folder / str(user)
        own.mkdir(exist_ok=True)
        os.chown(own, user, user)
        env = self.env | {"HONE_SOCKET": str(self.socket), "HONE_DIR": str(own), "POCL_CACHE_DIR": str(own)}
        groups = {"group": GROUP if user == BOB else user, "extra_groups": [GROUP] * (user == ALICE)}
        return self.json(*words, program=self.folder / "hone", env=env, status=status, user=user, **groups)

    def connect(self, user):
        group = os.getegid()
        os.setegid(user if user == STRANGER else GROUP)
        os.seteuid(user)
        try:
            return Connection(self.socket)
        finally:
            os.seteuid(0)
            os.setegid(group)


def run_host():
    with tempfile.TemporaryDirectory() as folder:
        instance = Host(folder)
        yield instance
        instance.close()


@pytest.fixture(scope="module")
def host():
    yield from run_host()


@pytest.fixture
def own_host():
    """For a test that changes whose results there are."""
    yield from run_host()


@pytest.fixture(scope="module")
def alices(host):
    """Her job's number and her result's."""
    job = host.ask(ALICE, "tune", host.path)["job"]
    (result,) = host.ask(ALICE, "list")["results"]
    return job, result["id"]


def test_only_members_submit_and_only_administrators_manage(host):
    assert f'members of the group "{GROUP}"' in host.ask(STRANGER, "tune", host.path, status=1)["message"]
    assert host.ask(STRANGER, "status")["running"]
    with host.connect(STRANGER) as stranger, host.connect(ALICE) as alice:
        with pytest.raises(Refused, match="^Denied"):
            stranger.call("Upload", b"data", hash="0" * 32, offset=0, size=4)
        for method in ("Stop", "Pause", "Resume", "Backup", "Collect", "Publish"):
            with pytest.raises(Refused, match="^Denied"):
                alice.call(method, id=1)
        with pytest.raises(Refused, match="^LimitExceeded: a message is longer than the limit of 1048576"):
            stranger.call("List", kernel="x" * (1 << 20))
    files = [path for path in host.home.iterdir() if not path.is_socket() and path != host.log]
    assert host.database in files and not [path for path in files if path.stat().st_mode & 0o077]


def test_nobody_else_reads_removes_or_is_served_a_users_work(host, alices):
    job, result = alices
    assert host.ask(ALICE, "lookup", host.path)["config"] == {"WORK": 1}
    miss = host.ask(BOB, "lookup", host.path)
    assert (miss["match"], miss["reason"]) == ("none", "this kernel has not been tuned")
    assert host.ask(BOB, "list")["results"] == host.ask(BOB, "jobs")["jobs"] == []
    for words in (("show", result), ("trials", result), ("trials", "spin"), ("watch", job), ("cancel", job)):
        told = str(host.ask(BOB, *words, status=None))
        assert "WORK" not in told and "done" not in told and "cancelled" not in told, words
    for selection in (result, "spin", host.path, "--all"):
        assert host.ask(BOB, "forget", selection)["forgotten"] == 0
    for command in ("show", "trials"):
        assert "WORK" in str(host.ask(ALICE, command, result))


def test_no_query_tells_of_another_users_work(host, alices):
    key = host.ask(ALICE, "list")["results"][0]["key"]
    with host.connect(STRANGER) as stranger:
        stranger.write(
            b'{"method":"org.varlink.service.GetInterfaceDescription","parameters":{"interface":"org.hone"}}\0'
        )
        lines = stranger.receive()["description"].splitlines()
        for method in (line.split()[1].partition("(")[0] for line in lines if line.startswith("method ")):
            for parameters in ({}, *({"id": id} for id in alices), {"kernel": "spin"}, {"key": key}):
                try:
                    told = str(stranger.call(method, **parameters))
                except Refused:
                    continue
                assert not any(secret in told for secret in ("WORK", "spin", "job.json", key)), (method, parameters)


def test_a_published_result_is_everyones_and_no_longer_its_owners(own_host):
    host = own_host
    host.ask(ALICE, "tune", host.path)
    copy = host.json("publish", host.ask(ALICE, "list")["results"][0]["id"])["id"]
    assert host.ask(ALICE, "forget", "--all", "--published", status=1)["error"] == "Denied"
    assert host.ask(ALICE, "forget", copy)["forgotten"] == 0
    assert host.ask(ALICE, "forget", "--all")["forgotten"] == 1
    served = host.ask(STRANGER, "lookup", host.path)
    assert (served["match"], served["config"]) == ("exact", {"WORK": 1})
    (result,) = host.ask(STRANGER, "list")["results"]
    with host.connect(STRANGER) as stranger:
        (document,) = stranger.call("Documents", key=result["key"], target=result["target"])["results"]
        assert document["job"]["kernel"] == "spin", "the layer reads the job"
    assert host.json("forget", copy, "--published")["forgotten"] == 1
    assert host.ask(STRANGER, "lookup", host.path)["match"] == "none"


def test_users_take_turns_and_share_no_limit_trial_or_cache(own_host):
    host = own_host
    host.ask(ALICE, "tune", host.path, "--trials", 1)
    many = {"WORK": [40, 1, *range(100, 4000)]}
    pressing = {"urgent": True, "only": True, "seconds": 900, "configs": [{"WORK": n} for n in range(100, 356)]}
    with host.connect(ALICE) as alice, host.connect(BOB) as bob:
        long = {"seconds": 900, "strategy": "exhaustive"}
        hers = [alice.submit(parameters=many, settings=settings) for settings in (pressing, long, long)]
        with pytest.raises(Refused, match="max-jobs"):
            alice.submit()
        worker = until(lambda: alice.call("Watch", id=hers[0])["tasks"] and workers(host.daemon.pid))[0]
        assert process_status(worker).get("Uid", str(SERVICE)).split()[0] == str(SERVICE)
        for method in ("Watch", "Cancel"):
            with pytest.raises(Refused, match="^NotFound"):
                bob.call(method, id=hers[0])
        (result,) = bob.finish(bob.submit(parameters={"WORK": [40]}))["results"]
        assert (result["reused"], result["trials"]["ok"]) == (0, 1)
        assert all(alice.call("Cancel", id=job)["cancelled"] for job in reversed(hers))
    caches = [path.name.split("-") for path in (host.home / "cache").iterdir()]
    (key,) = {key for owner, key in caches if owner == str(BOB)}
    assert [str(ALICE), key] in caches


def test_one_users_connections_leave_room_for_others(host):
    hoard = [host.connect(STRANGER) for _ in range(9)]
    with pytest.raises(Refused, match="max-connections"):
        hoard[-1].call("Status")
    assert host.ask(BOB, "status")["running"]
    for connection in hoard:
        connection.socket.close()


def test_one_users_slow_calls_let_anothers_through(host):
    with contextlib.ExitStack() as stack, Connection(host.socket) as root:
        *slow, last = (stack.enter_context(host.connect(ALICE)) for _ in range(5))
        job = last.submit(SPIN + " " * (4 << 20), {"device": "no such device"})
        for connection in slow:
            connection.call("Status")
        root.call("Pause")
        # Stopped while it polls, the daemon then finds these calls all at once, in the order that they came.
        until(lambda: not root.call("Status")["jobs"])
        until(lambda: process_status(host.daemon.pid)["State"].startswith("S"))
        host.daemon.send_signal(signal.SIGSTOP)
        until(lambda: process_status(host.daemon.pid)["State"].startswith("T"))
        for connection in slow:
            connection.send("Submission", id=job)
        last.send("Status")
        root.send("Resume")
        host.daemon.send_signal(signal.SIGCONT)
        assert not last.receive()["paused"], "root's call came last, and was answered earlier"
