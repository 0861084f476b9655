"""Times configs of an example job side by side with pyopencl, so that no tuner judges its own winner."""

import statistics
from typing import Any

import numpy as np
import pyopencl as cl
from tuner import Example, Json


def make_arguments(example: Example) -> list[Any]:
    random = np.random.default_rng(0)
    return [
        random.random(example.value(arg["count"]), np.float32)
        if "count" in arg
        else np.int32(example.value(arg["value"]))
        for arg in example.job["args"]
    ]


class Replay:
    def __init__(self, example: Example) -> None:
        self.example = example
        self.context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        self.queue = cl.CommandQueue(self.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        self.host = make_arguments(example)
        self.arguments = [
            cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=arg) if arg.ndim else arg for arg in self.host
        ]

    def build(self, config: Json) -> cl.Kernel:
        options = [f"-D{name}={value}" for name, value in config.items()]
        return cl.Kernel(cl.Program(self.context, self.example.source).build(options), self.example.job["kernel"])

    def launch(self, kernel: cl.Kernel, config: Json) -> float:
        sizes = [[self.example.value(size, config) for size in self.example.job[key]] for key in ("global", "local")]
        event = kernel(self.queue, sizes[0], sizes[1], *self.arguments)
        event.wait()
        return 1e-6 * float(event.profile.end - event.profile.start)

    def output(self, config: Json, index: int) -> Any:
        self.launch(self.build(config), config)
        output = np.empty_like(self.host[index])
        cl.enqueue_copy(self.queue, output, self.arguments[index])
        return output

    def race(self, configs: list[Json], rounds: int = 31) -> list[float]:
        """The median time of each, in milliseconds."""
        kernels = [self.build(config) for config in configs]
        times = [[self.launch(*entrant) for entrant in zip(kernels, configs, strict=True)] for _ in range(rounds + 1)]
        return [statistics.median(column) for column in zip(*times[1:], strict=True)]
