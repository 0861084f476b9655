"""Tunes the GEMM for time and for energy, and measures the baseline and both winners both ways.

The measuring is this script's own: it launches each kernel back to back, and reads NVML itself."""

import argparse
import ctypes as c
import statistics
import subprocess
import threading
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import opencl
from tuner import BIN, Example, Json, cold_start, hone, timed_tune

DEVICE_UUID, DEVICE_PCI = 0x106A, 0x410F
SETTLING_SECONDS, WINDOW_SECONDS, BATCH_MS = 0.25, 0.95, 40
# By how much hone's joules may differ from those measured here.
AGREEMENT = 0.15


class Counter:
    """The device's energy counter."""

    def __init__(self, device: opencl.Device) -> None:
        self.library, self.card = c.CDLL("libnvidia-ml.so.1"), c.c_void_p()
        self.library.nvmlErrorString.restype = c.c_char_p
        self.call("nvmlInit_v2")
        identity, pci, failures = c.create_string_buffer(16), (c.c_uint * 4)(), []
        for key, into, name, spell in [
            (DEVICE_UUID, identity, "ByUUID", lambda: f"GPU-{uuid.UUID(bytes=identity.raw)}"),
            (DEVICE_PCI, pci, "ByPciBusId_v2", lambda: "{:08X}:{:02X}:{:02X}.{:X}".format(*pci)),
        ]:
            try:
                device.call("clGetDeviceInfo", device.id, key, opencl.size(16), into, None)
                self.call(f"nvmlDeviceGetHandle{name}", spell().encode(), c.byref(self.card))
                print(f"NVML finds the card as {spell()}")
                return
            except opencl.Failure as failure:
                failures.append(f"{spell()}: {failure}")
        raise opencl.Failure(f"NVML does not find the OpenCL device: {'; '.join(failures)}")

    def call(self, name: str, *args: object) -> None:
        if status := getattr(self.library, name)(*args):
            raise opencl.Failure(f"{name} failed: {self.library.nvmlErrorString(status).decode()} ({status})")

    def joules(self) -> float:
        total = c.c_ulonglong()
        self.call("nvmlDeviceGetTotalEnergyConsumption", self.card, c.byref(total))
        return total.value / 1e3

    def sensor_watts(self) -> float:
        """The power as nvidia-smi shows it, which on an H100 is the last second's mean."""
        milliwatts = c.c_uint()
        self.call("nvmlDeviceGetPowerUsage", self.card, c.byref(milliwatts))
        return milliwatts.value / 1e3

    def next_step(self) -> tuple[float, float]:
        """When the counter next moves, and to what."""
        start, before = time.monotonic(), self.joules()
        while (after := self.joules()) == before:
            if time.monotonic() > start + 3:
                raise opencl.Failure(f"the energy counter has stood at {before} J for 3 s")
            time.sleep(0.001)
        return time.monotonic(), after

    def watts(self, seconds: float) -> float:
        start, before = self.next_step()
        time.sleep(seconds)
        end, after = self.next_step()
        return (after - before) / (end - start)

    def describe(self) -> str:
        """Polling may itself disturb the counter, which the first two powers would show."""
        start = time.monotonic()
        for _ in range(10):
            self.joules()
        latency = (time.monotonic() - start) / 10
        times, totals = np.array([self.next_step() for _ in range(6)]).T
        return (
            f"A reading takes {1e3 * latency:.2f} ms. The counter's steps are "
            f"{' '.join(f'{1e3 * gap:.0f}' for gap in np.diff(times))} ms apart.\n"
            f"Idle: {(totals[-1] - totals[0]) / (times[-1] - times[0]):.0f} W while polling, "
            f"{self.watts(0.45):.0f} W without, {self.sensor_watts():.0f} W by the sensor"
        )


@dataclass
class Entrant:
    name: str
    kernel: c.c_void_p
    launch: opencl.Launch
    stored_joules: float | None
    lone_ms: list[float] = field(default_factory=list)
    ms: list[float] = field(default_factory=list)
    joules: list[float] = field(default_factory=list)
    sensor_watts: list[float] = field(default_factory=list)


def measure(device: opencl.Device, counter: Counter, entrant: Entrant, memory: opencl.Memory) -> None:
    lone_ms = statistics.median(device.run(entrant.kernel, entrant.launch, memory) for _ in range(5))
    batch, watts, failures = max(1, round(BATCH_MS / lone_ms)), [], []

    def watch() -> None:
        try:
            time.sleep(SETTLING_SECONDS)
            watts.extend([counter.watts(WINDOW_SECONDS), counter.sensor_watts()])
        except opencl.Failure as failure:
            failures.append(failure)

    ranges = [opencl.sizes(entrant.launch.global_size), opencl.sizes(entrant.launch.local_size)]
    watcher, start, launches = threading.Thread(target=watch), time.monotonic(), 0
    watcher.start()
    while watcher.is_alive():
        for _ in range(batch):
            device.call("clEnqueueNDRangeKernel", device.queue, entrant.kernel, 2, None, *ranges, 0, None, None)
        device.call("clFinish", device.queue)
        launches += batch
    seconds = (time.monotonic() - start) / launches
    if failures:
        raise failures[0]
    entrant.lone_ms.append(lone_ms)
    entrant.ms.append(1e3 * seconds)
    entrant.joules.append(watts[0] * seconds)
    entrant.sensor_watts.append(watts[1])


def check_counter(gemm: Example, folder: Path) -> None:
    """Whether hone's workers can read it, and if not, whether their confinement is why."""
    words = [BIN / "hone", "check", *gemm.words, "--objective=energy"]
    confined = subprocess.run(words, capture_output=True, text=True)
    if not confined.returncode:
        return
    hone("stop")
    with subprocess.Popen([BIN / "honed", "--no-confine"], stderr=(folder / "unconfined.log").open("w")) as daemon:
        while daemon.poll() is None and not hone("status")["running"]:
            time.sleep(0.05)
        free = subprocess.run(words, capture_output=True, text=True)
        daemon.terminate()
    verdict = f"it fails too: {free.stderr}" if free.returncode else "it works, so the confinement is the cause"
    raise SystemExit(f"`hone check --objective energy` failed: {confined.stderr}With honed --no-confine {verdict}")


def tune(gemm: Example, objective: str, seconds: float) -> Json:
    result = timed_tune(*gemm.words, f"--objective={objective}", f"--budget={seconds}")
    energy = f", {result['baseline_joules']:.4g} -> {result['best_joules']:.4g} J" if objective == "energy" else ""
    print(
        f"For {objective}: {result['baseline_ms']:.3f} -> {result['best_ms']:.3f} ms{energy}; "
        f"{sum(result['trials'].values())} trials in {result['wall']:.1f} s of {seconds:g}; {result['stopped']}\n"
        f"  {' '.join(f'{name}={value}' for name, value in result['config'].items())}",
        *(f"\n  note: {note}" for note in result["notes"]),
        flush=True,
    )
    return result


def print_trials(trials: list[Json]) -> None:
    watts = sorted(1e3 * trial["joules"] / trial["ms"] for trial in trials)
    best = sorted(trials, key=lambda trial: trial["joules"])[:6]
    print(f"The trials for energy drew {watts[0]:.0f} to {watts[-1]:.0f} W. The best:")
    print(" ", "; ".join(f"{trial['joules']:.4g} J in {trial['ms']:.3f} ms" for trial in best), flush=True)


def print_table(entrants: list[Entrant]) -> None:
    print("\n| Config | Alone, ms | Back to back, ms | Joules | Least, most | Watts | Sensor, W | hone's joules |")
    for entrant in entrants:
        ms, joules = statistics.median(entrant.ms), statistics.median(entrant.joules)
        stored = f"{entrant.stored_joules:.4g}" if entrant.stored_joules else "-"
        print(
            f"| {entrant.name} | {statistics.median(entrant.lone_ms):.3f} | {ms:.3f} | {joules:.4g} "
            f"| {min(entrant.joules):.4g}, {max(entrant.joules):.4g} | {1e3 * joules / ms:.0f} "
            f"| {statistics.median(entrant.sensor_watts):.0f} | {stored} |"
        )


def race(device: opencl.Device, counter: Counter, gemm: Example, configs: list[tuple], rounds: int) -> list[Entrant]:
    """Each of `configs` has a name, a config, and the joules that hone stored for it."""
    random = np.random.default_rng(1)
    args = [
        random.random(gemm.value(arg["count"]), np.float32) if "count" in arg else np.int32(gemm.value(arg["value"]))
        for arg in gemm.job["args"]
    ]
    entrants = []
    for name, config, joules in configs:
        kernel = device.build(gemm.source, "gemm", " ".join(f"-D{key}={value}" for key, value in config.items()))
        ranges = ([gemm.value(text, config) for text in gemm.job[key]] for key in ("global", "local"))
        entrants.append(Entrant(name, kernel, opencl.Launch(args, *ranges), joules))
    with opencl.Memory(device, args) as memory:
        expected, *others = (device.outputs(entrant.kernel, entrant.launch, memory)[2] for entrant in entrants)
        for entrant, output in zip(entrants[1:], others, strict=True):
            if not np.allclose(output, expected, rtol=1e-3):
                raise SystemExit(f"{entrant.name}: its output differs from the baseline's")
        for turn in range(rounds):
            for entrant in entrants[:: -1 if turn % 2 else 1]:
                measure(device, counter, entrant, memory)
    return entrants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, help="of the matrices, in place of the job's")
    parser.add_argument("--time-budget", type=float, default=15)
    parser.add_argument("--energy-budget", type=float, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--report", type=Path, help="write `hone report` there")
    options = parser.parse_args()
    start, gemm = time.monotonic(), Example("gemm", options.size)
    with cold_start() as folder:
        device = opencl.Device()
        counter = Counter(device)
        print(counter.describe(), flush=True)
        check_counter(gemm, folder)
        fastest = tune(gemm, "time", options.time_budget)
        frugal = tune(gemm, "energy", options.energy_budget)
        for objective, result in [("time", fastest), ("energy", frugal)]:
            served = hone("lookup", *gemm.words, f"--objective={objective}")
            if (served["match"], served["config"]) != ("exact", result["config"]):
                raise SystemExit(f"a lookup for {objective} gives {served['config']}: {served['reason']}")
        trials = [trial for trial in hone("trials")["trials"] if trial["joules"]]
        print_trials(trials)
        if options.report:
            hone("report", "--output", options.report)
        hone("stop")
        as_trial = next((trial["joules"] for trial in trials if trial["config"] == fastest["config"]), None)
        configs = [
            ("baseline", gemm.baseline, frugal["baseline_joules"]),
            ("tuned for time", fastest["config"], as_trial),
            ("tuned for energy", frugal["config"], frugal["best_joules"]),
        ]
        entrants = race(device, counter, gemm, configs, options.rounds)
    print_table(entrants)
    if fastest["config"] == frugal["config"]:
        print("One config won both.")
    print(f"All took {time.monotonic() - start:.0f} s.")
    for entrant in entrants:
        if entrant.stored_joules and abs(entrant.stored_joules / statistics.median(entrant.joules) - 1) > AGREEMENT:
            raise SystemExit(f"{entrant.name}: hone's joules differ from these by over {AGREEMENT:.0%}")


if __name__ == "__main__":
    try:
        main()
    except (opencl.Failure, OSError) as failure:
        raise SystemExit(f"outside hone, in this script's own calls: {failure}") from None
