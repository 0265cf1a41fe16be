"""Convolutions, matrix products, pools and resizes."""

from typing import Any

import numpy as np

from scripts.tflite_models.builder import Quant, Shape, Tensor
from scripts.tflite_models.draft import FLOAT, REAL, Draft, recipe

SAME, VALID = 0, 1
INT32 = 2


def window(
    d: Draft, lengths: Shape, letters: str, dilated: bool
) -> tuple[list[int], list[int], dict[str, Any]]:
    """The kernel, the output's lengths, and the options."""
    options: dict[str, Any] = {"padding": d.pick(SAME, VALID), "fusedActivationFunction": d.activation()}
    kernel, output = [], []
    for length, letter in zip(lengths, letters, strict=True):
        stride, dilation = d.pick(1, 1, 2, 3), d.pick(1, 1, 2, 3) if dilated else 1
        size = d.between(1, 5 if options["padding"] == SAME else min(5, (length - 1) // dilation + 1))
        travel = length - 1 - (0 if options["padding"] == SAME else (size - 1) * dilation)
        kernel.append(size)
        output.append(travel // stride + 1)
        options[f"stride{letter}"] = stride
        if dilated:
            options[f"dilation{letter}Factor"] = dilation
    return kernel, output, options


def weights_and_bias(
    d: Draft, x: Tensor, shape: Shape, axis: int, narrow: bool = False
) -> tuple[Tensor, Tensor | None]:
    channels = shape[axis]
    gain = 2 / np.sqrt(np.prod(shape) / channels)
    if not d.quantized:
        weights = d.graph.constant(d.values("float32", shape, -gain, gain), "float32")
        return weights, d.graph.constant(d.values("float32", [channels]), "float32")
    if d.dtype == "uint8":
        scale = np.array([gain / 128 * d.random.uniform(0.5, 1)], "float32")
        weights = d.graph.constant(d.values("uint8", shape), "uint8", Quant(list(scale), d.between(100, 156)))
    else:
        scale = np.array(gain / 128 * 2 ** d.random.uniform(-2, 0.5, d.pick(1, channels)), "float32")
        if d.chance(0.15):
            scale = 2 ** np.round(np.log2(scale))
        weights = d.graph.constant(d.values("int8", shape, -127), "int8", Quant(list(scale), 0, axis))
    wide = "int64" if d.dtype == "int16" and not narrow else "int32"
    bias = np.round(d.random.uniform(-1, 1, channels) / (scale * x.scale))
    return weights, d.graph.constant(bias, wide, Quant(list(scale * np.float32(x.scale))))


def sum_type(d: Draft) -> dict[str, int]:
    return {"quantizedBiasType": INT32} if d.dtype == "int16" and d.chance(0.3) else {}


@recipe("CONV_2D", REAL, chains=True)
def conv_2d(d: Draft, name: str) -> Tensor:
    x = d.image()
    kernel, output, options = window(d, x.shape[1:3], "HW", True)
    groups = d.pick(1, 1, 1, *(n for n in (2, 3) if x.shape[3] % n == 0))
    channels, sums = groups * d.between(1, 9), sum_type(d)
    weights, bias = weights_and_bias(d, x, [channels, *kernel, x.shape[3] // groups], 0, bool(sums))
    return d.op(
        name, [x, weights, bias], d.result([x.shape[0], *output, channels]), "Conv2D", **options, **sums
    )


@recipe("DEPTHWISE_CONV_2D", REAL, chains=True)
def depthwise_conv_2d(d: Draft, name: str) -> Tensor:
    x = d.image()
    kernel, output, options = window(d, x.shape[1:3], "HW", True)
    multiplier = d.pick(1, 1, 2, 3) if x.shape[3] < 10 else 1
    channels = x.shape[3] * multiplier
    weights, bias = weights_and_bias(d, x, [1, *kernel, channels], 3)
    y = d.result([x.shape[0], *output, channels])
    return d.op(name, [x, weights, bias], y, "DepthwiseConv2D", depthMultiplier=multiplier, **options)


@recipe("CONV_3D", FLOAT)
def conv_3d(d: Draft, name: str) -> Tensor:
    x = d.operand(d.shape(5, 5, 5))
    kernel, output, options = window(d, x.shape[1:4], "DHW", True)
    channels = d.between(1, 4)
    weights, bias = weights_and_bias(d, x, [*kernel, x.shape[4], channels], 4)
    return d.op(
        name, [x, weights, d.pick(bias, None)], d.result([x.shape[0], *output, channels]), "Conv3D", **options
    )


@recipe("TRANSPOSE_CONV", REAL)
def transpose_conv(d: Draft, name: str) -> Tensor:
    shape = [d.pick(1, 1, 2), d.between(1, 12), d.between(1, 12), d.between(1, 6)]
    kernel, lengths, options = window(d, shape[1:3], "HW", False)
    x, sums = d.operand([shape[0], *lengths, d.between(1, 6)]), sum_type(d)
    weights, bias = weights_and_bias(d, x, [shape[3], *kernel, x.shape[3]], 0, bool(sums))
    inputs = [d.ints(shape), weights, x, bias][: d.pick(3, 4)]
    return d.op(name, inputs, d.result(shape), "TransposeConv", **options, **sums)


@recipe("FULLY_CONNECTED", REAL, chains=True)
def fully_connected(d: Draft, name: str) -> Tensor:
    x = d.operand([*d.shape(1, 3), d.between(1, 70)])
    keep, units, sums = bool(d.carried) or d.chance(), d.between(1, 24), sum_type(d)
    weights, bias = weights_and_bias(d, x, [units, x.shape[-1]], 0, bool(sums))
    y = d.result([*x.shape[:-1], units] if keep else [int(np.prod(x.shape[:-1])), units])
    options = {"keepNumDims": keep, "fusedActivationFunction": d.activation(), **sums}
    return d.op(name, [x, weights, d.pick(bias, bias, None)], y, "FullyConnected", **options)


@recipe("BATCH_MATMUL", (*FLOAT, "int8", "int16"))
def batch_matmul(d: Draft, name: str) -> Tensor:
    batch, (rows, depth, columns) = d.shape(0, 3, 3), d.shape(3, 3, 9)
    batches = d.pick(1, -1), [batch, d.broadcastable(batch)]
    first, second = batches[1][:: batches[0]]
    turn_a, turn_b = d.chance(), d.chance()
    a = d.operand([*first, *([depth, rows] if turn_a else [rows, depth])])
    b = d.other(d.dtype, [*second, *([columns, depth] if turn_b else [depth, columns])], d.quant())
    return d.op(name, [a, b], d.result([*batch, rows, columns], 30), "BatchMatMul", adjX=turn_a, adjY=turn_b)


@recipe("AVERAGE_POOL_2D MAX_POOL_2D", REAL, chains=True)
@recipe("L2_POOL_2D", FLOAT)
def pool(d: Draft, name: str) -> Tensor:
    x = d.image()
    (height, width), output, options = window(d, x.shape[1:3], "HW", False)
    y = d.like(x, [x.shape[0], *output, x.shape[3]])
    return d.op(name, [x], y, "Pool2D", filterHeight=height, filterWidth=width, **options)


@recipe("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", REAL, chains=True)
@recipe("RESIZE_NEAREST_NEIGHBOR", ["int32"])
def resize(d: Draft, name: str) -> Tensor:
    x = d.operand([d.pick(1, 1, 2), d.between(1, d.pick(8, 40)), d.between(1, 12), d.between(1, 5)])
    size = [min(d.pick(2 * n, 4 * n, 2 * n - 1, d.between(1, 3), d.between(1, 50)), 50) for n in x.shape[1:3]]
    bilinear = name == "RESIZE_BILINEAR"
    corners = d.chance(0.4)
    options = {"alignCorners": corners, "halfPixelCenters": d.chance() and not (corners and bilinear)}
    y = d.like(x, [x.shape[0], *size, x.shape[3]])
    return d.op(
        name, [x, d.ints(size)], y, "ResizeBilinear" if bilinear else "ResizeNearestNeighbor", **options
    )
