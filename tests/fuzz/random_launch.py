"""Draws sizes and inputs for a random kernel. Each buffer ends with the last element that the kernel may touch."""

import contextlib
import math
import re

import numpy as np
from opencl import Image, Launch, Local
from random_kernel import EXTENTS, MOST_GROUP, PICKS, RandomKernel

TYPES = {
    "float": "f4",
    "double": "f8",
    "uchar": "u1",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
}
SIZES = [1, 2, 3, 4, 5, 7, 8, 11, 13, 16, 17, 24, 31, 37]
LENGTHS = [0, 1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 19]
TABLE_SIZE = 4096


class TooMuchWork(Exception):
    pass


def as_python(text):
    return re.sub(r"\((uchar|uint|int)\)\(", r"\1(", text).replace("&&", "and").replace("/", "//")


def draw_range(kernel: RandomKernel, rng, most, like=None, kept=None):
    """A launch without arguments, and the kernel's extents.

    One `like` another has no offset where that has none, and the same group if the kernel sees it and the extents
    allow. `kept` has the scalars that are not to be drawn."""
    sizes = [size for size in SIZES if size <= most]
    extents = [(kept or {}).get(name) or rng.choice(sizes) for name in EXTENTS[: kernel.dims]]
    covered, rounded = extents, kernel.guarded
    if kernel.walk == "flat":
        covered, rounded = [math.prod(extents)], [True]
    elif kernel.walk == "strided":
        covered = [rng.randint(1, extents[0])]
    launch, needs_group = Launch([], [], [], []), kernel.sees_group or kernel.joins_ids
    for dim, (extent, may_round) in enumerate(zip(covered, rounded, strict=True)):
        has_offset = like.offset[dim] if like else rng.random() < 0.25
        offset = rng.randrange(min(extent, 4)) if has_offset else 0
        widths = [width for width in (1, 2, 3, 4, 8) if may_round or (extent - offset) % width == 0]
        widths = [width for width in widths if width * math.prod(launch.local_size) <= MOST_GROUP]
        is_bound = like and needs_group and like.local_size[dim] in widths
        width = like.local_size[dim] if is_bound else rng.choice(widths)
        launch.global_size.append(-(-(extent - offset) // width) * width)
        launch.local_size.append(width)
        launch.offset.append(offset)
    if not needs_group and rng.random() < 0.3:
        launch.local_size = None
    return launch, dict(zip(EXTENTS, extents, strict=False))


def draw_scalars(rng, most):
    m, p = (rng.choice([length for length in LENGTHS if length <= most]) for _ in range(2))
    return {"m": m, "p": p, "gap": rng.randrange(4), "base": rng.randrange(4), "huge": 2**32 - 1, "alpha": rng.random()}


def draw_numbers(data, kind, count, kernel):
    """Floats are such that any other order of a sum shows; where the order is free, such that none does."""
    if kind in ("float", "double") and not kernel.reorder:
        return data.normal(0.5, 1.5, count).astype(TYPES[kind])
    return data.integers(0 if kind.startswith("u") else -3, 5, count).astype(TYPES[kind])


def count_elements(kernel, launch, names, most_work):
    def place_in_group(*ids):
        me, width, group, groups = 0, 1, 0, 1
        for each, offset, local, size in zip(ids, launch.offset, launch.local_size, launch.global_size, strict=True):
            me, group = me + width * ((each - offset) % local), group + groups * ((each - offset) // local)
            width, groups = width * local, groups * size // local
        return me, width, group

    ids = [range(offset, offset + size) for offset, size in zip(launch.offset, launch.global_size, strict=True)]
    names = names | {
        "ids": ids,
        "place_in_group": place_in_group,
        "uchar": lambda n: n % 2**8,
        "uint": lambda n: n % 2**32,
        "mad24": lambda a, b, c: a * b + c,
    }
    counts, work = {}, 0
    for parameter in kernel.parameters.values():
        counts[parameter.name] = 0
        for index, clauses in parameter.accesses:
            for place in eval(as_python(f"({index} {' '.join(clauses)})"), names):
                assert place >= 0, f"{parameter.name}[{index}] is before the buffer"
                counts[parameter.name] = max(counts[parameter.name], place + 1)
                work += 1
                if work > most_work or place > 4 * most_work:
                    raise TooMuchWork
    return counts


def with_arguments(kernel: RandomKernel, launch: Launch, scalars, rng, most_work) -> Launch:
    data = np.random.default_rng(rng.getrandbits(32))
    tables = {
        "picks": data.integers(0, PICKS, TABLE_SIZE),
        "starts": np.cumsum([0, *data.integers(0, PICKS, TABLE_SIZE)]),
    }
    counts = count_elements(
        kernel, launch, scalars | {name: table.tolist() for name, table in tables.items()}, most_work
    )
    args = {}
    for name, parameter in kernel.parameters.items():
        if parameter.kind == "scalar":
            args[name] = np.dtype(TYPES[parameter.type]).type(scalars[name])
        elif parameter.kind == "local":
            args[name] = Local(
                math.prod(launch.local_size) * parameter.lanes * np.dtype(TYPES[parameter.type]).itemsize
            )
        elif parameter.kind == "image":
            shape = scalars.get("ny", 3), scalars["nx"], 4
            args[name] = Image(draw_numbers(data, "float", shape, kernel))
        elif parameter.alias:
            args[name] = args[parameter.alias]
        elif not counts[name]:
            args[name] = np.zeros(1, np.uint8)  # there are no empty buffers
        elif name in tables:
            args[name] = tables[name][: counts[name]].astype(np.int32)
        else:
            args[name] = draw_numbers(data, parameter.type, counts[name] * parameter.lanes, kernel)
    return Launch(list(args.values()), launch.global_size, launch.local_size, launch.offset)


def draw_launch(kernel: RandomKernel, rng, most_work, like=None, kept=None):
    """A launch with at most so many accesses, and its scalars by name. The last two are as for draw_range."""
    most = SIZES[-1]
    while True:
        launch, extents = draw_range(kernel, rng, most, like, kept)
        scalars = extents | draw_scalars(rng, most) | (kept or {})
        try:
            if math.prod(launch.global_size) * 8 <= most_work:
                return with_arguments(kernel, launch, scalars, rng, most_work), scalars
        except TooMuchWork:
            pass
        most = max(most - 1, 1)
        most_work += most_work * (most == 1)


def draw_round_launch(kernel: RandomKernel, rng, most_work):
    """As draw_launch, but each row starts at a multiple of 4. None if that is too much work."""
    for most in (12, 12, 8):
        scalars = draw_scalars(rng, most) | {"gap": 0, "base": 4}
        scalars |= {name: rng.randrange(4, most + 1, 4) for name in EXTENTS[: kernel.dims]}
        scalars |= {name: rng.randrange(8, most + 1, 4) for name in ("m", "p")}
        launch, _ = draw_range(kernel, rng, most, kept=scalars)
        with contextlib.suppress(TooMuchWork):
            return with_arguments(kernel, launch, scalars, rng, most_work), scalars
    return None


def redraw(kernel: RandomKernel, launch: Launch, scalars, kept, rng, most_work) -> Launch:
    """The same range with other data, and with other values for the scalars that are not to be kept."""
    others = draw_scalars(rng, max(scalars["m"], scalars["p"], 3))
    others |= {name: rng.randint(1, scalars[name]) for name, has in zip(EXTENTS, kernel.guarded, strict=False) if has}
    others = {name: value for name, value in others.items() if name not in kept}
    return with_arguments(kernel, launch, scalars | others, rng, most_work)
