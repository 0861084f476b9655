"""libhone: what include/hone/hone.h promises. MIX is tuned once, and each test gets a copy of that database."""

import contextlib
import json
import re
import socket
import sqlite3
import subprocess
import time

import pytest
from harness import BUILD, KERNELS, ROOT, SPIN, on_any_driver, spin_job, until
from library_probe import (
    ACCEPT_NEAREST,
    BAD_JOB,
    BASELINE,
    BORROWED,
    EXACT,
    FALLBACK,
    MIX,
    MIX_JOB,
    NEAREST,
    NONE,
    READS_PARAMETERS,
    STEPS,
    TUNE_ON_MISS,
    TUNED,
    App,
    Mock,
    N,
    ask,
    frame,
    keep_three_variants,
    mixed,
    pack_variants,
    relay_to,
    unpack_variants,
)

pytestmark = pytest.mark.portable

JOB = "job.json"
INVALID_VALUE, BUILD_FAILURE, INVALID_KERNEL = -30, -11, -48


@pytest.fixture(scope="module")
def tuned(shared):
    result = shared.tune(shared.job(MIX, MIX_JOB))
    assert on_any_driver(result["config"]) == {"WG": 64, "constant:steps": True, "restrict:buffers": True}
    keep_three_variants(shared)
    shared.start()
    return shared


@pytest.fixture
def copied(tuned, hone):
    """With no daemon running."""
    hone.job(MIX, MIX_JOB)
    tuned.sql("VACUUM INTO ?", str(hone.database))
    return hone


@pytest.fixture
def app(tuned):
    with App(tuned) as app:
        assert app.job(JOB).create()["match"] == EXACT
        yield app


# The guard


def test_the_tuned_variant_runs_with_its_own_local_sizes(app):
    assert app.mix() == (TUNED, "")
    assert app.set(2, "local", 8 * 4)["status"] == 0
    assert app.mix(app.buffer(2 * N), app.buffer(N + 1)) == (TUNED, "")
    assert app.set(2, "local", 9 * 4)["status"] == 0
    assert app.mix() == (BASELINE, "a __local argument is larger than the job's")


def test_a_changed_constant_gets_the_fallback(app):
    assert app.mix(steps=7) == (FALLBACK, "a scalar is not the constant that was compiled in")
    assert app.mix() == (TUNED, "")


def test_overlapping_buffers_get_the_fallback(app):
    overlap = FALLBACK, "two buffers overlap"
    one = app.buffer(N)
    assert app.mix(one, one, same=True) == overlap

    whole = app.buffer(4 * N)
    first, second, second_again = (app.sub_buffer(whole, at, N) for at in (0, N, N))
    assert app.mix(first, second) == (TUNED, "")
    # OpenCL leaves the output of these undefined.
    by_one = app.sub_buffer(whole, 2 * N, N + 1), app.sub_buffer(whole, 3 * N, N)
    for x, y in (second, second_again), (whole, first), by_one:
        assert app.set(0, "buffer", x)["status"] == app.set(1, "buffer", y)["status"] == 0
        ran = app.enqueue()
        assert (ran["status"], ran["variant"], ran["why"]) == (0, *overlap)


@pytest.mark.pocl("a GPU has a copy of each, so they do not overlap there")
def test_buffers_that_overlap_in_the_hosts_memory_get_the_fallback(app):
    overlap = FALLBACK, "two buffers overlap"
    assert app.mix(app.host_buffer(0, N), app.host_buffer(N, N)) == (TUNED, "")
    assert app.mix(app.host_buffer(0, N), app.host_buffer(0, N), same=True) == overlap
    assert app.mix(app.host_buffer(N, N), app.sub_buffer(app.host_buffer(0, 2 * N), N, N), same=True) == overlap


def test_another_problem_gets_the_baseline(app):
    assert app.mix(app.buffer(N), app.buffer(N), n=100) == (BASELINE, "a scalar is not the problem's")
    assert app.mix(n=100) == (BASELINE, "a buffer is smaller than the problem's")


def test_only_the_jobs_own_range_is_tuned(app):
    other = BASELINE, "the launch sizes are not the job's"
    assert app.mix(sizes=(N, 8)) == (TUNED, "")
    assert app.mix(sizes=(N, 8), steps=3)[0] == FALLBACK
    assert app.mix(sizes=(N, 4)) == other
    assert app.mix(sizes=(2 * N, 8), n=2 * N) == other
    assert app.mix(sizes=(64, 8, 16), touched=range(16, 80)) == other
    assert app.enqueue(0, 8)["status"] == -63


def test_bad_arguments_fail_as_in_opencl(app):
    unset = app.enqueue()
    assert (unset["status"], unset["error"]) == (-52, "job.json: args[0]: x has not been set")
    assert app.set(6, "int", 0)["status"] == -49
    wide = app.set(4, "long", N)
    assert (wide["status"], wide["error"]) == (-51, "job.json: args[4]: n has 4 bytes, not 8")
    assert app.set(2, "int", 0)["status"] == -50
    assert app.set(4, "local", 4)["status"] == -50
    assert app.mix() == (TUNED, "")


@pytest.mark.cores
def test_threads_share_a_job_and_a_kernel_while_it_is_refreshed(tuned, copied):
    copied.sql("UPDATE result SET owner = owner + 1")
    with App(copied) as app:
        assert app.job(JOB).create()["match"] == NONE
        x, y = app.buffer(N), app.buffer(N)
        assert app.mix(x, y) == (BASELINE, "")
        before = app.read(y, N)
        copied.sql("UPDATE result SET owner = owner - 1")
        assert app.job(JOB).threads(16, N) == {"threads": 4, "failures": 0, "refreshes": 1}
        assert app.read(y, N) == mixed(app.read(x, N), before, 4 * 16 * STEPS)
        assert app.enqueue()["variant"] == TUNED


# Jobs and configs


def test_a_config_is_what_lookup_prints(tuned, app):
    found, printed = app.job(JOB, n=float(N)).lookup(), tuned.json("lookup", JOB)
    printed |= {"speedup": pytest.approx(printed["speedup"]), "config": on_any_driver(printed["config"])}
    assert found["json"] == printed
    assert (found["match"], found["reason"]) == (EXACT, printed["reason"])
    assert app.parameter("WG") == [0, 64, 0, 64.0]
    assert app.parameter("n") == [INVALID_VALUE, -1, INVALID_VALUE, -1]
    assert app.parse((tuned.folder / JOB).read_text(), tuned.folder)["status"] == 0
    assert app.option(1, 60000)["status"] == 0
    assert app.lookup()["match"] == EXACT


def test_a_failure_carries_through_with_its_message(hone):
    with App(hone) as app:
        missing = app.open("missing.json")
        assert missing["status"] == BAD_JOB and "missing.json" in missing["error"]
        for reply in app.problem("n", 1), app.option(1, 1), app.lookup(), app.create():
            assert reply == missing
        for reply in app.set(0, "int", 1), app.enqueue():
            assert (reply["status"], reply["error"]) == (INVALID_KERNEL, missing["error"])

        app.job(hone.job(MIX, MIX_JOB))
        assert app.option(99, 1)["status"] == app.option(1, -1)["status"] == INVALID_VALUE
        assert app.nulls() == {
            **dict.fromkeys(["open", "parse", "no lists", "data"], INVALID_VALUE),
            **dict.fromkeys(["lookup", "create", "tune"], BAD_JOB),
            **dict.fromkeys(["no jobs", "refresh", "match", "variant"], 0),
            "no device": -33,
            "no context": -34,
            "json": "null",
            "config": False,
            "version": hone.run("--version").stdout.split()[-1],
        }
        slip = app.problem("m", 8)
        assert slip["status"] == BAD_JOB and 'it has no "m"' in slip["error"]
        assert app.problem("n", 8)["status"] == 0
        assert app.lookup() == slip

        unsuited = app.job(JOB, n=9).lookup()
        assert unsuited["status"] == BAD_JOB and '"n % WG == 0" is false for WG=8, n=9' in unsuited["error"]


def test_a_baseline_that_does_not_build_gives_the_log(hone):
    with App(hone) as app:
        app.quiet = False  # PoCL counts the errors aloud
        failed = app.job(hone.job(SPIN.replace("x[i]", "z[i]"))).create()
        assert failed["status"] == BUILD_FAILURE
        assert re.search(r"job\.cl:8:.*undeclared identifier 'z'", failed["error"])


def test_many_jobs_take_one_round_trip(tuned, hone):
    with Mock(hone.socket, relay_to(tuned)) as mock, App(hone) as app:
        path = tuned.folder / JOB
        assert app.many(path, [8, N, 16, N] * 10, 0)["matches"] == [NONE, EXACT, NONE, EXACT] * 10
        assert len(mock.calls) == 1
        assert app.many(path, [8] * 1024 + [N], 0)["matches"] == [NONE] * 1024 + [EXACT]
        failed = app.many(path, [N, 9], 0)
        assert (failed["status"], failed["matches"]) == (BAD_JOB, [None, None])


@pytest.mark.pocl("it launches nothing")
def test_one_lookup_cannot_ask_for_unbounded_bytes(copied):
    copied.sql("UPDATE variant SET binary = zeroblob(1 << 20)")
    with App(copied) as app:
        assert app.many(JOB, [N] * 2, 0)["matches"] == [EXACT] * 2
        assert app.many(JOB, [N] * 41, 0)["matches"] == [NONE] * 41


def test_visible_parameters_are_only_for_those_who_read_them(hone):
    job = hone.job(job=spin_job(visible=["WORK"]), name="visible")
    assert hone.tune(job)["config"] == {"WORK": 1}
    with App(hone) as app:
        plain = app.job(job).create()
        assert plain["match"] == EXACT and "a faster result is kept for callers that read" in plain["reason"]
        assert app.parameter("WORK")[1] == 40
        assert app.job(job, READS_PARAMETERS).create()["match"] == EXACT
        assert app.parameter("WORK")[1] == 1

        # Buffers were sized for the old value, so a refresh must not bring another.
        hone.run("stop")
        hide = "UPDATE result SET owner = owner + ? WHERE reads_parameters"
        hone.sql(hide, 1)
        app.job(job, READS_PARAMETERS).create()
        hone.sql(hide, -1)
        assert app.refresh()["changed"] == 0
        assert app.parameter("WORK")[1] == 40


# Never in the way


def test_without_a_daemon_the_database_is_read_and_a_miss_says_so(copied):
    with App(copied) as app:
        assert app.job(JOB).create()["match"] == EXACT
        assert app.mix() == (TUNED, "")
        assert app.job(JOB, n=8).lookup()["reason"].endswith('{"n":256}; no daemon is running')
        copied.database.unlink()
        assert app.job(JOB).create()["reason"] == "this kernel has not been tuned; no daemon is running"
        assert app.mix() == (BASELINE, "")
    assert not copied.database.exists() and not copied.socket.exists()
    with App(copied, HONE_SOCKET=str(copied.socket)) as app:
        assert app.job(JOB, TUNE_ON_MISS).lookup()["reason"] == f"no daemon is running at {copied.socket}"
    assert not copied.socket.exists()


def test_a_database_that_cannot_be_read_gives_the_baseline(copied):
    sound = copied.database.read_bytes()
    with App(copied) as app:

        def assert_baseline(cause, **patience):
            found = app.job(JOB, **patience).create()
            assert (found["status"], found["match"]) == (0, NONE) and cause in found["reason"]
            assert app.mix() == (BASELINE, "")

        with contextlib.closing(sqlite3.connect(copied.database)) as holder:
            holder.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
            assert_baseline("locked", timeout_ms=100)
        for change, cause in (
            ("PRAGMA user_version = 999", "newer hone"),
            ("DROP TABLE variant", "no such table"),
            ("DELETE FROM variant", "malformed"),
            ("UPDATE variant SET config = '{'", "malformed"),
            ("""UPDATE variant SET assumptions = '[{"kind": "aligned"}]' WHERE rank = 0""", "does not know"),
        ):
            copied.database.write_bytes(sound)
            copied.sql(change)
            assert_baseline(cause)
        for damaged in b"not a database" * 100, sound[:4096] + b"\xff" * (len(sound) - 4096), sound[:6000]:
            copied.database.write_bytes(damaged)
            assert_baseline("damaged")
            assert copied.database.read_bytes() == damaged


def test_a_stuck_daemon_costs_only_the_timeout(copied):
    with socket.socket(socket.AF_UNIX) as listener, App(copied) as app:
        listener.bind(str(copied.socket))
        listener.listen(0)
        for cause in "no answer in time", "takes no connections":
            app.open(JOB)
            app.option(TUNE_ON_MISS, 1)
            found = app.lookup()
            assert found["match"] == NONE and cause in found["reason"]
        app.create()
        assert app.mix() == (BASELINE, "")


def sends(data):
    def answer(_, connection):
        connection.sendall(data)
        connection.shutdown(socket.SHUT_RDWR)

    return answer


def trickles(_, connection):
    while True:
        connection.sendall(b" ")
        time.sleep(0.01)


def floods(_, connection):
    while True:
        connection.sendall(b" " * (1 << 20))


@pytest.mark.pocl("it launches nothing")
def test_a_senseless_daemon_gives_the_baseline_and_no_signal(copied):
    with Mock(copied.socket, trickles) as mock, App(copied, HONE_SOCKET=str(copied.socket)) as app:
        app.signals()
        assert "no answer in time" in app.job(JOB, timeout_ms=50).lookup()["reason"]
        app.job(JOB)
        for mock.answer, cause in (
            (floods, "longer than the limit"),
            (sends(b""), "closed"),
            (sends(b'{"parameters": {"ans'), "closed"),
            (sends(b"HTTP/1.1 400 Bad Request\r\n\0"), "not a JSON object"),
            (sends(b"\xff\xfe\0"), "not a JSON object"),
            (sends(b"[" * 100000 + b"\0"), "not a JSON object"),
            (sends(frame({})), "no parameters"),
            (sends(frame({"parameters": {"answers": []}})), "malformed"),
            (sends(frame({"parameters": {"answers": [7]}})), "malformed"),
            (sends(frame({"parameters": {}, "attached": -1})), "longer than the limit"),
            (sends(frame({"parameters": {}, "attached": 9}, b"short")), "closed"),
            (sends(frame({"error": "org.hone.Denied", "parameters": {"message": "%s%n no"}})), "%s%n no"),
        ):
            found = app.lookup()
            assert (found["status"], found["match"]) == (0, NONE) and cause in found["reason"]
            assert found["json"]["config"] == {"WG": 8}
        assert app.signals() == 0
    with socket.socket(socket.AF_UNIX) as listener, App(copied, HONE_SOCKET=str(copied.socket)) as app:
        copied.socket.unlink()
        listener.bind(str(copied.socket))
        listener.listen()
        app.signals()
        app.tell("many", JOB, [N] * 1024, 0)  # more than the socket holds, so a write meets the hang-up
        listener.accept()[0].close()
        assert app.hear()["matches"] == [NONE] * 1024
        assert app.signals() == 0


@pytest.mark.parametrize("sent", [b"", b'{"parameters": {"ans', frame({"parameters": {}, "attached": 9}, b"short")])
def test_the_database_answers_for_a_daemon_that_stops_in_a_call(tuned, copied, sent):
    with Mock(copied.socket, sends(sent)) as mock, App(copied) as app:
        assert app.job(JOB).create()["match"] == EXACT
        assert app.mix() == (TUNED, "")
        assert copied.json("list") == tuned.json("list")
        assert "closed" in copied.run("forget", "--all", status=1).stderr
    assert [call["method"] for call in mock.calls] == ["org.hone.Lookup", "org.hone.List", "org.hone.Forget"]


def places_in(value):
    """Each container and key below a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


@pytest.mark.pocl("it launches nothing")
def test_no_spoiled_answer_fails_a_lookup(tuned, copied):
    with Mock(copied.socket, relay_to(tuned)) as mock, App(copied) as app:
        assert app.job(JOB).lookup()["match"] == EXACT
        reply, attached = ask(tuned, mock.calls[0])
        offer = reply["parameters"]["answers"][0]["offers"][0]
        best, plain, baseline = variants = unpack_variants(attached)

        def serve(packed):
            offer["variants_at"] = [0, len(packed)]
            mock.answer = sends(frame(reply | {"attached": len(packed)}, packed))

        def spoil(places, send):
            for container, key in places:
                sound = container[key]
                for container[key] in None, -1, 2**62, "nearest", [], {}:
                    send()
                    found = app.lookup()
                    assert found["status"] == 0 and found["reason"], (key, container[key])
                container[key] = sound

        spoil(places_in(reply["parameters"]), lambda: setattr(mock, "answer", sends(frame(reply, attached))))
        for variant in variants:
            for key in "config", "assumptions":
                spoil([(variant, key), *places_in(variant[key])], lambda: serve(pack_variants(variants)))

        for packed in attached[:3], attached[:9], attached[:-1], attached + b"\0", b"\xff" * 4 + attached[4:]:
            serve(packed)
            assert "malformed" in app.lookup()["reason"]

        del offer["details"]  # as hone 0.1 answers, so that the count of variants is free
        for unsound in (
            [best, plain],
            [baseline, best],
            [best, baseline | {"config": {"WG": 8, "local[0]": 64}}],
            [best | {"config": {"WG": 7}}, baseline],
            [best | {"assumptions": [{"kind": "no_overlap"}]}, baseline],
            [best | {"assumptions": [{"kind": "constant", "arg": "steps", "bytes": "00"}]}, baseline],
            [best, plain, plain, baseline],
        ):
            serve(pack_variants(unsound))
            found = app.job(JOB).create()
            assert found["match"] == NONE and "cannot be used" in found["reason"]
            assert app.mix() == (BASELINE, "")


# Binaries


def test_binaries_are_served(copied):
    copied.sql("UPDATE variant SET source = 'this does not build' WHERE source IS NOT NULL")
    with App(copied) as app:
        app.job(JOB).create()
        assert [app.mix()[0], app.mix(steps=1)[0]] == [TUNED, FALLBACK]


def test_a_binary_that_is_damaged_or_refused_is_built_from_source(copied):
    def assert_all_run():
        with App(copied) as app:
            app.job(JOB).create()
            assert [app.mix()[0], app.mix(steps=1)[0], app.mix(n=8)[0]] == [TUNED, FALLBACK, BASELINE]

    copied.fake(fail="clCreateProgramWithBinary")
    assert_all_run()
    copied.fake()
    copied.sql("UPDATE variant SET binary = substr(binary, 1, length(binary) / 2)")  # this would crash PoCL
    assert_all_run()

    copied.sql("UPDATE variant SET source = 'this does not build' WHERE rank = 0")
    with App(copied) as app:
        app.quiet = False
        assert app.job(JOB).create()["status"] == 0
        assert app.mix() == (FALLBACK, "a better variant could not be loaded or launched")
        assert app.enqueue()["error"] == ""


@pytest.mark.parametrize("milliseconds", [0, 150])
def test_an_exit_while_the_fallbacks_are_built_is_clean(copied, milliseconds):
    copied.sql("UPDATE variant SET binary = NULL WHERE rank > 0")
    cold = str(copied.folder / "cold")
    with App(copied, POCL_CACHE_DIR=cold, CUDA_CACHE_PATH=cold) as app:
        assert app.job(JOB).create()["match"] == EXACT
        app.tell("exit", milliseconds)


def test_an_exit_waits_for_a_build_before_the_handlers_that_the_build_has_added(copied):
    copied.fake(compiler="late")
    with App(copied) as app:
        assert app.job(JOB).create()["match"] == EXACT
        until((copied.folder / "held").exists)
        app.tell("exit", 0)


# Other sizes and drivers


def add_size(hone, n, wg):
    """Stores a copy of the result for N as that for `n`, with `wg` in the config that assumes nothing."""
    hone.sql("CREATE TABLE made AS SELECT * FROM result WHERE id = 1")
    hone.sql("UPDATE made SET id = ?1, problem = json_object('n', ?1)", n)
    hone.sql("INSERT INTO result SELECT * FROM made")
    hone.sql("DROP TABLE made")
    hone.sql(
        "INSERT INTO variant (place, result_id, rank, config, assumptions, launch) SELECT 4 * ?1 + rank, ?1, rank,"
        " iif(rank = 1, json_object('WG', ?2), config), assumptions, '{}' FROM variant WHERE result_id = 1",
        n,
        wg,
    )


def test_the_nearest_config_is_for_those_who_ask(copied):
    with App(copied) as app:
        assert app.job(JOB, n=512).lookup()["match"] == NONE
        unguarded = copied.json("lookup", JOB, "--problem", "n=512")
        assert (unguarded["match"], unguarded["assumptions"]) == ("nearest", [])
        found = app.job(JOB, ACCEPT_NEAREST, n=512).create()
        assert found["match"] == NEAREST and 'checked and timed for {"n":256}' in found["reason"]
        assert (found["json"]["global"], found["json"]["local"]) == ([512], [64])
        assert app.mix(n=512) == (TUNED, "")
        one = app.buffer(512)
        assert app.mix(one, one, n=512, same=True) == (FALLBACK, "two buffers overlap")

        found = app.job(JOB, ACCEPT_NEAREST, n=72).create()
        assert found["match"] == NONE and "does not fit" in found["reason"]
        assert app.mix(n=72) == (BASELINE, "")


@pytest.mark.pocl("it launches nothing")
def test_nearest_is_in_log_space_and_passes_over_what_does_not_fit_or_failed(copied):
    add_size(copied, 4096, 32)
    add_size(copied, 65536, 16)
    with App(copied) as app:

        def nearest(n):
            found = app.job(JOB, ACCEPT_NEAREST, n=n).lookup()
            return found["json"]["local"][0] if found["match"] == NEAREST else None

        assert [nearest(n) for n in (64, 960, 1088, 16320, 16448)] == [64, 64, 32, 32, 16]
        assert [nearest(n) for n in (288, 272, 264)] == [32, 16, None]
        copied.sql("""UPDATE trial SET outcome = 'wrong' WHERE config = '{"WG":64}'""")
        assert nearest(64) == 32


def test_a_borrowed_result_is_launched_only_once_it_is_checked(copied):
    copied.fake(driver="next")
    with App(copied) as app:
        found = app.job(JOB).create()
        assert found["match"] == BORROWED and "the driver changed" in found["reason"]
        assert found["json"]["config"]["WG"] == 64
        assert app.parameter("WG")[1] == 8
        assert app.mix() == (BASELINE, "")
        assert app.refresh()["changed"] == 0

        app.job(JOB, TUNE_ON_MISS).lookup()
        until(lambda: app.refresh()["changed"], 240)
        assert app.mix() == (TUNED, "")
    assert {job["cause"] for job in copied.json("jobs")["jobs"]} == {None, "driver changed"}


def test_another_devices_result_is_not_served(copied):
    copied.fake(name='an "other" \\ one')  # a lookup's call is written as text
    with App(copied) as app:
        found = app.job(JOB, ACCEPT_NEAREST).lookup()
        assert found["match"] == NONE and "another device" in found["reason"]


# First launch


def test_a_miss_is_tuned_in_the_background_and_a_refresh_takes_it_up(hone):
    job = hone.job()
    with App(hone) as app:
        assert app.job(job).create()["match"] == NONE
        x, y = app.buffer(N), app.buffer(N)
        for argument in (0, "buffer", x), (1, "buffer", y), (2, "int", N):
            app.set(*argument)
        assert app.enqueue()["variant"] == BASELINE

        with App(hone) as other:
            other.signals()
            assert other.job(job, TUNE_ON_MISS).lookup()["match"] == NONE
            until(lambda: hone.json("jobs")["jobs"])
            assert other.signals() == 0

        found = until(lambda: (found := app.refresh())["changed"] and found, 240)
        assert (found["match"], found["first_match"], found["json"]["config"]) == (EXACT, NONE, {"WORK": 1})
        assert app.refresh()["changed"] == 0
        app.set(1, "buffer", again := app.buffer(N))
        assert app.enqueue()["variant"] == TUNED
        assert app.read(again, N) == app.read(y, N) != app.read(x, N)
    with App(hone) as app:
        assert app.job(job, TUNE_ON_MISS).lookup()["match"] == EXACT
    assert len(hone.json("jobs")["jobs"]) == 1


@pytest.mark.pocl("each would have a context on the GPU")
def test_a_hundred_processes_that_miss_start_one_daemon_and_queue_one_job(hone):
    job = hone.job()
    with contextlib.ExitStack() as stack:
        # They start and end in turn, or they would starve the test that shares this core.
        apps = [stack.enter_context(App(hone, POCL_DEVICES="pthread")).job(job, TUNE_ON_MISS) for _ in range(100)]
        for app in apps:
            app.tell("lookup")
        assert [app.hear()["status"] for app in apps] == [0] * 100
        until(lambda: hone.json("jobs")["jobs"])
    assert [job["cause"] for job in hone.json("jobs")["jobs"]] == ["first launch"]
    assert "already running" not in hone.log.read_text()


@pytest.mark.pocl("it launches nothing")
def test_an_exit_waits_for_every_miss_to_be_queued(hone):
    hone.start()
    hone.run("pause")
    with App(hone) as app:
        app.tell("many", hone.job(), [16, 32, 48, 32], 1)
        app.tell("exit", 0)
        assert app.hear()["matches"] == [NONE] * 4
    queued = [json.loads(settings)["problems"] for (settings,) in hone.sql("SELECT settings FROM job ORDER BY id")]
    assert queued == [[{"n": 16}], [{"n": 32}], [{"n": 48}]]


@pytest.mark.pocl("it launches nothing")
def test_an_exit_does_not_wait_long_for_a_daemon_that_sticks_on_the_submission(hone):
    def answer(call, connection):
        if call["method"] == "org.hone.Lookup":
            connection.sendall(frame({"parameters": {"answers": [{"match": "none", "offers": []}]}}))

    with Mock(hone.socket, answer) as mock:
        with App(hone, ASAN_OPTIONS="detect_leaks=0") as app:
            app.job(hone.job(), TUNE_ON_MISS).lookup()
            app.tell("exit", 0)
            app.process.wait(30)
        assert [call["method"] for call in mock.calls] == ["org.hone.Lookup", "org.hone.Submit"]


# The libraries and the example

EXPORTED = """
    cancel config_int config_json config_match config_real config_reason config_release enqueue enqueue_range
    job_open job_parse job_release job_set_data job_set_option job_set_problem job_set_problem_real kernel_config
    kernel_create kernel_from_config kernel_last_variant kernel_refresh kernel_release last_error lookup
    lookup_many set_arg tune version watch
"""


@pytest.mark.parametrize(("library", "table"), [("libhone.so", "--dynamic"), ("libhone.a", "--extern-only")])
@pytest.mark.pocl("it launches nothing")
def test_only_the_headers_functions_are_exported(library, table):
    listed = subprocess.check_output(["nm", "--defined-only", table, BUILD / "lib" / library], text=True)
    names = re.findall(r"^[0-9a-f]+ \w (\S+)$", listed, re.MULTILINE)
    declared = re.findall(r"^HONE_API .*?(hone_\w+)\(", (ROOT / "include/hone/hone.h").read_text(), re.MULTILINE)
    assert sorted(names) == sorted(declared) == sorted(f"hone_{name}" for name in EXPORTED.split())


def test_the_example_runs_before_and_after_tuning(tuned):
    job = KERNELS / "matmul.json"
    assert "has not been tuned" in tuned.run(job, 32, program="example-matmul").stdout
    tuned.tune(job, "--problem", "n=32", "--trials", 1)
    assert "tuned for this source" in tuned.run(job, 32, program="example-matmul").stdout
    failed = tuned.run("missing.json", 32, program="example-matmul", status=1)
    assert "missing.json: No such file" in failed.stderr
    assert (ROOT / "examples/matmul.c").read_text().count("/* hone */") <= 10
