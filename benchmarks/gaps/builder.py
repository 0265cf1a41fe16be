"""Builds cases from values that carry their type and shape."""

import math
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from scripts import peers
from scripts.json_case import JsonCase

Shape = tuple[int, ...]
FLOATS: dict[str, Any] = {
    "fp32": np.float32,
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8e4m3": ml_dtypes.float8_e4m3fn,
    "fp8e5m2": ml_dtypes.float8_e5m2,
}
# How each is stored, and a magnitude at which the operators stay clear of overflow.
INTEGERS: dict[str, tuple[Any, int]] = {
    "bool": (np.bool_, 1),
    "int4": (np.int8, 7),
    "int8": (np.int8, 127),
    "int16": (np.int16, 32767),
    "int32": (np.int32, 32767),
    "int48": (np.int64, 1 << 30),
}


@dataclass(frozen=True)
class Value:
    name: str
    type: str
    shape: Shape


def stored(numbers: Any, kind: str) -> NDArray[Any]:
    array: NDArray[Any] = np.asarray(numbers).astype(FLOATS.get(kind) or INTEGERS[kind][0])
    return array.view(np.uint8) if kind == "fp8e5m2" else array


class Builder:
    """One case. `products` counts its multiply-adds."""

    def __init__(self, random: np.random.Generator, large: bool = True) -> None:
        self.case = JsonCase()
        self.random = random
        self.large = large
        self.products = 0

    def sizes(self, *nominal: int) -> Shape:
        """Awkward sizes: within an eighth of the nominal ones, or else tiny."""
        bounds = [(n - n // 8, n + n // 8) if self.large else (1, min(n, 4)) for n in nominal]
        return tuple(int(self.random.integers(low, high + 1)) for low, high in bounds)

    def numbers(self, kind: str, shape: Shape, bounds: tuple[float, float] | None = None) -> NDArray[Any]:
        if kind in FLOATS:
            low, high = bounds or (-4, 4)
            return low + (high - low) * self.random.random(shape, np.float32)
        low, high = bounds or (0 if kind == "bool" else -INTEGERS[kind][1], INTEGERS[kind][1])
        return self.random.integers(int(low), int(high) + 1, shape, np.int32)

    def given(self, kind: str, numbers: NDArray[Any]) -> Value:
        return Value(self.case.input(stored(numbers, kind), tosa_type=kind.upper()), kind, numbers.shape)

    def input(self, kind: str, shape: Shape, bounds: tuple[float, float] | None = None) -> Value:
        return self.given(kind, self.numbers(kind, shape, bounds))

    def constant(self, kind: str, numbers: Any) -> Value:
        array = stored(numbers, kind)
        return Value(self.case.constant(array, kind.upper()), kind, array.shape)

    def zero_point(self, kind: str, nonzero: bool = False) -> Value:
        if kind != "int48":
            return self.constant(kind, [3 if nonzero and kind == "int8" else 0])
        return Value(
            self.case.operator("CONST", [], self.case.declare("INT48", (1,), data=[0] * 6)), kind, (1,)
        )

    def shape(self, *values: int) -> Value:
        return Value(self.case.shape(*values), "shape", (len(values),))

    def declare(self, kind: str, shape: Shape) -> Value:
        return Value(self.case.declare(kind.upper(), shape), kind, shape)

    def add(
        self, op: str, inputs: list[Value], kind: str = "", shape: Shape = (), **attributes: Any
    ) -> Value:
        """The result has the first input's type and shape, unless they are given."""
        result = self.declare(kind or inputs[0].type, shape or inputs[0].shape)
        self.case.operator(op, [value.name for value in inputs], result.name, **attributes)
        return result

    def matmul(self, a: Value, b: Value, kind: str) -> Value:
        self.products += math.prod(a.shape) * b.shape[2]
        zero_points = [self.zero_point(a.type, True), self.zero_point(b.type)]
        return self.add("MATMUL", [a, b, *zero_points], kind, (*a.shape[:2], b.shape[2]))

    def rescale(
        self, x: Value, kind: str, shift: int, mode: str = "SINGLE_ROUND", channels: int = 1
    ) -> Value:
        """Scales by a little over 2 to the power of -`shift`."""
        bits = 14 if x.type == "int48" else 30
        multipliers = self.numbers("int32", (channels,), (1 << bits, 5 << (bits - 2)))
        operands = [
            self.constant("int16" if bits == 14 else "int32", multipliers),
            self.constant("int8", [bits + shift] * channels),
            self.zero_point(x.type, True),
            self.zero_point(kind, True),
        ]
        return self.add(
            "RESCALE", [x, *operands], kind, scale32=bits == 30, rounding_mode=mode, per_channel=channels > 1
        )

    def reshape(self, x: Value, *shape: int) -> Value:
        return self.add("RESHAPE", [x, self.shape(*shape)], shape=shape)

    def transpose(self, x: Value, *perms: int) -> Value:
        return self.add("TRANSPOSE", [x], shape=tuple(x.shape[axis] for axis in perms), perms=perms)

    def reduce(self, op: str, x: Value, axis: int, **attributes: Any) -> Value:
        return self.add(op, [x], shape=(*x.shape[:axis], 1, *x.shape[axis + 1 :]), axis=axis, **attributes)

    def write(self, folder: Path, *outputs: Value) -> Path:
        """Returns the descriptor's path."""
        self.case.outputs = [value.name for value in outputs]
        descriptor = self.case.write(folder, tosa_file="graph.tosa")
        to_binary(folder)
        return descriptor


def to_binary(folder: Path) -> None:
    command: list[str | Path] = [
        peers.our_program("tosakit"),
        "convert",
        folder / "graph.json",
        "-o",
        folder / "graph.tosa",
    ]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
