"""What a lookup costs, with many results stored and a job running.

matmul is tuned for n = 64, and its result, with all variants and binaries, is copied to other sizes: at least 256, and
enough to come to 32 MiB, which is many times what the daemon keeps of pages. Those are what is looked up.
They lie evenly among the other results, which have random keys and one variant without a binary.

A lookup is hone_lookup and hone_config_release, from a new connection to a daemon that is asleep, for the size that was
asked for longest ago. The device is described only at a thread's first lookup, which startup.py covers. The aim is a
99th percentile under 2 ms while a GPU is tuned.

First, with no job running, one daemon is set against another with ten times the results. Then the first tunes gemm
while it is measured again. Each time, 500 threads then make one lookup at the same moment, for sizes in turn, each on
a connection of its own: with a timeout of a minute, and then with the default.

Last, or alone with --nearest, all of 40,000 results are of one kernel, each with its study and trial and without
binaries. Their problems have one name, and then three, with sizes spread evenly in log space. Calls go to the socket
directly: nearest lookups of random problems, exact ones while another client makes nearest ones without a pause, and
Variants. The aim is under 10 ms for each."""

import argparse
import contextlib
import json
import os
import random
import socket
import sqlite3
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tuner import BIN, KERNELS, Json, cold_start, hone

JOB = KERNELS / "matmul.json"
CLIENTS = 500


def size_count(tuned: Path) -> int:
    with contextlib.closing(sqlite3.connect(tuned)) as database:
        (size,) = database.execute("SELECT sum(length(binary)) FROM variant").fetchone()
    return max(256, (32 << 20) // int(size))


def fill(tuned: Path, path: Path, count: int) -> None:
    with contextlib.closing(sqlite3.connect(tuned)) as database:
        database.execute("VACUUM INTO ?", [str(path)])
    with contextlib.closing(sqlite3.connect(path)) as database:
        sizes = size_count(tuned)
        stride = count // sizes
        looked_up = f"(i % {stride} = 0 AND i / {stride} <= {sizes})"
        changed = {
            "id": "i",
            "key": f"iif({looked_up}, key, lower(hex(randomblob(16))))",
            "problem": f"json_object('n', 64 * (i / {stride}))",
            "result_id": "i",
            "place": "4 * i + rank",
        }

        def columns(table: str) -> str:
            return ", ".join(changed.get(row[1], row[1]) for row in database.execute(f"PRAGMA table_info({table})"))

        counted = f"WITH RECURSIVE counted (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counted WHERE i < {count})"
        database.executescript(f"""
            PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000;
            CREATE TEMP TABLE one AS SELECT * FROM result LIMIT 1;
            CREATE TEMP TABLE its AS SELECT * FROM variant WHERE result_id = (SELECT id FROM one);
            DELETE FROM result; DELETE FROM variant;
            {counted} INSERT INTO result SELECT {columns("result")} FROM counted, one;
            {counted} INSERT INTO variant (place, result_id, rank, config, assumptions, launch)
                SELECT 4 * i, i, 0, '{{}}', '[]', '{{}}' FROM counted WHERE NOT {looked_up};
            {counted} INSERT INTO variant SELECT {columns("variant")} FROM counted CROSS JOIN its WHERE {looked_up};
        """)


def random_problem(rng: random.Random, names: str) -> dict[str, int]:
    return {name: int(2 ** rng.uniform(4, 24)) for name in names}


def fill_one_kernel(tuned: Path, path: Path, problems: list[Json]) -> None:
    with contextlib.closing(sqlite3.connect(tuned)) as database:
        database.execute("VACUUM INTO ?", [str(path)])
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TEMP TABLE sizes (i INTEGER PRIMARY KEY, size)")
        rows = enumerate((json.dumps(each, separators=(",", ":"), sort_keys=True) for each in problems), 1000)
        database.executemany("INSERT INTO sizes VALUES (?, ?)", rows)
        for table, first in ("study", "id"), ("trial", "id"), ("result", "id"), ("variant", "result_id"):
            changed = {"id": "i", "study_id": "i", "result_id": "i", "problem": "size", "place": "NULL"}
            changed |= {"binary": "NULL", "checksum": "NULL", "drop_in": "1", "tolerance": "0"}
            columns = ", ".join(changed.get(row[1], row[1]) for row in database.execute(f"PRAGMA table_info({table})"))
            database.execute(f"CREATE TEMP TABLE one_{table} AS SELECT * FROM {table} WHERE {first} = 1")
            database.execute(f"INSERT OR IGNORE INTO {table} SELECT {columns} FROM sizes CROSS JOIN one_{table}")
        database.execute("INSERT INTO raced SELECT NULL, i, watcher, class, rank, speedup FROM sizes CROSS JOIN raced")


@contextlib.contextmanager
def daemon(folder: Path, fill_database: Callable[[Path], None]) -> Iterator[Path]:
    folder.mkdir()
    fill_database(folder / "hone.db")
    environment = os.environ | {"HONE_DIR": str(folder)}
    with subprocess.Popen([BIN / "honed"], env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            while not (folder / "hone.sock").exists() and process.poll() is None:
                time.sleep(0.05)
            yield folder / "hone.sock"
        finally:
            process.terminate()


def measure(tuned: Path, rounds: int, *sockets: Path) -> Json:
    words = map(str, (BIN / "bench-lookup", JOB, size_count(tuned), rounds, CLIENTS, *sockets))
    report: Json = json.loads(subprocess.check_output(list(words)))
    return report


def show(title: str, report: Json, counts: list[int]) -> None:
    print(f"\n{title}\n| Results | Median, us | 99th percentile, us |")
    for count, times in zip(counts, report["daemons"], strict=True):
        print(f"| {count:,} | {times['median_us']:.0f} | {times['p99_us']:.0f} |", flush=True)
    for timeout in "patient", "default":
        answered, slowest = report[timeout]["answered"], report[timeout]["slowest_ms"]
        print(f"{CLIENTS} at once, {timeout} timeout: {answered} answered, the slowest in {slowest:.0f} ms")


def measure_many_kernels(tuned: Path, folder: Path, results: int, rounds: int) -> None:
    counts = [results, 10 * results]
    with daemon(folder / "few", lambda path: fill(tuned, path, counts[0])) as few:
        with daemon(folder / "many", lambda path: fill(tuned, path, counts[1])) as many:
            idle = measure(tuned, rounds, few, many)
        show("With no job running", idle, counts)
        small, large = (times["median_us"] for times in idle["daemons"])
        print(f"Ten times the results: {large / small - 1:+.1%}")

        os.environ["HONE_DIR"] = str(few.parent)
        on_gpu = any(device["type"] == "gpu" for device in hone("devices")["devices"])
        sizes = [] if on_gpu else [f"--problem={name}=256" for name in "mnk"]
        hone("tune", KERNELS / "gemm.json", *sizes, "--budget=600", "--detach")
        time.sleep(6)  # until all its builders are at work
        busy = measure(tuned, rounds, few)
        assert hone("jobs")["jobs"][-1]["state"] == "running"
        show("While gemm is tuned", busy, counts[:1])


def timed_call(address: Path, method: str, parameters: Json) -> tuple[float, Json]:
    """The milliseconds from connecting to the reply's end, and its parameters."""
    call = json.dumps({"method": f"org.hone.{method}", "parameters": parameters}).encode() + b"\0"
    began, reply = time.perf_counter(), b""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(address))
        connection.sendall(call)
        while not reply.endswith(b"\0"):
            reply += connection.recv(1 << 20) or b"\0"
    return 1e3 * (time.perf_counter() - began), json.loads(reply[:-1])["parameters"]


def loop_ms(address: Path) -> float:
    """The processor time that the daemon's event loop has had, which a busy machine does not add to."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(address))
        (pid,) = struct.unpack("i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e6


def measure_one_kernel(tuned: Path, folder: Path, names: str, count: int, rounds: int) -> None:
    rng = random.Random(1)
    problems = list({str(each): each for each in (random_problem(rng, names) for _ in range(2 * count))}.values())
    problems = problems[:count]
    with contextlib.closing(sqlite3.connect(tuned)) as database:
        row = database.execute("SELECT key, shape, hash FROM result JOIN target ON target.id = target_id").fetchone()
    kernel = dict(zip(("key", "shape", "target"), row, strict=True))

    with daemon(folder / names, lambda path: fill_one_kernel(tuned, path, problems)) as address:

        def look_up(problem: Json, matches: tuple[str, ...]) -> float:
            wanted = kernel | {"problem": problem, "nearest": True, "guarded": True}
            took, reply = timed_call(address, "Lookup", {"kernels": [wanted], "overrides": True})
            assert reply["answers"][0]["match"] in matches
            return took

        def nearest() -> float:
            return look_up({name: size + 0.5 for name, size in random_problem(rng, names).items()}, ("nearest",))

        before = loop_ms(address)
        times = {"Nearest": [nearest() for _ in range(rounds)]}
        busy_ms = (loop_ms(address) - before) / rounds
        other = threading.Thread(target=lambda: [nearest() for _ in range(rounds)])
        other.start()
        times["Exact, beside nearest ones"] = beside = [look_up(problems[0], ("exact",))]
        while other.is_alive():
            beside.append(look_up(rng.choice(problems), ("exact",)))
        if names == "n":
            times["Variants"] = [
                timed_call(address, "Variants", kernel | {"global": [64, 64]})[0] for _ in range(rounds)
            ]

    print(
        f"\n{len(problems):,} results of one kernel, by {', '.join(names)}\n| Call | Median, ms | 99th percentile, ms |"
    )
    for call, each in times.items():
        each.sort()
        print(f"| {call} | {each[len(each) // 2]:.2f} | {each[len(each) * 99 // 100]:.2f} |")
    print(f"A nearest lookup takes {busy_ms:.2f} ms of the daemon's processor time", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--results", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=2000)
    parser.add_argument("--of-one-kernel", type=int, default=40_000)
    parser.add_argument("--nearest", action="store_true")
    options = parser.parse_args()
    with cold_start() as folder:
        (result,) = hone("tune", JOB, "--problem=n=64", "--trials=6")["results"]
        hone("stop")
        print(f"{result['device']}, driver {result['driver']}, {os.cpu_count()} cores")
        tuned = Path(os.environ["HONE_DIR"]) / "hone.db"
        if not options.nearest:
            measure_many_kernels(tuned, folder, options.results, options.rounds)
        for names in "n", "kmn":
            measure_one_kernel(tuned, folder, names, options.of_one_kernel, options.rounds // 4)


if __name__ == "__main__":
    main()
