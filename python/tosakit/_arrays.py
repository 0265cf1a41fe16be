"""How TOSA's types look in numpy. The native module calls these."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tosakit.errors import Error

Array: TypeAlias = NDArray[Any]

empty = np.empty
raw_dtype = np.dtype

ML_DTYPES = {
    "bf16": "bfloat16",
    "fp8e4m3": "float8_e4m3fn",
    "fp8e5m2": "float8_e5m2",
    "fp8ue8m0": "float8_e8m0fnu",
    "fp6e2m3": "float6_e2m3fn",
    "fp6e3m2": "float6_e3m2fn",
    "fp4e2m1": "float4_e2m1fn",
}
BLOCK_SCALED = "bs32_fp8ue8m0_"


@dataclass(frozen=True)
class TensorInfo:
    """An input, output or layer. Only a quantized .tflite has scales: one, or a row along `axis`."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    tosa_type: str
    """How the TOSA graph holds it, such as "int8" for a uint8."""
    scales: tuple[float, ...] = ()
    zero_points: tuple[int, ...] = ()
    axis: int = 0


def tensor_info(
    name: str,
    tosa_type: str,
    descr: str,
    shape: list[int],
    scales: list[float],
    zero_points: list[int],
    axis: int,
) -> TensorInfo:
    dtype = dtype_of(tosa_type, descr)
    return TensorInfo(name, dtype, tuple(shape), tosa_type, tuple(scales), tuple(zero_points), axis)


@cache
def dtype_of(tosa_type: str, descr: str) -> np.dtype[Any]:
    """`descr` is the type in .npy files, which is bare bits for a float that numpy lacks."""
    if tosa_type.startswith(BLOCK_SCALED):
        value = dtype_of(tosa_type.removeprefix(BLOCK_SCALED), "u1")
        return np.dtype([("value", value), ("scale", dtype_of("fp8ue8m0", "u1"))])
    if tosa_type == "block-scaled fp64":
        return np.dtype([("value", "f8"), ("scale", "f8")])
    plain = np.dtype("i1" if tosa_type == "mxint8" else descr)
    if tosa_type not in ML_DTYPES or plain.kind == "f":
        return plain
    try:
        return np.dtype(getattr(import_module("ml_dtypes"), ML_DTYPES[tosa_type], plain))
    except ImportError:
        return plain


def as_input(value: Any, tosa_type: str, descr: str, name: str) -> Array:
    """An array of a kind that .npy files have, which shares the value's elements if it can."""
    array, wanted = np.asarray(value), dtype_of(tosa_type, descr)
    is_untyped = isinstance(value, list | tuple | float | int) and not isinstance(value, np.generic)
    if (
        is_untyped
        and array.dtype.kind in "fi"
        and (wanted.kind == "f" or wanted.name == ML_DTYPES.get(tosa_type))
    ):
        array = array.astype(wanted)
    dtype = array.dtype
    if dtype.fields is not None or dtype.type.__module__ == "ml_dtypes":
        if dtype == wanted or dtype.name == ML_DTYPES.get(tosa_type):
            return array.view(f"V{dtype.itemsize}")
        if "int" in dtype.name:
            return array.astype(np.int8)
    elif dtype.kind in ("f" if wanted.char in "efd" else "biufV") and dtype.itemsize <= 8:
        return in_native_order(array)
    raise Error(f"the array for '{name}' holds {dtype}, and the tensor is {tosa_type}")


def as_raw_input(value: Any, name: str) -> Array:
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"the input '{name}' is a {type(value).__name__}, not a numpy array")
    if value.dtype.hasobject:
        raise Error(f"the array for '{name}' holds Python objects")
    return in_native_order(np.asarray(value))


def in_native_order(array: Array) -> Array:
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_list(results: Array | Sequence[Array]) -> list[Array]:
    """One array, or several."""
    return list(results) if isinstance(results, list | tuple) else [np.asarray(results)]
