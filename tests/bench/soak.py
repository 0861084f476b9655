"""What the daemon keeps through kills, garbage and many jobs."""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))

from garbage import send_garbage
from harness import Hone, until
from service import Connection, descriptors, process_status, resident_mib, workers

FINISHED_TRIALS = "SELECT study_id, config FROM trial WHERE outcome <> 'running'"
IDLE_LIMIT_MIB = 20
FLAT_MIB = 4  # SQLite's two page caches may fill, at 2 MiB each


def submit(connection: Connection, serial: int, values: int) -> int:
    """A problem of its own, so that no trial is reused, on one source, so that the driver's cache is warm."""
    return connection.submit(problem={"n": 16, "serial": serial}, parameters={"WORK": list(range(1, values + 1))})


def kills(hone: Hone, count: int) -> bool:
    rng = random.Random(1)
    jobs: list[int] = []
    lost_jobs = lost_trials = damaged = orphans = mid_trial = 0
    daemon = hone.start()
    with Connection(hone.socket) as connection:
        connection.finish(submit(connection, -1, 6))
        started = time.monotonic()
        connection.finish(submit(connection, -2, 6))
    job_seconds = time.monotonic() - started
    for _ in range(count):
        with Connection(hone.socket) as connection:
            if connection.call("Status")["jobs"] < 3:
                jobs.append(submit(connection, len(jobs), 6))
        time.sleep(rng.uniform(0, 1.5 * job_seconds))
        children = workers(daemon.pid)
        finished = set(hone.sql(FINISHED_TRIALS))
        daemon.kill()
        daemon.wait()
        try:
            until(lambda children=children: not any(map(process_status, children)), 20)
        except AssertionError:
            orphans += 1
        daemon = hone.start()
        mid_trial += bool(hone.sql("SELECT 1 FROM trial WHERE outcome = 'running'"))
        damaged += hone.sql("PRAGMA integrity_check") != [("ok",)]
        lost_trials += len(finished - set(hone.sql(FINISHED_TRIALS)))
        lost_jobs += len(set(jobs) - {job for (job,) in hone.sql("SELECT id FROM job")})
    with Connection(hone.socket) as connection:
        done = sum(connection.finish(job)["state"] == "done" for job in jobs)
    print(
        f"{count} kills, {mid_trial} with a trial noted as running: {done} of {len(jobs)} acknowledged jobs done, "
        f"{lost_jobs} lost; {len(hone.sql(FINISHED_TRIALS))} trials, {lost_trials} lost; "
        f"{damaged} failed integrity checks; {orphans} workers left behind"
    )
    return done == len(jobs) and not (lost_jobs or lost_trials or damaged or orphans)


def settle(connection: Connection, pid: int) -> tuple[float, int]:
    until(lambda: not any(connection.call("Status")[count] for count in ("jobs", "workers")), 600)
    return resident_mib(pid), descriptors(pid)


def messages(hone: Hone, count: int) -> bool:
    daemon = hone.start()
    with Connection(hone.socket) as connection:
        connection.call("Devices")
        before = settle(connection, daemon.pid)
        refused = send_garbage(hone.socket, count, seed=1)
        after = settle(connection, daemon.pid)
    print(
        f"{count} malformed messages, {refused} answered with an error: no crash; "
        f"{before[0]:.1f} MiB and {before[1]} descriptors before, {after[0]:.1f} and {after[1]} after"
    )
    return daemon.poll() is None and before[1] == after[1]


def jobs(hone: Hone, count: int) -> bool:
    daemon = hone.start()
    readings = []
    with Connection(hone.socket) as connection:
        connection.call("Devices")
        print(f"idle at the start: {settle(connection, daemon.pid)[0]:.1f} MiB resident")
        for serial in range(1, count + 1):
            report = connection.finish(submit(connection, serial, 2))
            assert report["state"] == "done", report
            if serial % max(count // 10, 1) == 0:
                readings.append(settle(connection, daemon.pid))
                print(f"after {serial} jobs: {readings[-1][0]:.1f} MiB resident, {readings[-1][1]} descriptors")
    memory = [mib for mib, _ in readings]
    return len({fds for _, fds in readings}) == 1 and memory[-1] - memory[0] < FLAT_MIB and max(memory) < IDLE_LIMIT_MIB


def main() -> int:
    parts: dict[Callable[[Hone, int], bool], int] = {messages: 10000, kills: 100, jobs: 1000}
    parser = argparse.ArgumentParser(description=__doc__)
    for part, count in parts.items():
        parser.add_argument(f"--{part.__name__}", type=int, default=count, help="how many (%(default)s); 0 skips them")
    counts = vars(parser.parse_args())
    failed = []
    for part in (part for part in parts if counts[part.__name__]):
        with tempfile.TemporaryDirectory() as folder:
            hone = Hone(folder)
            try:
                if not part(hone, counts[part.__name__]):
                    failed.append(part.__name__)
            finally:
                hone.close()
    print(f"missed the target: {', '.join(failed)}" if failed else "every target is met")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
