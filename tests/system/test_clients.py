"""A stock Varlink client is served; one that passes a limit, stalls, floods or sends garbage harms nobody else."""

import contextlib
import resource
import select

import pytest
import varlink
from garbage import send_garbage
from harness import SPIN, spin_job, until
from service import Connection, Refused, descriptors

HASH = "0" * 32
STATUS = b'{"method":"org.hone.Status"}\0'


@pytest.fixture(scope="module")
def daemon(shared):
    limits = {"jobs": 3, "connections": 40, "buffers": 4, "data": 3, "timeout": 100}
    return shared.start(*(f"--max-{name}={value}" for name, value in limits.items()))


@pytest.fixture
def connect(shared, daemon):
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(Connection(shared.socket))
    assert until(lambda: shared.json("status", status=None).get("pid")) == daemon.pid


def is_hung_up(connection):
    poll = select.poll()
    poll.register(connection.socket, select.POLLHUP)
    return poll.poll(0)


def test_the_varlink_package_introspects_and_runs_a_job(shared, daemon):
    with varlink.Client(f"unix:{shared.socket}") as client:
        assert client.get_interfaces() == ["org.varlink.service", "org.hone"]
        with client.open("org.hone") as service:
            job = service.Submit({"source": "spin.cl"} | spin_job(), {"spin.cl": SPIN}, settings={"trials": 2})
            *_, last = service.Watch(job["id"], _more=True)
            assert (last["state"], last["results"][0]["config"]) == ("done", {"WORK": 1})
            assert [result["config"] for result in service.List(kernel="spin")["results"]] == [{"WORK": 1}]
            assert service.Status()["pid"] == daemon.pid
            with pytest.raises(varlink.VarlinkError) as refusal:
                service.Show(999)
            assert refusal.value.error() == "org.hone.NotFound"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b" " * (129 << 20), "a message is longer than the limit of 134217728"),
        (lambda: b'{"attached":134217729}\0', "an attachment is longer than the limit"),
        (lambda: b'{"a":[' + b"0," * (3 << 20) + b"0]}\0", "more values than the limit"),
        (lambda: b'{"a":' * 3000 + b"\0", "maximum parsing depth"),
    ],
    ids=["length", "attachment", "values", "nesting"],
)
def test_a_message_past_a_limit_is_refused(connect, make, message):
    connection = connect()
    connection.write(make())
    with pytest.raises(Refused, match=message):
        connection.receive()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parameters": {f"P{i}": [1] for i in range(129)}}, "parameters.*128"),
        ({"parameters": {"WORK": {"from": 1, "to": 5000}}}, "parameters.WORK.*4,?096"),
        ({"global": ["(" * 101 + "n" + ")" * 101]}, "global.*(deep|nest)"),
        ({"timeout": {"run": 101}}, "timeout.*100 seconds .max-timeout"),
        ({"timeout": {"build": 101}}, "timeout.*100 seconds .max-timeout"),
    ],
)
def test_a_job_past_a_limit_is_refused(connect, changes, message):
    with pytest.raises(Refused, match=message):
        connect().submit(**changes)


def test_a_source_a_name_or_buffers_past_their_limits_are_refused(connect):
    connection = connect()
    with pytest.raises(Refused, match="48 MiB|50331648"):
        connection.submit(SPIN + " " * (48 << 20))
    with pytest.raises(Refused, match="name: longer than the limit"):
        connection.call("Submit", job={}, files={}, name="x" * 5000)
    report = connection.finish(connection.submit(problem={"n": 1 << 20}))
    assert report["error"] == "LimitExceeded" and "take 8 MiB, and this daemon's limit is 4" in report["message"]


def test_the_queue_has_a_limit(connect):
    connection = connect()
    connection.call("Pause")
    jobs = [connection.submit() for _ in range(3)]
    with pytest.raises(Refused, match="^LimitExceeded: you have 3 jobs"):
        connection.submit()
    assert connection.call("Cancel", id=jobs.pop())["cancelled"]
    for job in [*jobs, connection.submit()]:
        connection.call("Cancel", id=job)
    connection.call("Resume")


def test_uploads_are_bounded_in_order_and_true_to_their_hash(shared, connect):
    connection = connect()
    for chunk, message in (
        ({"hash": "../" + HASH[3:]}, "needs a hash"),
        ({"size": 5 << 20}, "max-buffers"),
        ({"size": 4 << 20}, "max-data"),
        ({"offset": 1 << 20, "size": 4 + (1 << 20)}, "in order"),
        ({}, "changed while it was being sent"),
    ):
        with pytest.raises(Refused, match=message):
            connection.call("Upload", b"data", **{"hash": HASH, "offset": 0, "size": 4} | chunk)
    assert list(shared.home.glob("data/*/*")) == []


def test_connections_have_a_limit(connect):
    for connection in [connect() for _ in range(39)]:
        connection.call("Status")
    with pytest.raises(Refused, match="you have 40 connections open"):
        connect().call("Status")
        connect().call("Status")


def test_unfinished_calls_together_have_a_limit(connect):
    hoard = [connect() for _ in range(5)]
    for connection in hoard:
        connection.write(b'{"attached":125000000}\0')
        assert connect().call("Status")["running"]
    with pytest.raises(Refused, match="unanswered calls together"):
        hoard[-1].receive()


def test_untaken_replies_count_towards_that_limit(connect):
    owner = connect()
    job = owner.submit(SPIN + " " * (3 << 20), {"device": "no such device"})
    for _ in range(4):
        connect().write(b'{"attached":133000000}\0')
    assert connect().call("Status")["running"]
    deaf = connect()
    deaf.send("Submission", id=job)
    assert deaf.socket.recv(1) == b"{"
    until(lambda: is_hung_up(deaf), 25)
    assert owner.call("Status")["running"]


def test_clients_that_stall_or_flood_hold_up_only_themselves(connect):
    connect()
    connect().write(STATUS[:10])
    flood = connect()
    flood.socket.settimeout(0.3)
    # It takes no reply, so the daemon must stop reading, rather than keep the replies.
    with pytest.raises(TimeoutError):
        for _ in range(1000):
            flood.write(STATUS * 1000)
    assert connect().call("List", kernel="none") == {"results": []}
    assert flood.receive()["running"]


def test_a_job_outlives_its_watcher(connect):
    watcher, other = connect(), connect()
    job = watcher.submit(settings={"check": True})
    watcher.send("Watch", more=True, id=job)
    watcher.socket.close()
    assert other.finish(job)["state"] == "done"


def test_garbage_gets_errors_and_leaks_no_descriptor(hone):
    daemon = hone.start()
    hone.run("pause")
    with Connection(hone.socket) as connection:
        connection.call("Devices")
        before = descriptors(daemon.pid)
        connection.call("Resume")
        assert send_garbage(hone.socket, 600, seed=2) > 300
        hone.run("cancel", "--all")
        until(lambda: descriptors(daemon.pid) == before)


def test_out_of_descriptors_callers_wait_their_turn(hone):
    daemon = hone.start()
    hone.run("devices")
    room = descriptors(daemon.pid) + 4
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (room, room))
    with Connection(hone.socket) as first:
        crowd = [Connection(hone.socket) for _ in range(12)]
        until(lambda: "out of file descriptors" in hone.log.read_text())
        assert first.call("Status")["running"]
    for connection in crowd:
        with connection:
            assert connection.call("Status")["running"]


def test_stalled_clients_do_not_hold_up_a_stop(hone):
    daemon = hone.start()
    hone.run("pause")
    with Connection(hone.socket) as watcher, Connection(hone.socket) as deaf, Connection(hone.socket) as slow:
        watcher.send("Watch", more=True, id=watcher.submit())
        watcher.receive()
        deaf.write(STATUS * 3000)
        slow.write(STATUS[:10])
        daemon.terminate()
        assert daemon.wait(15) == 0
        while "error" not in (report := watcher.receive()):
            continue
    assert report["state"] == "queued" and "goes on when it starts again" in report["message"]
