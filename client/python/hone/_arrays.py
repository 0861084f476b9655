"""From numpy's arrays and scalars to a job's arguments."""

from collections.abc import Mapping
from typing import Any

import numpy as np

TYPES = {
    "int8": "char",
    "uint8": "uchar",
    "int16": "short",
    "uint16": "ushort",
    "int32": "int",
    "uint32": "uint",
    "int64": "long",
    "uint64": "ulong",
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "complex64": "float2",
    "complex128": "double2",
}


def _type_of(name: str, dtype: np.dtype[Any]) -> str:
    if dtype.name not in TYPES:
        raise TypeError(f'args["{name}"]: OpenCL has no type for {dtype}: describe the argument with a dict')
    return TYPES[dtype.name]


def describe(name: str, value: object, problem: dict[str, float]) -> dict[str, Any]:
    """An entry of the job's "args". An array's length and an integer go into `problem`, so that each size is tuned
    and stored by itself."""
    if isinstance(value, Mapping):
        return {"name": name, **value}
    if isinstance(value, np.ndarray) and value.ndim:
        problem[f"{name}_count"] = value.size
        return {"name": name, "type": _type_of(name, value.dtype), "count": f"{name}_count"}
    if isinstance(value, np.integer) and int(value) < 2**63:
        problem[name] = int(value)
        return {"name": name, "type": _type_of(name, value.dtype), "value": name}
    if isinstance(value, np.number):
        return {"name": name, "type": _type_of(name, value.dtype), "value": {"bytes": value.tobytes().hex()}}
    if isinstance(value, np.ndarray | np.void):
        return {"name": name, "value": {"bytes": value.tobytes().hex()}}
    raise TypeError(
        f'args["{name}"] is of type {type(value).__name__}: pass a numpy array, a numpy scalar such as '
        "numpy.int32(n), or a dict as in a job file"
    )


def as_device_has_it(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """In one piece and in this machine's byte order. Fortran order stays, as it does in a pyopencl Buffer."""
    return array.astype(array.dtype.newbyteorder("="), copy=False).ravel(order="A")
