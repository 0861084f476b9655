"""Drives library_probe.c, and has a kernel whose variants are known whatever the noise."""

import contextlib
import json
import socket
import subprocess
import tempfile
import threading

from harness import AMPLE, BIN
from idling import with_idle

NONE, EXACT, NEAREST, BORROWED = range(4)
BASELINE, TUNED, FALLBACK = range(3)
TIMEOUT_MS, ACCEPT_NEAREST, READS_PARAMETERS, TUNE_ON_MISS = range(1, 5)
BAD_JOB = -7001
N, STEPS = 256, 5

# Each of WG = 64, a constant `steps` and restrict saves most of the time. The last two change the output if they
# are assumed wrongly, and the two tiles spoil each other if they are too small.
MIX = with_idle("""
__kernel void mix_up(__global const uint *x, __global uint *y, __local uint *up, __local uint *down,
                     int n, int steps)
{
    uint i = get_global_id(0), l = get_local_id(0), other = get_local_size(0) - 1 - l;
    up[l] = l;
    down[l] = ~l;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i >= n)
        return;
    uint before = x[i];
    y[i] += (up[other] != other) + (down[other] != ~other);
    uint moved = x[i] - before;
    for (int k = 0; k < steps; k++)
        y[i] += x[i] ^ 1;
    uint turns = WG == 64 ? 60 : 600;
    y[i] += idle(i, turns) + idle(steps - 5, 8 * turns) + idle(moved, 8 * turns);
}
""")
MIX_JOB = {
    "kernel": "mix_up",
    "problem": {"n": N},
    "args": [
        {"name": "x", "type": "uint", "count": "n", "fill": {"max": 1000}},
        {"name": "y", "type": "uint", "count": "n"},
        {"name": "up", "type": "uint", "local": "WG"},
        {"name": "down", "type": "uint", "local": "WG"},
        {"name": "n", "type": "int", "value": "n"},
        {"name": "steps", "type": "int", "value": STEPS},
    ],
    "parameters": {"WG": [8, 64]},
    "constraints": ["n % WG == 0"],
    "global": ["n"],
    "local": ["WG"],
    "unroll": False,
    "specialize": ["x", "y", "steps"],
    "budget": AMPLE,
}


def keep_three_variants(hone):
    """Leaves MIX's result the best, the one that assumes nothing, and the baseline. Close races decide the others."""
    hone.run("stop")
    rows = hone.sql("SELECT rank FROM variant WHERE rank = 0 OR assumptions = '[]' ORDER BY rank")
    assert len(rows) == 3
    for table in "variant", "raced":
        hone.sql(f"DELETE FROM {table} WHERE rank NOT IN (?, ?, ?)", *(rank for (rank,) in rows))
        for new, (old,) in enumerate(rows):
            hone.sql(f"UPDATE {table} SET rank = ? WHERE rank = ?", new, old)


def mixed(xs, ys, steps):
    """What MIX leaves in y. `xs` is None if x is y."""
    if xs is not None:
        return [(y + steps * (x ^ 1)) % 2**32 for x, y in zip(xs, ys, strict=True)]
    for _ in range(steps):
        ys = [(y + (y ^ 1)) % 2**32 for y in ys]
    return ys


class App:
    """Each method that is not defined here is one of the probe's commands."""

    def __init__(self, hone, **env):
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [BIN / "library-probe"],
            env=hone.env | env,
            cwd=hone.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
        )
        self.quiet = True

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            self.process.kill()
        rest, _ = self.process.communicate(timeout=120)
        with self.errors:
            self.errors.seek(0)
            said = self.errors.read()
        print(said)
        assert kind or (self.process.returncode, rest, self.quiet and said or "") == (0, "", "")

    def tell(self, *line):
        print(json.dumps(line, default=str), file=self.process.stdin, flush=True)

    def hear(self):
        return json.loads(self.process.stdout.readline())

    def __getattr__(self, command):
        return lambda *operands: self.tell(command, *operands) or self.hear()

    def job(self, path, *options, timeout_ms=60000, **problem):
        replies = [self.open(path), self.option(TIMEOUT_MS, timeout_ms)]
        replies += [self.option(option, 1) for option in options]
        replies += [self.problem(name, value) for name, value in problem.items()]
        assert not any(reply["status"] for reply in replies), replies
        return self

    def mix(self, x=None, y=None, n=N, steps=STEPS, sizes=(), same=False, touched=None):
        """Launches MIX, asserts that the output is right, and returns which variant ran and why."""
        x = self.buffer(n) if x is None else x
        y = self.buffer(n) if y is None else y
        for index, kind, value in (0, "buffer", x), (1, "buffer", y), (4, "int", n), (5, "int", steps):
            assert self.set(index, kind, value)["status"] == 0
        xs, ys = self.read(x, n), self.read(y, n)
        ran = self.enqueue(*sizes)
        assert ran["status"] == 0, ran
        wanted = mixed(None if same else xs, ys, steps)
        assert self.read(y, n) == [(wanted if i in (touched or range(n)) else ys)[i] for i in range(n)]
        return ran["variant"], ran["why"]


class Mock:
    """Listens at `path`, and passes each call and its connection to `self.answer`."""

    def __init__(self, path, answer):
        self.answer = answer
        self.calls = []
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(str(path))
        self.listener.listen()
        self.thread = threading.Thread(target=self.serve)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                with self.listener.accept()[0] as connection, contextlib.suppress(OSError):
                    while call := receive(connection)[0]:
                        self.calls.append(call)
                        self.answer(call, connection)


def receive(connection):
    """A message and its attachment, from a peer that sends no other before it is answered."""
    data = b""
    while b"\0" not in data:
        if not (more := connection.recv(1 << 16)):
            return None, b""
        data += more
    text, attached = data.split(b"\0", 1)
    message = json.loads(text)
    if left := message.get("attached", 0) - len(attached):
        attached += connection.recv(left, socket.MSG_WAITALL)
    return message, attached


def frame(message, attached=b""):
    return json.dumps(message).encode() + b"\0" + attached


def unpack_variants(attached):
    """From a lookup's attachment, as org.hone.varlink describes it."""
    parts = []
    while attached:
        end = 4 + int.from_bytes(attached[:4], "little")
        parts.append(attached[4:end])
        attached = attached[end:]
    return [
        {"config": json.loads(parts[i]), "assumptions": json.loads(parts[i + 1]), "rest": parts[i + 2 : i + 5]}
        for i in range(0, len(parts), 5)
    ]


def pack_variants(variants):
    parts = []
    for variant in variants:
        parts += [json.dumps(variant[key]).encode() for key in ("config", "assumptions")] + variant["rest"]
    return b"".join(len(part).to_bytes(4, "little") + part for part in parts)


def ask(hone, call):
    """One call on a connection of its own."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(hone.socket))
        connection.sendall(frame(call))
        return receive(connection)


def relay_to(hone):
    return lambda call, connection: connection.sendall(frame(*ask(hone, call)))
