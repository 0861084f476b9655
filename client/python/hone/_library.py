"""libhone through ctypes.

pyopencl's wheel has an ICD loader of its own, and libhone links the system's. An OpenCL object carries its driver's
table of functions, so one loader's handles are good with the other. Hence only handles pass between the two, and
libhone's symbols stay local."""

import ctypes
import functools
import os
import shutil
from ctypes import c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

SONAME = "libhone.so.0"
BAD_JOB = -7001

# Name: the result's type, then the parameters'. A pointer to anything but text is c_void_p.
PROTOTYPES: dict[str, list[Any]] = {
    "free": [None, c_void_p],
    "hone_last_error": [c_char_p],
    "hone_job_open": [c_void_p, c_char_p, c_void_p],
    "hone_job_parse": [c_void_p, c_char_p, c_char_p, c_void_p],
    "hone_job_release": [None, c_void_p],
    "hone_job_set_problem": [c_int, c_void_p, c_char_p, c_int64],
    "hone_job_set_problem_real": [c_int, c_void_p, c_char_p, c_double],
    "hone_job_set_data": [c_int, c_void_p, c_char_p, c_void_p, c_size_t],
    "hone_job_set_option": [c_int, c_void_p, c_int, c_int64],
    "hone_lookup": [c_void_p, c_void_p, c_void_p, c_void_p],
    "hone_config_release": [None, c_void_p],
    "hone_config_json": [c_char_p, c_void_p],
    "hone_config_match": [c_int, c_void_p],
    "hone_kernel_from_config": [c_void_p, c_void_p, c_void_p, c_void_p],
    "hone_kernel_release": [None, c_void_p],
    "hone_kernel_config": [c_void_p, c_void_p],
    "hone_kernel_last_variant": [c_int, c_void_p, c_void_p],
    "hone_kernel_refresh": [c_int, c_void_p],
    "hone_set_arg": [c_int, c_void_p, c_uint, c_size_t, c_void_p],
    "hone_enqueue": [c_int, c_void_p, c_void_p, c_uint, c_void_p, c_void_p],
    "hone_enqueue_range": [c_int, c_void_p, c_void_p, c_uint, c_void_p, c_void_p, c_void_p, c_uint, c_void_p, c_void_p],
    "hone_tune": [c_int, c_void_p, c_void_p, c_char_p, c_void_p],
    "hone_watch": [c_int, c_int64, c_void_p],
    "hone_cancel": [c_int, c_int64],
}


class Error(Exception):
    """`status` is libhone's, where one of its calls failed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class BadJob(Error):
    """The message names the key and the cause."""


class LibraryNotFound(Error):
    """libhone is not installed, or not where it can be found."""


def _locate() -> str:
    if named := os.environ.get("HONE_LIBRARY"):
        return named
    if program := shutil.which("hone"):
        prefix = Path(program).resolve().parent.parent
        for pattern in f"lib*/{SONAME}", f"lib/*-linux-*/{SONAME}":
            for path in sorted(prefix.glob(pattern)):
                return str(path)
    return SONAME


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(_locate(), ctypes.RTLD_LOCAL)
        for name, (result, *parameters) in PROTOTYPES.items():
            function = getattr(loaded, name)
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as cause:
        raise LibraryNotFound(
            f"libhone cannot be loaded ({cause}): install hone, put the folder of its `hone` program on PATH, "
            f"or set HONE_LIBRARY to the path of {SONAME}"
        ) from None
    return loaded


def check(status: int) -> None:
    if status:
        kind = BadJob if status == BAD_JOB else Error
        raise kind(library().hone_last_error().decode(errors="replace"), status)


def make(function: Any, *arguments: object) -> int:
    """Calls a function that returns an object, and whose last parameter is for its status."""
    status = c_int()
    handle: int = function(*arguments, ctypes.byref(status))
    check(status.value)
    return handle
