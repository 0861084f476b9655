"""Applies the transforms to random kernels, and holds each variant to the original's bits.

A variant for any size is also run at other launches that meet its conditions.

Under Oclgrind a race, an access out of bounds or a divergent barrier is a failure too. A failure is printed with the
least kernel and plan that still show it. An optimizing driver may round a variant's divisions and roots otherwise than
the original's, so hold a difference in the last bit against Oclgrind's run of the same seed."""

import argparse
import collections
import contextlib
import itertools
import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "bench"))

import numpy as np
import opencl
import transforms
from random_kernel import RandomKernel
from random_launch import TooMuchWork, draw_launch, draw_round_launch, redraw

OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt.so"
WIDTHS = [2, 3, 4, 5, 8]
MOST_ITEMS = 64
MOST_WORK = {"oclgrind": 1500, "driver": 200_000}
MOST_CPU_SECONDS = 60
OTHER_LAUNCHES, OTHER_DRAWS = 3, 8
MARKS = {"wide_fetches": "hone_run", "warp_tiles": "hone_worker"}  # rare forms of the printed code


class Wrong(Exception):
    """Its arguments are the kind of failure, and the details."""


class Simulator(opencl.Device):
    # An optimizer would drop the loads whose values go unused, which must be in bounds too.
    options = "-cl-opt-disable"

    def __init__(self, log):
        # Several work-items may set a flag to the same value, which Oclgrind allows unless it is asked not to.
        checks = {"DATA_RACES": "1", "NUM_THREADS": "1", "MAX_ERRORS": "1000000", "LOG": log.name}
        os.environ.update({f"OCLGRIND_{name}": value for name, value in checks.items()})
        self.log = log
        super().__init__(OCLGRIND)

    def build(self, source, name, options=""):
        return super().build(source, name, f"{options} {self.options}")

    def run(self, kernel, launch, memory):
        ms = super().run(kernel, launch, memory)
        if complaints := self.log.read().strip():
            raise opencl.Failure(complaints[:900])
        return ms


class Case:
    """A kernel, less some of its statements, and the variants of it."""

    def __init__(self, kernel, device, reader, options):
        self.kernel, self.device, self.reader, self.options = kernel, device, reader, options
        self.original = self.attempt("the original", device.build, reader.reading["source"], "k", "-w")
        self.known, self.others = {}, {}
        self.counts = collections.Counter()

    @staticmethod
    def attempt(kind, function, *args):
        try:
            return function(*args)
        except (opencl.Failure, transforms.Crashed) as error:
            raise Wrong(kind, str(error)) from None

    def outputs(self, kind, built, launch):
        with opencl.Memory(self.device, launch.args) as memory:
            return self.attempt(kind, self.device.outputs, built, launch, memory)

    def expected(self, launch):
        if id(launch) not in self.known:
            self.known[id(launch)] = self.outputs("the original", self.original, launch)
        return self.known[id(launch)]

    def other_launches(self, trial, kept):
        """Those scalars stay as they are in the trial, and so does its range unless it is for any size."""
        if (trial, kept) not in self.others:
            rng, launches = random.Random(trial.seed), []
            if trial.described["any_size"]:
                values = {name: trial.scalars[name] for name in kept}
                for _ in range(OTHER_DRAWS):
                    launches.append(draw_launch(self.kernel, rng, trial.most_work, trial.launch, values)[0])
            else:
                with contextlib.suppress(TooMuchWork):
                    launches.append(redraw(self.kernel, trial.launch, trial.scalars, kept, rng, trial.most_work))
            self.others[trial, kept] = launches
        return self.others[trial, kept]

    def compare(self, built, variant, launch):
        expected = self.expected(launch)
        outputs = self.outputs("the launch", built, transforms.launch_of(variant, launch))
        for index, output in outputs.items():
            wanted = expected[index]
            if output.tobytes() == wanted.tobytes():
                continue
            if self.kernel.reorder and output.dtype.kind == "f" and np.allclose(output, wanted, 1e-4, 0):
                continue
            place = np.flatnonzero(output.view(np.uint8) != wanted.view(np.uint8))[0] // output.itemsize
            name = list(self.kernel.parameters)[index]
            raise Wrong("the output", f"number {place} of {name} is {output.flat[place]}, not {wanted.flat[place]}")

    def compare_each(self, built, variant, launches):
        for launch in launches:
            try:
                self.compare(built, variant, launch)
            except Wrong as wrong:
                named = zip(self.kernel.parameters, launch.args, strict=True)
                scalars = {name: arg.item() for name, arg in named if isinstance(arg, np.generic)}
                where = f"at {launch.global_size} from {launch.offset} with {scalars}, under {variant['holds']}"
                raise Wrong(wrong.args[0], f"{wrong.args[1]}\n{where}") from None

    def check(self, trial, plan):
        """Whether the plan could be carried out."""
        self.expected(trial.launch)
        try:
            variant = self.attempt("the reader", self.reader.apply, trial.described, plan)
        except transforms.Refused as refusal:
            if self.options.verbose:
                print(f"{transforms.plan_text(plan)}: {refusal}")
            return False
        if self.options.show:
            print(variant.get("source"), {key: value for key, value in variant.items() if key != "source"})
        known = trial.described["scalars"]
        if (variant["apart"] and not trial.described["apart"]) or any(
            known[index] is None for index in variant["fixed"]
        ):
            raise Wrong("the assumptions", "the variant assumes what it may not")
        if not transforms.admits(variant, trial.launch):
            raise Wrong("the assumptions", f"the launch that it was made for does not meet {variant['holds']}")
        built = self.attempt("the build", self.device.build, variant["source"], "k", "-w")
        kept = tuple(list(self.kernel.parameters)[index] for index in variant["fixed"])
        others = [each for each in self.other_launches(trial, kept) if transforms.admits(variant, each)]
        self.compare_each(built, variant, [trial.launch, *others[:OTHER_LAUNCHES]])
        if trial.described["any_size"] and others:
            self.counts.update(resized=1, resized_spread=bool(plan.get("spread")))
        self.counts.update(ungrouped=self.kernel.joins_ids and "hone_me" in variant["source"])
        self.counts.update(name for name, word in MARKS.items() if word in variant["source"])
        self.device.release(built)
        return True


class Trial:
    """A launch, and what the reader is told of it."""

    def __init__(self, kernel, device, rng, most_work, any_size, is_round):
        self.seed, self.most_work = rng.random(), most_work
        drawn = draw_round_launch(kernel, rng, 4 * most_work) if is_round else None
        self.launch, self.scalars = drawn or draw_launch(kernel, rng, most_work)
        apart = not any(each.alias for each in kernel.parameters.values()) and rng.random() < 0.9
        limits = {"most_items": MOST_ITEMS, "most_local_bytes": 32768, "compute_units": 4, "is_cpu": rng.random() < 0.2}
        self.described = transforms.describe(self.launch, device, apart=apart, reorder=kernel.reorder, **limits)
        self.described["any_size"] = any_size
        self.described["is_cpu"] = not device.is_gpu or (self.described["is_cpu"] and not is_round)
        share = 1 if is_round else rng.choice([0, 0, 0.3] if any_size else [1, 1, 1, 0.5])
        self.described["scalars"] = [value if rng.random() < share else None for value in self.described["scalars"]]


def choose_plans(offers, rng):
    """Each offered transform alone, twice several together, and one that the reader proposes."""
    offered = [name for name in transforms.TRANSFORMS if name not in offers["refused"]]
    several = [{name for name in offered if rng.random() < 0.75} for _ in range(2 * (len(offered) > 1))]
    wishes = [{name} for name in offered] + several
    plans = [transforms.random_plan(rng, offers, wanted, WIDTHS, MOST_ITEMS) for wanted in wishes]
    return plans + rng.sample(offers["first"], min(len(offers["first"]), 1))


def round_plans(offers, rng):
    """Staged in powers of two, with all copies adjacent, as the fastest plans for a GPU are."""
    plans = []
    for spread, level in enumerate(offers["levels"]):
        dims = len(level["sizes"])
        for adjacent in (4, rng.choice([2, 4])) if level["stage"] else ():
            plan = {"spread": spread, "swap": rng.randrange(dims), "adjacent": adjacent, "stage": rng.choice([4, 8, 8])}
            plan["jam"] = [adjacent if dim == plan["swap"] else rng.choice([1, 1, 2]) for dim in range(dims)]
            plans.append(plan | {"group": [rng.choice([2, 2, 4]) for _ in range(dims)]})
    return plans


def shrink(case, trial, plan, failure):
    """The least source and plan that fail in the same way, and that failure."""
    kernel, without = case.kernel, []

    def fails(units, candidate):
        nonlocal failure
        with transforms.Reader(kernel.source(units), "k") as reader:
            try:
                Case(kernel, case.device, reader, case.options).check(trial, candidate)
            except Wrong as other:
                if other.args[0] == failure.args[0]:
                    failure = other
                    return True
        return False

    for unit in sorted(kernel.units, key=len, reverse=True):
        if unit and not any(unit[0] in gone for gone in without) and fails([*without, unit], plan):
            without.append(unit)
    for key in list(plan):
        fewer = {name: value for name, value in plan.items() if name != key}
        if fails(without, fewer):
            plan = fewer
    return kernel.source(without), plan, failure


def try_seed(seed, device, options, counts):
    """Counts what is applied, and gives a report of the first failure, or None."""
    kernel, rng = RandomKernel(seed), random.Random(seed)
    # PoCL compiles such an original wrongly, which leaves nothing to compare with.
    if kernel.skips_barriers and options.device == "driver" and not device.is_gpu:
        counts["skipped"] += 1
        return None
    source, plan, case = kernel.source(), None, None
    with transforms.Reader(source, "k") as reader:
        kinds = [options.any_size or (seed + number) % 2 == 1 for number in range(options.launches)]
        trials = [Trial(kernel, device, rng, MOST_WORK[options.device], any_size, False) for any_size in kinds]
        trials.append(Trial(kernel, device, rng, MOST_WORK[options.device], rng.random() < 0.3, True))
        trial = trials[0]
        try:
            case = Case(kernel, device, reader, options)
            for number, trial in enumerate(trials):
                plan = None
                offers = case.attempt("the reader", reader.offers, trial.described)
                if options.verbose:
                    print(source, trial.described, offers, sep="\n")
                plans = round_plans(offers, rng) if number == options.launches else choose_plans(offers, rng)
                plans = [plan for plan in plans if not options.only or transforms.transforms_of(plan) & {*options.only}]
                for plan in rng.sample(plans, min(len(plans), 3 if number else options.plans)):
                    applied = case.check(trial, plan)
                    counts["variants" if applied else "refusals"] += 1
                    counts.update(dict.fromkeys(transforms.transforms_of(plan) - set(counts) if applied else (), 1))
            counts.update(case.counts)
            return None
        except Wrong as wrong:
            failure = wrong
        if plan and options.shrink:
            source, plan, failure = shrink(case, trial, plan, failure)
    kind, details = failure.args
    return f"{kind} fails: {details}\nplan: {transforms.plan_text(plan or {})}\nlaunch: {trial.described}\n{source}"


def run_seed(seed, options, pipe):
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
    counts = collections.Counter(kernels=1)
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        device = Simulator(log) if options.device == "oclgrind" else opencl.Device()
        pipe.send((try_seed(seed, device, options, counts), counts))


def run_apart(seed, options):
    """In a process of its own, since a wrong variant may crash or never end."""
    fork = multiprocessing.get_context("fork")
    ours, theirs = fork.Pipe(False)
    process = fork.Process(target=run_seed, args=(seed, options, theirs))
    process.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:
        process.join()
        return f"the process ended with status {process.exitcode}\n{RandomKernel(seed).source()}", {"kernels": 1}
    finally:
        process.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="the first (default: a random one)")
    parser.add_argument("--kernels", type=int, help="stop after so many")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no kernel after so long")
    parser.add_argument("--device", choices=MOST_WORK, default="oclgrind", help="driver: the first GPU, else PoCL")
    parser.add_argument("--launches", type=int, default=3, help="for each kernel, besides a round one to stage")
    parser.add_argument("--plans", type=int, default=8, help="the most for a kernel's first launch")
    parser.add_argument("--only", nargs="+", choices=transforms.TRANSFORMS, help="plans that have one of these")
    parser.add_argument("--any-size", action="store_true", help="for each launch, not every other")
    parser.add_argument("--no-shrink", dest="shrink", action="store_false")
    parser.add_argument("--verbose", action="store_true", help="print each kernel, its offers and the refusals")
    parser.add_argument("--show", action="store_true", help="print each variant")
    options = parser.parse_args()
    first = random.randrange(10**9) if options.seed is None else options.seed
    totals, end = collections.Counter(failures=0), time.monotonic() + options.seconds
    for seed in itertools.islice(itertools.count(first), options.kernels):
        report, counts = run_apart(seed, options)
        totals.update(counts)
        if report:
            totals["failures"] += 1
            print(f"--- seed {seed}: {report}", flush=True)
        if time.monotonic() > end:
            break
    print(f"from seed {first}:", ", ".join(f"{count} {name}" for name, count in totals.items()))
    sys.exit(totals["failures"] > 0)


if __name__ == "__main__":
    main()
