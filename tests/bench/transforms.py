"""Applies the reader's transforms to a launch directly, with no daemon and no search."""

import itertools
import json
import math
import re
import subprocess
import tempfile

import numpy as np
import opencl
from opencl import Launch, Local
from tuner import BIN, Json

TRANSFORMS = ["jam", "swap", "spread", "stage", "split"]


class Refused(Exception):
    pass


class Crashed(Exception):
    pass


class Reader:
    """Holds one kernel's tree. A context manager."""

    def __init__(self, source, kernel, options="", macros=None):
        self.reading = {"source": source, "kernel": kernel, "options": options, "macros": macros or {}}
        self.process = None

    def __enter__(self):
        self.folder = tempfile.TemporaryDirectory()
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.communicate()
        self.folder.cleanup()

    def ask(self, request):
        if not self.process:
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            self.process = subprocess.Popen(BIN / "bench-transforms", cwd=self.folder.name, text=True, **pipes)
            self.ask(self.reading)
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            process, self.process = self.process, None
            raise Crashed(f"{process.communicate()[1].strip()} (status {process.returncode})")
        answer = json.loads(line)
        if "error" in answer:
            raise Refused(answer["error"])
        return answer

    def offers(self, described):
        return self.ask({"launch": described})

    def apply(self, described, plan):
        return self.ask({"launch": described, "plan": plan})


def describe(launch: Launch, device: opencl.Device, **changes) -> Json:
    """The launch as reader/transform/transform.h takes it."""
    return {
        "global": launch.global_size,
        "local": launch.local_size,
        "offset": launch.offset or [0] * len(launch.global_size),
        "scalars": [int(arg) if isinstance(arg, np.integer) else None for arg in launch.args],
        "typical": [int(arg) if isinstance(arg, np.integer) else None for arg in launch.args],
        "local_bytes": [arg.bytes if isinstance(arg, Local) else None for arg in launch.args],
        "apart": True,
        "reorder": False,
        "most_items": device.number(opencl.MOST_ITEMS),
        "most_local_bytes": device.number(opencl.LOCAL_BYTES),
        "compute_units": device.number(opencl.COMPUTE_UNITS),
        "is_cpu": not device.is_gpu,
    } | changes


def evaluate(expression: str | int, launch: Launch):
    """Expressions in the original launch are a subset of Python."""
    names = {"dims": len(launch.global_size), "ceil_div": lambda a, b: -(-a // b)}
    parts = ("global", launch.global_size, 1), ("local", launch.local_size, 0), ("offset", launch.offset, 0)
    for stem, sizes, default in parts:
        names |= {
            f"{stem}_{letter}": size for letter, size in zip("xyz", [*(sizes or []), *[default] * 3], strict=False)
        }
    for index, arg in enumerate(launch.args):
        if isinstance(arg, Local | np.integer):
            names[f"arg{index}"] = arg.bytes if isinstance(arg, Local) else int(arg)
    return eval(str(expression), names)


def admits(variant: Json, original: Launch) -> bool:
    return all(evaluate(test, original) for test in variant["holds"])


def launch_of(variant: Json, original: Launch) -> Launch:
    blocks = dict(enumerate(variant.get("local_bytes") or []))
    args = [Local(blocks[index]) if blocks.get(index) else arg for index, arg in enumerate(original.args)]
    args += [np.int32(evaluate(each, original)) for each in variant.get("args", [])]
    return Launch(args, [evaluate(each, original) for each in variant["global"]], variant["local"])


def specialize(source: str, kernel: str, args: list, integers: bool = True) -> str:
    """Compiles in the integers and makes the buffers `restrict`, for a kernel whose parameters are written plainly."""
    head = re.search(rf"\b{kernel}\s*\(([^)]*)\)\s*{{", source)
    parameters, constants = [], ""
    for text, arg in itertools.zip_longest(head[1].split(","), args):
        kind, name = re.fullmatch(r"\s*(.*?)(\w+)\s*", text, re.S).groups()
        if integers and isinstance(arg, np.integer):
            constants += f"\n    {kind}{name} = {arg};"
            name += "_unused"
        elif isinstance(arg, np.ndarray) and "restrict" not in kind:
            kind += "restrict "
        parameters.append(kind + name)
    return f"{source[: head.start()]}{kernel}({', '.join(parameters)})\n{{{constants}{source[head.end() :]}"


def random_plan(rng, offers: Json, wanted: set[str], widths: list[int], most_items: int) -> Json:
    """A plan with the wanted transforms and multiply, as far as they are offered. Its numbers come from `widths`."""
    wanted = wanted - set(offers["refused"])
    levels = offers["levels"]
    spread = rng.randrange(1, len(levels)) if "spread" in wanted and len(levels) > 1 else 0
    level = levels[spread]
    dims = len(level["sizes"])
    plan = {"spread": spread, "jam": [1] * dims, "group": [rng.choice([1, *widths]) for _ in range(dims)]}
    if offers["multiplies"]:
        plan["multiply"] = 1
    if "swap" in wanted and dims > 1:
        plan["swap"] = rng.randrange(1, dims)
    if "jam" in wanted:
        for dim in rng.sample(range(dims), rng.randint(1, min(dims, 2))):
            plan["jam"][dim] = rng.choice(widths[:3])
        along = plan["jam"][plan.get("swap", 0)]
        plan["adjacent"] = rng.choice([count for count in range(1, along + 1) if along % count == 0])
    sharing = [name for name in ("stage", "split") if name in wanted and level[name]]
    if sharing and rng.choice(sharing) == "stage":
        plan |= {"stage": rng.choice(widths), "fetchers": rng.choice([1, 1, 2, 4])}
    elif sharing:
        plan["split"] = rng.choice([width for width in widths if width.bit_count() == 1])
    while math.prod(plan["group"]) * plan.get("fetchers", 1) * plan.get("split", 1) > most_items:
        widest = plan["group"].index(max(plan["group"]))
        if plan["group"][widest] == 1:
            break
        plan["group"][widest] //= 2
    return plan


def transforms_of(plan: Json) -> set[str]:
    unchanged = {"swap": 0, "spread": 0, "stage": 0, "split": 1, "multiply": 0}
    jam = {"jam"} if max(plan.get("jam", [1])) > 1 else set()
    return jam | {name for name, value in unchanged.items() if plan.get(name, value) != value}


def plan_text(plan: Json) -> str:
    """As plan_from_text takes it: jam=4x8,group=16x16,stage=32"""
    words = {key: "x".join(map(str, value)) if isinstance(value, list) else value for key, value in plan.items()}
    return ",".join(f"{key}={value}" for key, value in words.items())


def plan_from_text(text: str) -> Json:
    pairs = (word.split("=") for word in text.split(","))
    return {key: list(map(int, value.split("x"))) if key in ("jam", "group") else int(value) for key, value in pairs}
