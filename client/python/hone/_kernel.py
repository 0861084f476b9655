"""What a lookup found, and launching it."""

from __future__ import annotations

import ctypes
import json
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._library import check, library, make

if TYPE_CHECKING:
    import pyopencl as cl


@dataclass(frozen=True)
class Config:
    """`match` is "exact", "nearest", "borrowed" or "none". `parameters` are the job's, as they are served. `json` is
    all that `hone lookup --json` prints."""

    match: str
    reason: str
    parameters: dict[str, Any]
    json: dict[str, Any]


def read_config(handle: int) -> Config:
    found = json.loads(library().hone_config_json(handle))
    return Config(found["match"], found["reason"], found["parameters"], found)


class Launch(NamedTuple):
    """`variant` is "tuned", "fallback" or "baseline". `why` tells why it was not the best, or is empty."""

    variant: str
    why: str


def _sizes(sizes: Sequence[int] | None, dims: int) -> object:
    if sizes is not None and len(sizes) != dims:
        raise ValueError("local_size and global_offset must have as many dimensions as global_size")
    return None if sizes is None else (ctypes.c_size_t * dims)(*sizes)


class Kernel:
    """A tuned kernel with its fallbacks, from Job.kernel. Threads may share it."""

    def __init__(self, context: cl.Context, config: int) -> None:
        self._handle = make(library().hone_kernel_from_config, context.int_ptr, config)
        self._lock = threading.Lock()
        self._most_args = 0
        weakref.finalize(self, library().hone_kernel_release, self._handle).atexit = False

    @property
    def config(self) -> Config:
        return read_config(library().hone_kernel_config(self._handle))

    @property
    def last_launch(self) -> Launch:
        why = ctypes.c_char_p()
        variant = library().hone_kernel_last_variant(self._handle, ctypes.byref(why))
        return Launch(("baseline", "tuned", "fallback")[variant], (why.value or b"").decode())

    def refresh(self) -> bool:
        """Takes up a newer result, if there is one."""
        return bool(library().hone_kernel_refresh(self._handle))

    def __call__(
        self,
        queue: cl.CommandQueue,
        *args: object,
        global_size: Sequence[int] | None = None,
        local_size: Sequence[int] | None = None,
        global_offset: Sequence[int] | None = None,
        wait_for: Sequence[cl.Event] | None = None,
    ) -> cl.Event:
        """Launches with the job's sizes, or with those given. Near a size that was tuned, those get a variant that
        is right for any size. Takes every argument, as a pyopencl kernel does; None for a __local one leaves its size
        to the job."""
        import pyopencl as cl

        if global_size is None and (local_size is not None or global_offset is not None):
            raise ValueError("local_size and global_offset need global_size")
        waits = [each.int_ptr for each in wait_for or ()]
        event = ctypes.c_void_p()
        events = len(waits), (ctypes.c_void_p * len(waits))(*waits) if waits else None, ctypes.byref(event)
        with self._lock:
            # libhone would launch with an earlier call's buffer, which may be gone by now.
            if len(args) < self._most_args:
                raise TypeError(f"the kernel was given {self._most_args} arguments before, and now {len(args)}")
            for index, value in enumerate(args):
                check(library().hone_set_arg(self._handle, index, *_bytes_of(index, value)))
                self._most_args = max(self._most_args, index + 1)
            if global_size is None:
                check(library().hone_enqueue(self._handle, queue.int_ptr, *events))
            else:
                dims = len(global_size)
                sizes = (_sizes(each, dims) for each in (global_offset, global_size, local_size))
                check(library().hone_enqueue_range(self._handle, queue.int_ptr, dims, *sizes, *events))
        return cl.Event.from_int_ptr(event.value or 0, retain=False)


def _bytes_of(index: int, value: object) -> tuple[int, object]:
    """The size and the pointer that clSetKernelArg would be given."""
    import pyopencl as cl

    pointer_size = ctypes.sizeof(ctypes.c_void_p)
    if value is None:
        return pointer_size, None
    if isinstance(value, cl.MemoryObjectHolder | cl.Sampler):
        return pointer_size, ctypes.byref(ctypes.c_void_p(value.int_ptr))
    if isinstance(value, cl.LocalMemory):
        return value.size, None
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return value.nbytes, value.tobytes()
    raise TypeError(
        f"argument {index} is of type {type(value).__name__}: pass a numpy scalar such as numpy.int32(n), a pyopencl "
        "Buffer (an Array's .data), Image, Sampler or LocalMemory, or None"
    )
