"""What the tuning benchmarks share: running hone from cold, and reading the example jobs."""

import itertools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("HONE_BUILD", ROOT / "build")).resolve() / "bin"
KERNELS = ROOT / "kernels"

Json = dict[str, Any]


def hone(*words: object) -> Json:
    done = subprocess.run([BIN / "hone", *map(str, words), "--json"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    output: Json = json.loads(done.stdout)
    return output


@contextmanager
def cold_start() -> Iterator[Path]:
    """No daemon, no database and no driver cache."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("HONE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"):
            os.environ[name] = f"{folder}/{name.lower()}"
        try:
            yield Path(folder)
        finally:
            hone("stop")
            os.environ.clear()
            os.environ.update(before)


def timed_tune(*words: object) -> Json:
    """The first result, with the command's whole time as "wall"."""
    start = time.monotonic()
    result: Json = hone("tune", *words)["results"][0]
    return result | {"wall": time.monotonic() - start}


class Example:
    """An example job whose knobs are all macros, and whose arguments are float buffers and ints."""

    def __init__(self, name: str, size: int | None = None) -> None:
        self.path = KERNELS / f"{name}.json"
        self.job: Json = json.loads(self.path.read_text())
        self.source = (KERNELS / self.job["source"]).read_text()
        self.problem: dict[str, int] = {name: size or value for name, value in self.job["problem"].items()}
        self.words = [self.path, *(f"--problem={name}={value}" for name, value in self.problem.items())]
        self.baseline = {name: values[0] for name, values in self.job["parameters"].items()} | self.job["baseline"]

    def value(self, expression: str, config: Json | None = None) -> int:
        return int(eval(expression, {"ceil_div": lambda a, b: -(-a // b)}, self.problem | (config or {})))

    def configs(self) -> list[Json]:
        parameters = self.job["parameters"]
        valid = compile(" and ".join(f"({text})" for text in self.job["constraints"]), "constraints", "eval")
        every = (dict(zip(parameters, values, strict=True)) for values in itertools.product(*parameters.values()))
        return [config for config in every if eval(valid, self.problem.copy(), config)]
