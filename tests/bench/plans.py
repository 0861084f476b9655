"""Times kernels of plain/ under chosen plans, with no daemon and no search, and compares their bits.

    plans.py product jam=8x8,adjacent=4,group=16x16,stage=8/16/32 edited.cl  row_sums@1000 first=5 random=20

After each KERNEL or KERNEL@SIZE come its plans. A slash stands between values that are all to be tried. first=N is
the reader's first N proposals, and first=5 the default. A file is a text that --show printed, to be run as it is."""

import argparse
import functools
import itertools
import json
import multiprocessing
import os
import random
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import plain_host
import transforms
from opencl import Device, Failure, Memory

worker = argparse.Namespace()


def start_worker(lock):
    worker.lock, worker.device = lock, Device()


@functools.lru_cache(1)
def load(name, size):
    plain_host.rng = np.random.default_rng(0)
    return plain_host.load(name, size, worker.device)


def largest_error(outputs, expected):
    pairs = [(outputs[index], expected[str(index)]) for index in outputs]
    errors = [np.abs(a - b.astype(float)).max() / np.abs(b).max() for a, b in pairs if a.tobytes() != b.tobytes()]
    return f"OFF BY {max(errors):.0e}" if errors else "same bits"


def measure(name, size, variant, options, expected_path):
    """Builds beside the other workers, and runs alone. With no variant, it saves the plain kernel's output."""
    device, (source, _, launch) = worker.device, load(name, size)
    if variant:
        source, launch = variant["source"], transforms.launch_of(variant, launch)
    start = time.monotonic()
    kernel = device.build(source, name, options)
    seconds = time.monotonic() - start
    with Memory(device, launch.args) as memory, worker.lock:
        outputs = device.outputs(kernel, launch, memory)
        ms = device.median_ms(kernel, launch, memory)
    device.release(kernel)
    if not variant:
        np.savez(expected_path, **{str(index): output for index, output in outputs.items()})
        return ms, ""
    with np.load(expected_path) as expected:
        return ms, f"{largest_error(outputs, expected)}, built in {seconds:.1f} s"


def plans_for(word, offers, device_items):
    key, _, count = word.partition("=")
    if key == "first":
        return offers["first"][: int(count)]
    if key == "random":
        rng = random.Random(0)
        choices = ({name for name in transforms.TRANSFORMS if rng.random() < 0.6} for _ in range(int(count)))
        return [transforms.random_plan(rng, offers, wanted, [2, 4, 8, 16, 32], device_items) for wanted in choices]
    pairs = (setting.split("=") for setting in word.split(","))
    settings = [[f"{key}={value}" for value in values.split("/")] for key, values in pairs]
    return [transforms.plan_from_text(",".join(each)) for each in itertools.product(*settings)]


def variants_for(name, size, words, options):
    """Yields labels and variants."""
    source, _, launch = load(name, size)
    described = transforms.describe(launch, worker.device, reorder=options.reorder)
    if options.as_gpu:
        described |= {"most_items": 1024, "most_local_bytes": 49152, "compute_units": 132, "is_cpu": False}
    if options.any_size:
        described |= {"any_size": True, "scalars": []}
    with transforms.Reader(source, name) as reader:
        offers = reader.offers(described)
        if options.offers:
            print(json.dumps(offers))
        for word in words or ["first=5"]:
            if word.endswith(".cl"):
                text = Path(word).read_text()
                yield word, json.loads(text.splitlines()[0].removeprefix("//")) | {"source": text}
                continue
            for plan in plans_for(word, offers, described["most_items"]):
                try:
                    variant = reader.apply(described, plan)
                except (transforms.Refused, transforms.Crashed) as error:
                    print(f"{name} {transforms.plan_text(plan)}: {error}", flush=True)
                    continue
                if not options.general:
                    variant["source"] = transforms.specialize(
                        variant["source"], name, launch.args, not options.any_size
                    )
                yield transforms.plan_text(plan), variant


def compare(pool, name, size, variants, options):
    with tempfile.TemporaryDirectory() as folder:
        expected = f"{folder}/expected.npz"
        plain_ms, _ = pool.submit(measure, name, size, None, "", expected).result()
        print(f"{name} plain: {plain_ms:.4f} ms", flush=True)
        runs = [(label, pool.submit(measure, name, size, each, options, expected)) for label, each in variants]
        for label, run in runs:
            try:
                ms, remark = run.result()
                print(f"{name} {label}: {ms:.4f} ms, {plain_ms / ms:.1f}x, {remark}", flush=True)
            except Failure as error:
                print(f"{name} {label}: {error}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="+", metavar="KERNEL [PLAN]...", help='the kernel "all" stands for each')
    parser.add_argument("--show", action="store_true", help="print each text, and run nothing")
    parser.add_argument("--offers", action="store_true", help="print what the reader offers")
    parser.add_argument("--as-gpu", action="store_true", help="plan for an H100, whatever the device")
    parser.add_argument("--reorder", action="store_true", help="let floating sums change their order")
    parser.add_argument("--any-size", action="store_true", help="compile in neither the sizes nor an integer")
    parser.add_argument("--general", action="store_true", help="compile in no integer, and add no restrict")
    parser.add_argument("--options", default="", help="for the driver's builds of the plans")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() // 2 or 1, 8), help="builds at a time")
    options = parser.parse_intermixed_args()
    kernels = []
    for word in options.words:
        name, _, size = word.partition("@")
        if name in plain_host.KERNELS or name == "all":
            words = []
            kernels += [(each, int(size or 0), words) for each in plain_host.KERNELS if name in (each, "all")]
        elif kernels:
            words.append(word)
        else:
            parser.error(f"{name} is no kernel of plain/")

    spawn = multiprocessing.get_context("spawn")
    start_worker(spawn.Lock())
    with ProcessPoolExecutor(options.jobs, spawn, start_worker, [worker.lock]) as pool:
        for name, size, words in kernels:
            size = size or plain_host.KERNELS[name][1 if options.as_gpu or worker.device.is_gpu else 2]
            variants = variants_for(name, size, words, options)
            if not options.show:
                compare(pool, name, size, variants, options.options)
                continue
            for label, variant in variants:
                source = variant.pop("source")
                print(f"// {json.dumps(variant)}\n// {name} {label}\n{source}")


if __name__ == "__main__":
    main()
