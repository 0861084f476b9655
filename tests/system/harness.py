"""Runs the real programs, each test with a folder and so a daemon of its own."""

import contextlib
import json
import os
import sqlite3
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HONE_BUILD", ROOT / "build")).resolve()
BIN = BUILD / "bin"
KERNELS = ROOT / "kernels"
SANITIZED = b"__asan_init" in (BIN / "honed").read_bytes()

# A budget that no host is too slow or too busy for. The tests' searches end with their configs or their trials.
AMPLE = {"seconds": 600}

# WORK sets the time and leaves the output alone, so that the best config is known whatever the noise. A GPU runs
# the work-items all at once, so one takes longer, and NVIDIA's assembler would remove the loop if `idle` were not used.
SPIN = """
__kernel void spin(__global const float *x, __global float *y, int n) {
    int i = get_global_id(0);
    volatile float idle = i;
    for (long k = 0; k < (i ? 1L : 32L) * WORK * 100; k++)
        idle += 1;
    if (idle < 0) return;
    y[i] = 2 * x[i] + n;
}
"""


def spin_job(**changes):
    """A job for SPIN with one macro and no other knob."""
    return {
        "kernel": "spin",
        "problem": {"n": 256},
        "args": [
            {"name": "x", "type": "float", "count": "n"},
            {"name": "y", "type": "float", "count": "n"},
            {"name": "n", "type": "int", "value": "n"},
        ],
        "parameters": {"WORK": [40, 1]},
        "global": ["n"],
        "local": [16],
        "unroll": False,
        "specialize": False,
        "budget": AMPLE,
    } | changes


def on_any_driver(config):
    """Without the knob that only NVIDIA's driver has."""
    return {name: value for name, value in config.items() if name != "option:registers"}


def until(condition, seconds=120):
    """Waits for a condition to give something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return value


class Hone:
    # Where the driver keeps what it compiles, for every Hone that is not `cold`. That spares most of a tuning's time.
    caches = None

    def __init__(self, folder, cold=False):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.socket = self.home / "hone.sock"
        self.database = self.home / "hone.db"
        self.log = self.home / "honed.log"
        self.home.mkdir(parents=True)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("HONE_")}
        self.env |= {"HONE_DIR": str(self.home), "POCL_CACHE_DIR": str(self.folder / "pocl")}
        if self.caches and not cold:
            (self.caches / "daemons").mkdir(exist_ok=True)
            (self.home / "cache").symlink_to(self.caches / "daemons")
            self.env["POCL_CACHE_DIR"] = str(self.caches / "programs")
        if SANITIZED:
            # The leak checker guesses at the bounds of a loaded driver's thread-local data, and now and then
            # crashes on a wrong guess.
            self.env["ASAN_OPTIONS"] = "intercept_tls_get_addr=0"
            self.env["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/system/drivers.supp:print_suppressions=0"
        self.daemons = []

    def run(self, *words, status=0, program="hone", **options):
        """Runs a program to its end. A `status` of None accepts any."""
        done = subprocess.run(
            [BIN / program, *map(str, words)],
            **{"env": self.env, "cwd": self.folder, "capture_output": True, "text": True, "timeout": 300} | options,
        )
        assert status is None or done.returncode == status, f"{done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, command, *words, **options):
        return json.loads(self.run(command, "--json", *words, **options).stdout)

    def tune(self, job, *words):
        """The one result of tuning."""
        (result,) = self.json("tune", job, *words)["results"]
        return result

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    def configs(self, configs):
        """The words that have a tuning try these configs alone."""
        return "--configs", self.write("configs.json", json.dumps(configs))

    def job(self, source=SPIN, job=None, name="job"):
        """Writes a kernel and its job, and returns the job's path."""
        self.write(f"{name}.cl", source)
        return self.write(f"{name}.json", json.dumps({"source": f"{Path(name).name}.cl"} | (job or spin_job())))

    def sql(self, query, *values):
        with contextlib.closing(sqlite3.connect(self.database, timeout=30)) as database, database:
            return database.execute(query, values).fetchall()

    def fake(self, **settings):
        """Has the driver misbehave as fake.c describes. Call it once before the daemon starts, then at will."""
        self.write("fake/next", "".join(f"{name}={value}\n" for name, value in settings.items())).replace(
            self.folder / "fake/settings"
        )
        if "HONE_FAKE" not in self.env:
            self.env["HONE_FAKE"] = str(self.folder / "fake/settings")
            self.env["OPENCL_LAYERS"] = str(BUILD / "lib/libfake-driver.so")
            # Confined workers may read what is on the library path.
            paths = [str(self.folder / "fake"), self.env.get("LD_LIBRARY_PATH")]
            self.env["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))

    def start(self, *flags, **options):
        """Starts the daemon by hand, as a child of the test."""
        with self.log.open("a") as log:
            daemon = subprocess.Popen([BIN / "honed", *map(str, flags)], env=self.env, stderr=log, **options)
        self.daemons.append(daemon)
        until(lambda: daemon.poll() is not None or self.json("status")["running"])
        assert daemon.poll() is None, self.log.read_text()
        return daemon

    def close(self):
        """Stops the daemon, and fails if it reported a fault of its own."""
        self.run("stop", status=None)
        for daemon in self.daemons:
            daemon.terminate()
            daemon.wait(30)
        log = self.log.read_text() if self.log.exists() else ""
        assert not any(sign in log for sign in ("Sanitizer", "runtime error", "Assertion")), log
