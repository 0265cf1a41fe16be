"""A case for each operator and type row that `tosakit operators` lists, in layouts that differ in speed."""

import math
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.gaps.builder import INTEGERS, Builder, Shape, Value, stored
from scripts import peers

IMAGE = (1, 90, 90, 64)
NAN_MODE: dict[str, Any] = {"nan_mode": "PROPAGATE"}


@dataclass(frozen=True)
class Subject:
    op: str
    types: tuple[str, ...]
    variant: str = ""

    def __str__(self) -> str:
        return f"{self.op} {'/'.join(self.types)}" + (f", {self.variant}" if self.variant else "")

    def build(self, builder: Builder) -> list[Value]:
        result = RECIPES[self.op][0](builder, self)
        return result if isinstance(result, list) else [result]


def convolution(b: Builder, s: Subject) -> Value:
    kind, weight_kind, out, accumulator = s.types
    attributes: dict[str, Any] = {"acc_type": accumulator.upper()}
    depthwise = s.op == "DEPTHWISE_CONV2D"
    space = b.sizes(*((8, 12, 12) if s.op == "CONV3D" else (56, 56) if depthwise else (24, 24)))
    depth, channels = b.sizes(64, 1) if depthwise else b.sizes(24, 40)
    kernel = (3,) * len(space)
    weights = (*kernel, depth, 1) if depthwise else (channels, *kernel, depth)
    shape = (1, *space, depth if depthwise else channels)
    b.products = math.prod(space) * math.prod(weights)
    if s.op == "TRANSPOSE_CONV2D":
        attributes |= {"out_pad": [0] * 4, "stride": [2, 2]}
        shape = (1, *(2 * size + 1 for size in space), channels)
    else:
        attributes |= {"pad": [1, 1] * len(space), "stride": [1] * len(space), "dilation": [1] * len(space)}
    operands = [b.input(kind, (1, *space, depth)), b.input(weight_kind, weights), b.input(out, shape[-1:])]
    return b.add(
        s.op, [*operands, b.zero_point(kind, True), b.zero_point(weight_kind)], out, shape, **attributes
    )


def matmul(b: Builder, s: Subject) -> Value:
    nominal = {"": (2, 128, 160, 144), "tiny batches": (4000, 4, 4, 4), "one row": (1, 1, 700, 700)}
    batches, rows, depth, columns = b.sizes(*nominal[s.variant])
    kind, out = s.types
    return b.matmul(b.input(kind, (batches, rows, depth)), b.input(kind, (batches, depth, columns)), out)


def fft(b: Builder, s: Subject) -> list[Value]:
    shape = (2, 32, 32) if b.large else (1, 2, 4)
    inputs = [b.input("fp32", shape).name for _ in range(2 if s.op == "FFT2D" else 1)]
    out = shape if s.op == "FFT2D" else (*shape[:2], shape[2] // 2 + 1)
    b.products = math.prod(shape[1:]) * math.prod(out) * 2 * len(inputs)
    results = [b.declare("fp32", out) for _ in range(2)]
    b.case.operator(s.op, inputs, *(result.name for result in results))
    return results


def pool(b: Builder, s: Subject) -> Value:
    _, height, width, channels = b.sizes(*IMAGE)
    stride = 2 if s.variant else 1
    x = b.input(s.types[0], (1, height | 1, width | 1, channels))
    window: dict[str, Any] = {"kernel": [3, 3], "stride": [stride] * 2, "pad": [1] * 4}
    shape = (1, *((size - 1) // stride + 1 for size in x.shape[1:3]), channels)
    if s.op == "MAX_POOL2D":
        return b.add(s.op, [x], shape=shape, **window, **NAN_MODE)
    zero_points = [b.zero_point(x.type, True) for _ in range(2)]
    return b.add(s.op, [x, *zero_points], shape=shape, **window, acc_type=s.types[1].upper())


def reduction(b: Builder, s: Subject) -> Value:
    x = b.input(s.types[0], b.sizes(*IMAGE), (0.9, 1.1) if s.op == "REDUCE_PRODUCT" else None)
    axis = 3 if s.variant == "last axis" else 1
    if s.op == "ARGMAX":
        return b.add(s.op, [x], "int32", x.shape[:axis] + x.shape[axis + 1 :], axis=axis, **NAN_MODE)
    return b.reduce(s.op, x, axis, **(NAN_MODE if s.op in ("REDUCE_MAX", "REDUCE_MIN") else {}))


def unary(b: Builder, s: Subject) -> Value:
    kind = s.types[0]
    x = b.input(kind, b.sizes(*IMAGE), (0.1, 8) if s.op in ("LOG", "RSQRT") else None)
    if s.op == "NEGATE":
        return b.add(s.op, [x, b.zero_point(kind, True), b.zero_point(kind)])
    if s.op == "TABLE":
        table = b.numbers(kind, (256,)) if kind == "int8" else b.numbers(kind, (513,), (-9999, 9999))
        return b.add(s.op, [x, b.constant(kind, table)], s.types[2])
    if s.op == "CLAMP":
        low, high = (list(stored([limit], kind).tobytes()) for limit in (-1, 2))
        return b.add(s.op, [x], min_val=low, max_val=high, **NAN_MODE)
    return b.add(s.op, [x], s.types[-1])


def binary(b: Builder, s: Subject) -> Value:
    kind, shape = s.types[0], b.sizes(*IMAGE)
    second = {"": shape, "by channel": (1, 1, 1, shape[3]), "by pixel": (*shape[:3], 1)}[s.variant]
    bounds = (0, 7) if "SHIFT" in s.op else (1, 999) if s.op == "INTDIV" else None
    operands = [b.input(kind, shape, (0.1, 4) if s.op == "POW" else None), b.input(kind, second, bounds)]
    if s.op == "MUL":
        operands.append(b.constant("int8", [5 if kind == "int32" else 0]))
    if s.op == "SELECT":
        operands.insert(0, b.input("bool", shape))
    return b.add(s.op, operands, s.types[-1], **(NAN_MODE if s.op in ("MAXIMUM", "MINIMUM") else {}))


def layout(b: Builder, s: Subject) -> Value:
    x = b.input(s.types[0], b.sizes(*IMAGE))
    _, height, width, channels = x.shape
    if s.op == "CONCAT":
        return b.add(s.op, [x, b.input(x.type, x.shape)], shape=(1, height, width, 2 * channels), axis=3)
    if s.op == "PAD":
        operands = [x, b.shape(0, 0, 1, 1, 1, 1, 0, 0), b.constant(x.type, [1])]
        return b.add(s.op, operands, shape=(1, height + 2, width + 2, channels))
    if s.op == "REVERSE":
        return b.add(s.op, [x], axis=3 if s.variant == "last axis" else 1)
    if s.op == "SLICE":
        size: Shape = (1, *(length - length // 8 for length in x.shape[1:]))
        return b.add(
            s.op, [x, b.shape(0, *(length // 8 for length in x.shape[1:])), b.shape(*size)], shape=size
        )
    if s.op == "TILE":
        return b.add(s.op, [x, b.shape(1, 1, 1, 2)], shape=(1, height, width, 2 * channels))
    if s.op == "TRANSPOSE":
        return b.transpose(x, *((0, 3, 1, 2) if s.variant == "channels first" else (0, 2, 1, 3)))
    return b.reshape(x, height * width, channels) if s.op == "RESHAPE" else b.add(s.op, [x])


def scatter_gather(b: Builder, s: Subject) -> Value:
    values = b.input(s.types[0], b.sizes(2, 4000, 64))
    indices = b.given("int32", np.stack([b.random.permutation(values.shape[1])] * values.shape[0]))
    return b.add(
        s.op, [values, indices, *([b.input(values.type, values.shape)] if s.op == "SCATTER" else [])]
    )


def resize(b: Builder, s: Subject) -> Value:
    x = b.input(s.types[0], b.sizes(1, 40, 40, 21))
    shape = (1, *(4 * size - 3 for size in x.shape[1:3]), x.shape[3])
    operands = [x, b.shape(4, 1, 4, 1), b.shape(0, 0), b.shape(0, 0)]
    return b.add(s.op, operands, s.types[1], shape, mode=s.variant.upper())


def rescale(b: Builder, s: Subject) -> Value:
    x = b.input(s.types[0], b.sizes(*IMAGE))
    shift = {"int8": 1, "int48": 23}.get(x.type, 8)
    return b.rescale(x, s.types[1], shift, s.variant or "SINGLE_ROUND", x.shape[3])


Recipe = Callable[[Builder, Subject], Value | list[Value]]
AXES = ["last axis", "outer axis"]
GROUPS: list[tuple[str, Recipe, list[str]]] = [
    ("CONV2D CONV3D DEPTHWISE_CONV2D TRANSPOSE_CONV2D", convolution, [""]),
    ("MATMUL", matmul, ["", "tiny batches", "one row"]),
    ("FFT2D RFFT2D", fft, [""]),
    ("AVG_POOL2D MAX_POOL2D", pool, ["", "stride 2"]),
    ("ARGMAX REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM", reduction, AXES),
    ("ABS BITWISE_NOT CAST CEIL CLAMP CLZ COS ERF EXP FLOOR LOG LOGICAL_NOT NEGATE", unary, [""]),
    ("RECIPROCAL RSQRT SIGMOID SIN TABLE TANH", unary, [""]),
    ("ADD", binary, ["", "by channel", "by pixel"]),
    ("ARITHMETIC_RIGHT_SHIFT BITWISE_AND BITWISE_OR BITWISE_XOR EQUAL GREATER GREATER_EQUAL", binary, [""]),
    ("INTDIV LOGICAL_AND LOGICAL_LEFT_SHIFT LOGICAL_OR LOGICAL_RIGHT_SHIFT LOGICAL_XOR", binary, [""]),
    ("MAXIMUM MINIMUM MUL POW SELECT SUB", binary, [""]),
    ("CONCAT IDENTITY PAD RESHAPE SLICE TILE", layout, [""]),
    ("REVERSE", layout, AXES),
    ("TRANSPOSE", layout, ["channels first", "rows for columns"]),
    ("GATHER SCATTER", scatter_gather, [""]),
    ("RESIZE", resize, ["bilinear", "nearest"]),
    ("RESCALE", rescale, ["", "DOUBLE_ROUND", "INEXACT_ROUND"]),
]
RECIPES = {op: (recipe, variants) for ops, recipe, variants in GROUPS for op in ops.split()}


def is_legal(s: Subject) -> bool:
    if s.op == "RESIZE" and s.types[0] in INTEGERS:
        return (s.types[0] == s.types[1]) == (s.variant == "nearest")
    return s.variant != "DOUBLE_ROUND" or s.types[0] != "int48"


def subjects() -> Iterator[Subject]:
    """Those of TOSA 1.0 that compute or move elements."""
    listing = subprocess.run(
        [peers.our_program("tosakit"), "operators"], capture_output=True, text=True, check=True
    )
    for line in listing.stdout.split("\n## ")[1].splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        for group in cells[-1].split("<br>") if cells[0] in RECIPES else []:
            for row in group.split(": ")[1].split(", "):
                variants = RECIPES[cells[0]][1]
                yield from filter(is_legal, (Subject(cells[0], tuple(row.split("/")), v) for v in variants))
