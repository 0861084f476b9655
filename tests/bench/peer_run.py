"""One run of Kernel Tuner, in a process of its own: peer_run.py ORDER.json OUTCOME.json

It has its default settings (7 timed runs a config), and checks each config's output against the baseline's. Only
tune_kernel is timed: not the imports, the inputs or the expected output."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import kernel_tuner
from replay import Replay
from tuner import Example

OUTPUT = 2  # the argument that both examples write
GRIDS = {
    "gemm": (("n", "m"), ["TILE_N"], ["TILE_M"]),
    "convolution": (("width", "height"), ["BLOCK_X", "TILE_X"], ["BLOCK_Y", "TILE_Y"]),
}


def main() -> None:
    order = json.loads(Path(sys.argv[1]).read_text())
    example = Example(order["name"], order["size"])
    replay = Replay(example)
    answer: list[Any] = [None] * len(replay.host)
    answer[OUTPUT] = replay.output(example.baseline, OUTPUT)

    # Kernel Tuner wants the work-group's sizes as parameters.
    configs = order.get("configs") or example.configs()
    rows = [
        config
        | {
            f"block_size_{axis}": example.value(size, config)
            for axis, size in zip("xy", example.job["local"], strict=True)
        }
        for config in configs
    ]
    parameters = {name: sorted({row[name] for row in rows}) for name in rows[0]}
    restrictions: Any = [f"block_size_{axis} == {size}" for axis, size in zip("xy", example.job["local"], strict=True)]
    for text in example.job["constraints"]:
        restrictions.append(" ".join(str(example.problem.get(word, word)) for word in text.split()))
    sizes, across, down = GRIDS[order["name"]]
    options: dict[str, Any] = (
        {"strategy": order["strategy"], "strategy_options": order["limits"]}
        if "strategy" in order
        else {"strategy": Listed([tuple(row.values()) for row in rows])}
    )

    start = time.monotonic()
    results, _ = kernel_tuner.tune_kernel(
        example.job["kernel"],
        example.source,
        [example.problem[name] for name in sizes],
        replay.host,
        parameters,
        grid_div_x=across,
        grid_div_y=down,
        restrictions=restrictions,
        answer=answer,
        atol=1e-4 * float(answer[OUTPUT].mean()),
        lang="OpenCL",
        quiet=True,
        **options,
    )
    wall = time.monotonic() - start
    sound = [result for result in results if isinstance(result.get("time"), float)]
    best = min(sound, key=lambda result: result["time"])
    outcome = {
        "wall": wall,
        "version": kernel_tuner.__version__,
        "trials": len(results),
        "ok": len(sound),
        "config": {name: int(best[name]) for name in example.job["parameters"]},
        "seconds": {
            part: sum(result.get(f"{part}_time", 0) for result in results) / 1e3
            for part in ("compile", "benchmark", "verification")
        },
    }
    Path(sys.argv[2]).write_text(json.dumps(outcome))


class Listed:
    """A strategy that tries the given configs in order."""

    def __init__(self, configs: list[tuple[int, ...]]) -> None:
        self.configs = configs

    def tune(self, searchspace: Any, runner: Any, tuning_options: Any) -> Any:
        return runner.run(self.configs, tuning_options)


if __name__ == "__main__":
    main()
