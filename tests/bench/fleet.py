"""Large imports, exports and reports: their time, the peak memory of both sides, and lookups' latency meanwhile.

One real result is copied to other problems, or one real trial to other configs. That bundle is imported and
exported, and the export is imported on another host.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))

from harness import BIN, Hone
from large_bundle import Json, read_bundle, write_large
from service import Connection, process_status

SHAPES: dict[str, dict[str, Any]] = {
    "results": {"results": 100_000},
    "trials": {"trials": 1_000_000},
    "jobs": {"results": 100_000, "jobs": 100_000},
    "binaries": {"results": 10_000, "binaries": True},
    "driver": {"results": 100_000, "driver": "0.1-another"},
}
LOOKUP_GAP_SECONDS = 0.01
# The daemon goes through what it has imported once it has replied.
AFTERMATH_SECONDS = 3


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def lookups(hone: Hone, wanted: Json) -> Iterator[list[float]]:
    """The milliseconds of exact lookups that are made until the block ends."""
    times: list[float] = []
    matches, done = set(), threading.Event()

    def look() -> None:
        with Connection(hone.socket) as client:
            while not done.wait(LOOKUP_GAP_SECONDS):
                start = time.perf_counter()
                matches.add(client.call("Lookup", kernels=[wanted])["answers"][0]["match"])
                times.append(1e3 * (time.perf_counter() - start))

    thread = threading.Thread(target=look)
    thread.start()
    try:
        yield times
    finally:
        done.set()
        thread.join()
    assert matches == {"exact"}, matches


def measure(name: str, hone: Hone, wanted: Json, *words: str | Path) -> None:
    """Runs one command against a fresh daemon, and prints a row."""
    daemon = hone.start()
    with lookups(hone, wanted) as times:
        start, cpu = time.monotonic(), cpu_seconds(daemon.pid)
        # Its own peak, which a child of this script would inherit.
        usage = hone.folder / "usage"
        command: list[str | Path] = ["/usr/bin/time", "-f", "%U %S %M", "-o", usage, BIN / "hone", *words, "--json"]
        subprocess.run(command, env=hone.env, cwd=hone.folder, stdout=subprocess.DEVNULL, check=True)
        seconds = time.monotonic() - start
        time.sleep(AFTERMATH_SECONDS if words[0] == "import" else 0)
    user, system, peak_kib = map(float, usage.read_text().split())
    cpu = cpu_seconds(daemon.pid) - cpu + user + system
    daemon_kib = int(process_status(daemon.pid)["VmHWM"].split()[0])
    hone.run("stop")
    daemon.wait()
    size = (hone.folder / words[-1]).stat().st_size
    times.sort()
    print(
        f"{name:20} {size / 2**20:8.0f} {seconds:7.1f} {cpu:7.1f} {peak_kib / 1024:10.0f} {daemon_kib / 1024:10.0f}"
        f" {statistics.median(times):8.2f} {times[len(times) * 99 // 100]:6.1f} {times[-1]:6.0f}",
        flush=True,
    )


def run_shape(name: str, shape: Json, seed: Path, wanted: Json) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Hone(Path(folder, "first"))) as first,
        contextlib.closing(Hone(Path(folder, "second"))) as second,
    ):
        path = write_large(Path(folder, "large.hone"), read_bundle(seed), **shape)
        for hone in first, second:
            hone.run("import", seed)
            hone.run("stop")
        measure(f"{name}: import", first, wanted, "import", path)
        measure(f"{name}: export", first, wanted, "export", "--trials", "--output", path)
        if name in ("results", "trials"):
            measure(f"{name}: report", first, wanted, "report", "--output", "report.html")
        measure(f"{name}: reimport", second, wanted, "import", path)
        for table in "result", "trial":
            assert first.sql(f"SELECT count(*) FROM {table}") == second.sql(f"SELECT count(*) FROM {table}")
        if name == "trials":
            measure(f"{name}: T4", first, wanted, "export", "--format", "t4", "--output", "t4.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"of {', '.join(SHAPES)} (all)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every count")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.closing(Hone(folder)) as tuner:
            tuner.tune(tuner.job())
            tuner.run("export", "--output", "seed.hone")
            (result,) = tuner.json("list")["results"]
        wanted = {key: result[key] for key in ("key", "shape", "target", "problem")}
        print(f"{'':20} file MiB  wall s   CPU s client MiB daemon MiB lookup ms: median, 99%, worst")
        for name in arguments.shapes or SHAPES:
            shape = {key: int(n * arguments.scale) if type(n) is int else n for key, n in SHAPES[name].items()}
            run_shape(name, shape, Path(folder, "seed.hone"), wanted)


if __name__ == "__main__":
    main()
