"""Jobs: tuning them, and looking them up."""

from __future__ import annotations

import contextlib
import ctypes
import json
import operator
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from ._arrays import as_device_has_it, describe
from ._kernel import Config, Kernel, read_config
from ._library import check, library, make
from ._tuning import Progress, Tuning

if TYPE_CHECKING:
    import pyopencl as cl

TIMEOUT_MS, ACCEPT_NEAREST, READS_PARAMETERS, TUNE_ON_MISS = range(1, 5)
MATCH_EXACT = 1


def _to_json(value: object) -> bytes:
    def plain(other: object) -> object:
        return other.tolist() if isinstance(other, np.generic | np.ndarray) else list(other)  # type: ignore[call-overload]

    return json.dumps(value, default=plain).encode()


class Job:
    """A job file, or a dict with the same keys and paths relative to the current folder.

    `problem` changes values of the job's problem. `data` gives, by argument, the arrays to tune with in place of the
    job's fills; they are read when the job is submitted. Files are read at each call."""

    def __init__(
        self,
        job: str | os.PathLike[str] | Mapping[str, Any],
        *,
        problem: Mapping[str, float] | None = None,
        data: Mapping[str, np.ndarray[Any, Any]] | None = None,
        _folder: str = ".",
    ) -> None:
        self._text = _to_json(dict(job)) if isinstance(job, Mapping) else None
        self._path = os.fsencode(os.path.abspath(_folder if isinstance(job, Mapping) else job))
        self._problem = dict(problem or {})
        self._data = dict(data or {})
        with self._opened(with_data=False):
            pass  # a bad job fails here

    @classmethod
    def from_source(
        cls,
        source: str,
        kernel: str,
        args: Mapping[str, object],
        global_size: Sequence[int | str],
        local_size: Sequence[int | str] | None = None,
        *,
        data: Mapping[str, np.ndarray[Any, Any]] | None = None,
        **keys: Any,
    ) -> Job:
        """`args` maps names, in the kernel's order, to numpy arrays, numpy scalars, or dicts as in a job file. Sizes
        are numbers, or expressions in the parameters, the integer arguments and each array's NAME_count. `keys` are
        a job file's others, such as `parameters`."""
        problem = dict(keys.pop("problem", {}))
        described = [describe(name, value, problem) for name, value in args.items()]
        sizes = []
        for axis, size in zip("xyz", global_size, strict=False):
            if not isinstance(size, str):
                problem[f"global_{axis}"] = size
            sizes.append(size if isinstance(size, str) else f"global_{axis}")
        document = {"source": "source.cl", "kernel": kernel, "problem": problem, "args": described}
        document |= {"global": [*sizes, *global_size[3:]]} | ({"local": local_size} if local_size else {})
        arrays = {name: value for name, value in args.items() if isinstance(value, np.ndarray) and value.ndim}

        with contextlib.ExitStack() as unless_made:
            folder = tempfile.mkdtemp(prefix="hone-")
            unless_made.callback(shutil.rmtree, folder)
            Path(folder, "source.cl").write_text(source, encoding="utf-8")
            job = cls(document | keys, data=arrays | dict(data or {}), _folder=folder)
            weakref.finalize(job, unless_made.pop_all().close)
        return job

    @contextlib.contextmanager
    def _opened(self, with_data: bool) -> Iterator[int]:
        lib = library()
        job = make(lib.hone_job_parse, self._text, self._path) if self._text else make(lib.hone_job_open, self._path)
        try:
            for name, value in self._problem.items():
                if isinstance(value, SupportsIndex) and abs(operator.index(value)) < 2**63:
                    check(lib.hone_job_set_problem(job, name.encode(), value))
                else:
                    check(lib.hone_job_set_problem_real(job, name.encode(), value))
            for name, given in self._data.items() if with_data else ():
                array = as_device_has_it(given)
                check(lib.hone_job_set_data(job, name.encode(), array.ctypes.data, array.nbytes))
            yield job
        finally:
            lib.hone_job_release(job)

    def submit(self, device: cl.Device | str | None = None, **settings: Any) -> Tuning:
        """Queues the job. `device` may be a selector, as for `hone tune --device`. `settings` are `seconds`, `trials`,
        `strategy` and `seed`."""
        handle = None if device is None or isinstance(device, str) else device.int_ptr
        text = _to_json(settings | ({"device": device} if isinstance(device, str) else {}))
        number = ctypes.c_int64()
        with self._opened(with_data=True) as job:
            check(library().hone_tune(job, handle, text, ctypes.byref(number)))
        return Tuning(number.value)

    def tune(
        self,
        device: cl.Device | str | None = None,
        *,
        progress: Callable[[Progress], object] | None = None,
        **settings: Any,
    ) -> list[dict[str, Any]]:
        """Submits and waits. Ctrl-C, or an exception from `progress`, cancels the job and keeps its trials."""
        tuning = self.submit(device, **settings)
        try:
            return tuning.wait(progress)
        except BaseException:
            tuning.cancel()
            raise

    @contextlib.contextmanager
    def _found(self, device: cl.Device, options: Mapping[int, int], with_data: bool = False) -> Iterator[int]:
        lib = library()
        with self._opened(with_data) as job:
            for option, value in options.items():
                check(lib.hone_job_set_option(job, option, value))
            config = make(lib.hone_lookup, job, device.int_ptr)
        try:
            yield config
        finally:
            lib.hone_config_release(config)

    def lookup(
        self,
        device: cl.Device,
        *,
        nearest: bool = False,
        reads_parameters: bool = False,
        timeout: float | None = None,
    ) -> Config:
        """What `kernel` would be served, without building it. `timeout` is in seconds."""
        with self._found(device, _options(nearest, reads_parameters, timeout)) as config:
            return read_config(config)

    def kernel(
        self,
        context: cl.Context,
        device: cl.Device | None = None,
        *,
        nearest: bool = False,
        reads_parameters: bool = False,
        tune_on_miss: bool = False,
        timeout: float | None = None,
    ) -> Kernel:
        """The tuned kernel for `device`, by default the context's first; or the baseline, and its config says why."""
        device = device or context.devices[0]
        options = _options(nearest, reads_parameters, timeout)
        with self._found(device, options) as config:
            # Asked again, so that the arrays are copied only after a miss, and are not kept with the kernel.
            if tune_on_miss and library().hone_config_match(config) != MATCH_EXACT:
                with self._found(device, options | {TUNE_ON_MISS: 1}, with_data=True):
                    pass
            return Kernel(context, config)


def _options(nearest: bool, reads_parameters: bool, timeout: float | None) -> dict[int, int]:
    options: dict[int, int] = {ACCEPT_NEAREST: nearest, READS_PARAMETERS: reads_parameters}
    return options if timeout is None else options | {TIMEOUT_MS: round(1e3 * timeout)}
