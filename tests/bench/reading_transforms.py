"""Whether the recorded launches give the same bits under the transforms that are offered for them."""

import json
import random
from collections import Counter, defaultdict
from pathlib import Path

from reading_check import NO_TREE, RERUNS, SAME, UNSTEADY, cause_of, list_causes, printed_build, printed_path
from reading_driver import Build, Driver, recorded_outputs
from reading_reader import Program, driver_macros, programs_in
from transforms import TRANSFORMS, Crashed, Reader, Refused, plan_text, random_plan, transforms_of
from tuner import Json

DEVICE = {"most_items": 1024, "most_local_bytes": 49152, "compute_units": 16, "is_cpu": False}
WIDTHS = [2, 3, 4, 8]
ATTEMPTS = 12
RELAXING = "-cl-fast-relaxed-math"  # which lets the driver round any other text differently
RELAXED = f"the same bits only without {RELAXING}"


def small_integer(arg: Json) -> int | None:
    """A recording has no types, but these bytes mean the same with or without a sign, and are no likely float."""
    data = bytes.fromhex(arg.get("value", {}).get("bytes", ""))
    value = int.from_bytes(data, "little")
    return value if len(data) == 4 and value < 2**23 else None


def describe(job: Json) -> Json:
    return DEVICE | {
        "global": job["global"],
        "local": job.get("local"),
        "offset": job.get("offset"),
        "scalars": [small_integer(arg) for arg in job["args"]],
        "local_bytes": [arg.get("local") for arg in job["args"]],
        "apart": not any("same_as" in arg for arg in job["args"]),
        "reorder": False,
    }


def covering_variants(reader: Reader, job: Json) -> list[tuple[Json, Json]]:
    """Few plans, with their variants, which between them have each transform that is offered."""
    described, rng, found = describe(job), random.Random(0), []
    offers = reader.offers(described)
    missing = set(TRANSFORMS) - set(offers["refused"])
    for attempt in range(ATTEMPTS):
        wanted = {name for name in sorted(missing) if attempt < 2 or rng.random() < 0.6}
        plan = random_plan(rng, offers, wanted, WIDTHS, DEVICE["most_items"]) if wanted else {}
        if transforms_of(plan) & missing:
            try:
                found.append((plan, reader.apply(described, plan)))
            except Refused:
                continue
            missing -= transforms_of(plan)
    return found


def compare_variant(variant: Json, launch: Path, program: Program, kernel: str, driver: Driver) -> str:
    sizes = {key: variant[key] for key in ("global", "local", "local_bytes")} | {"offset": None}
    recorded = recorded_outputs(launch)
    changed = printed_build(program, kernel, variant["source"])
    answer = driver.run(changed, launch, sizes=sizes)
    if answer == recorded:
        return SAME
    if "error" in answer:
        return cause_of(answer["error"])
    if RELAXING in program.options:
        strict = program.options.replace(RELAXING, "")
        printed = changed._replace(source=printed_path(program, kernel).read_text(), options=strict)
        if driver.run(changed._replace(options=strict), launch, sizes=sizes) == driver.run(printed, launch):
            return RELAXED
    original = Build(program.source, program.options, program.folder, kernel)
    if any(driver.run(original, launch, repeat) != recorded for repeat in range(RERUNS)):
        return UNSTEADY
    return "other bits"


def check_launch(launch: Path, program: Program, driver: Driver) -> list[tuple[Json, str]]:
    """Each plan, and how it came out. The text of one that differs is left in changed/."""
    job = json.loads((launch / "job.json").read_text())
    # The printed tree needs no included file.
    path = printed_path(program, job["kernel"])
    if not path.exists():
        return [({}, NO_TREE)]
    with Reader(path.read_text(), job["kernel"], program.options, driver_macros(program).get("macros")) as reader:
        try:
            variants = covering_variants(reader, job)
        except Refused as refusal:
            return [({}, f"not read, {cause_of(str(refusal))}")]
        except Crashed as crash:
            return [({}, f"the reader crashed: {crash}")]
    outcomes = []
    for plan, variant in variants:
        outcomes.append((plan, compare_variant(variant, launch, program, job["kernel"], driver)))
        if outcomes[-1][1] != SAME:
            failed = launch.parents[1] / f"changed/{launch.name}-{plan_text(plan)}.failed"
            failed.parent.mkdir(exist_ok=True)
            failed.write_text(f"// {outcomes[-1][1]}\n{variant['source']}")
    return outcomes


def check_transforms(folders: list[Path], answers: Path) -> bool:
    driver, causes = Driver(answers), defaultdict(list)
    columns = ["launches", "restructured", *TRANSFORMS, "multiply", "variants", SAME]
    print(f"| Program | {' | '.join(column.capitalize() for column in columns)} |")
    for folder in folders:
        programs, counts = {program.path.stem: program for program in programs_in(folder)}, Counter()
        if not (folder / "printed").exists():
            raise SystemExit(f"{folder} has no printed trees: run the stage `print`")
        for job in sorted(folder.glob("launches/*/job.json")):
            kernel, source = job.parent.name.rsplit("-", 1)
            outcomes = check_launch(job.parent, programs[source], driver)
            variants = sum(bool(plan) for plan, _ in outcomes)
            counts.update(launches=1, restructured=int(variants > 0), variants=variants)
            counts.update({name for plan, _ in outcomes for name in transforms_of(plan)})
            for _, outcome in outcomes:
                counts[outcome] += 1
                if outcome != SAME:
                    causes[outcome].append(f"{folder.name}/{kernel}-{source[:6]}")
        print(f"| {folder.name} | {' | '.join(str(counts[column]) for column in columns)} |", flush=True)
    list_causes(causes)
    return set(causes) <= {UNSTEADY, NO_TREE, RELAXED}
