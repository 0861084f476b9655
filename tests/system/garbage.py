"""Malformed messages: sound calls with their values, their bytes or their framing spoilt."""

import contextlib
import json
import random
import socket
from pathlib import Path
from typing import Any

from harness import SPIN, spin_job
from service import Connection, Json, Refused

HASH = "0123456789abcdef" * 2
WANTED = {"key": HASH, "shape": HASH, "target": HASH, "problem": {"n": 1}, "nearest": True, "name": "spin"}
SETTINGS = {"device": "no such device", "seconds": 1, "trials": 1, "problems": [{"n": 16}], "configs": [{"WORK": 1}]}
CALLS: dict[str, Json] = {
    "Submit": {"job": {"source": "a.cl"} | spin_job(), "files": {"a.cl": SPIN}, "data": {}, "settings": SETTINGS},
    "Upload": {"hash": HASH, "offset": 0, "size": 4},
    "Lookup": {"kernels": [WANTED]},
    "List": {"kernel": "spin", "device": "cpu"},
    "Forget": {"kernel": "none", "published": True},
    **{method: {"id": 1} for method in ("Watch", "Cancel", "Jobs", "Show", "Publish")},
}
ODD: list[Any] = [
    None,
    True,
    -1,
    2**63 - 1,
    -(2**63),
    1e308,
    "",
    "%s%n",
    "../..",
    "x" * 40000,
    [],
    [[None]],
    {},
    {"": 0},
]


def spoil_value(value: Any, rng: random.Random) -> Any:
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD)
    copy = value.copy()
    place: Any = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[place] = spoil_value(copy[place], rng)
    return copy


def malformed(rng: random.Random) -> bytes:
    method = rng.choice([*CALLS, "Submit", "Submit", "Lookup"])
    call = {"method": f"org.hone.{method}", "parameters": CALLS[method]}
    text = bytearray(json.dumps(call).encode())
    match rng.randrange(8):
        case 0:
            return rng.randbytes(rng.randrange(1, 300))
        case 1:
            return bytes(text[: rng.randrange(1, len(text))]) + rng.choice([b"", b"\0"])
        case 2:
            for _ in range(rng.randrange(1, 4)):
                text[rng.randrange(len(text))] ^= rng.randrange(1, 256)
            return bytes(text) + b"\0"
        case 3:
            return b'{"parameters":' + rng.choice([b"[", b'{"a":']) * rng.choice([100, 3000, 100000]) + b"\0"
        case 4:
            key = rng.choice(["attached", "more", "oneway", "upgrade", "method"])
            return json.dumps(call | {key: rng.choice([*ODD, 3, 1000])}).encode() + b"\0abc"
        case _:
            return json.dumps(call | {"parameters": spoil_value(CALLS[method], rng)}).encode() + b"\0"


def send_garbage(path: Path, count: int, seed: int) -> int:
    """Each on a connection of its own, which is read to its end. Returns how many were answered with an error."""
    rng, refused = random.Random(seed), 0
    for _ in range(count):
        with Connection(path) as connection:
            connection.write(malformed(rng))
            connection.socket.shutdown(socket.SHUT_WR)
            try:
                with contextlib.suppress(EOFError):
                    while True:
                        connection.receive()
            except Refused:
                refused += 1
    return refused
