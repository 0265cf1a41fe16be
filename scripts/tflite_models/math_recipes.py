"""Elementwise operators and reductions."""

import numpy as np

from scripts.tflite_models.builder import Array, Quant, Tensor
from scripts.tflite_models.draft import ALL, BYTES, FLOAT, NUMBERS, QUANTIZED, REAL, WIDE, Draft, recipe

SIGNED = (*FLOAT, "int8", "int16")


def operands(d: Draft, same_quant: bool = False) -> list[Tensor]:
    x = d.operand([40, 50] if d.chance(0.3) else None)
    quant = x.quant if same_quant or d.chance(0.2) else d.quant(d.pick(1, 4, 20))
    return [x, d.other(d.dtype, d.broadcastable(x.shape), quant)][:: d.pick(1, -1)]


def joint_shape(pair: list[Tensor]) -> tuple[int, ...]:
    return np.broadcast_shapes(*(x.shape for x in pair))


@recipe("ADD SUB MUL", NUMBERS, chains=True)
def arithmetic(d: Draft, name: str) -> Tensor:
    pair = operands(d)
    options = {} if name == "MUL" else {"potScaleInt16": False}
    y = d.result(joint_shape(pair), 8)
    return d.op(name, pair, y, name.title(), fusedActivationFunction=d.activation(), **options)


@recipe("ADD SUB", ["int16"])
def sum_of_powers_of_two(d: Draft, name: str) -> Tensor:
    shape = d.shape()
    pair = [d.input("int16", shape, Quant(2.0**exponent)) for exponent in (-12, d.between(-16, -12))]
    return d.op(
        name, pair[:: d.pick(1, -1)], d.like(pair[0]), name.title(), fusedActivationFunction=d.activation()
    )


@recipe("MAXIMUM MINIMUM", NUMBERS, chains=True)
def extreme(d: Draft, name: str) -> Tensor:
    pair = operands(d, same_quant=True)
    return d.op(name, pair, d.like(pair[0], joint_shape(pair)))


@recipe("SQUARED_DIFFERENCE", (*FLOAT, "int8", "int32"), chains=True)
def squared_difference(d: Draft, name: str) -> Tensor:
    pair = operands(d)
    return d.op(name, pair, d.result(joint_shape(pair), 60))


@recipe("DIV", (*REAL, "int32"))
@recipe("FLOOR_DIV", (*SIGNED, "int32"))
@recipe("FLOOR_MOD", (*SIGNED, *WIDE))
def division(d: Draft, name: str) -> Tensor:
    shape, scaled = d.pick(d.shape(), [40, 50]), name == "DIV"
    quant = d.quant() if scaled else None
    divisor_shape = d.broadcastable(shape)

    def divisors() -> Array:
        values = d.values(d.dtype, divisor_shape)
        zero = quant.zero_point if quant else 0
        # LiteRT refuses a stored 0 too, and overflows at the lowest number over -1.
        return np.where(np.isin(values, [zero, 0, -1]), 2 if zero != 2 else 3, values).astype(d.dtype)

    # For a dividend near its zero point, LiteRT shifts by more than 31 bits, which C++ does not define.
    own = d.quant() if scaled else None
    high = own and own.zero_point > np.iinfo(d.dtype).max - 100
    gap = 8192 if d.dtype == "int16" else 32
    limits = {} if not own else {"high": own.zero_point - gap} if high else {"low": own.zero_point + gap}
    pair = [d.input(d.dtype, shape, own, **limits), d.drawn(d.dtype, divisor_shape, quant, divisors)]
    if not scaled:
        return d.op(name, pair, d.like(pair[0]))
    return d.op(name, pair, d.result(shape), "Div", fusedActivationFunction=d.activation())


@recipe("POW", FLOAT)
def power(d: Draft, name: str) -> Tensor:
    pair = operands(d)
    return d.op(name, pair, d.result(joint_shape(pair)))


@recipe("ADD_N", (*FLOAT, "int32"))
def add_n(d: Draft, name: str) -> Tensor:
    x = d.operand()
    return d.op(name, [x, *(d.other(d.dtype, x.shape) for _ in range(d.between(1, 3)))], d.like(x))


@recipe("EQUAL NOT_EQUAL", ALL)
@recipe("GREATER GREATER_EQUAL LESS LESS_EQUAL", NUMBERS)
@recipe("LOGICAL_AND LOGICAL_OR", ["bool"])
def comparison(d: Draft, name: str) -> Tensor:
    pair = operands(d)
    return d.op(name, pair, d.graph.tensor("bool", joint_shape(pair)))


@recipe("SELECT SELECT_V2", ALL)
def select(d: Draft, name: str) -> Tensor:
    x = d.operand()
    broadcasts = name == "SELECT_V2"
    condition = d.input("bool", d.broadcastable(x.shape) if broadcasts else d.pick(x.shape, x.shape[:1], ()))
    return d.op(
        name,
        [condition, x, d.other(d.dtype, d.broadcastable(x.shape) if broadcasts else x.shape, x.quant)],
        d.like(x),
    )


def many(d: Draft) -> Tensor:
    """Enough elements to meet most entries of a table."""
    return d.carried or d.input(d.dtype, [d.between(1, 8), d.between(100, 400)], d.quant(d.pick(1, 4, 12)))


@recipe("RELU RELU6", REAL, chains=True)
@recipe("RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", (*FLOAT, *BYTES), chains=True)
@recipe("ABS", (*SIGNED, "int32"), chains=True)
@recipe("EXP", SIGNED)
@recipe("ELU", (*FLOAT, "int8"))
@recipe("NEG", (*SIGNED, *WIDE))
@recipe("SIGN", (*FLOAT, "int32"))
@recipe("CEIL FLOOR ROUND SIN COS SQUARE LOG_SOFTMAX L2_NORMALIZATION", FLOAT)
@recipe("LOGICAL_NOT", ["bool"])
def function(d: Draft, name: str) -> Tensor:
    x = many(d)
    return d.op(name, [x], d.like(x) if d.chance(0.3) else d.result(x.shape))


@recipe("LOG SQRT RSQRT", SIGNED)
def function_of_positives(d: Draft, name: str) -> Tensor:
    quant = d.quant()
    x = d.input(d.dtype, [d.between(100, 2000)], quant, low=quant.zero_point if quant else 0)
    return d.op(name, [x], d.result(x.shape))


@recipe("GELU", REAL)
def gelu(d: Draft, name: str) -> Tensor:
    x = many(d)
    return d.op(name, [x], d.result(x.shape), "Gelu", approximate=d.chance())


@recipe("LEAKY_RELU", REAL, chains=True)
def leaky_relu(d: Draft, name: str) -> Tensor:
    x = many(d)
    return d.op(
        name, [x], d.result(x.shape), "LeakyRelu", alpha=d.pick(0.1, 0.25, 0, d.random.uniform(-2, 2))
    )


@recipe("PRELU", REAL, chains=True)
def prelu(d: Draft, name: str) -> Tensor:
    x = many(d)
    dtype = "int8" if d.dtype == "int16" else d.dtype
    return d.op(name, [x, d.other(dtype, d.broadcastable(x.shape), d.quant(1, dtype))], d.result(x.shape))


def unit_range(d: Draft, shape: tuple[int, ...], signed: bool = False) -> Tensor:
    quant = {
        "int8": Quant(1 / 128) if signed else Quant(1 / 256, -128),
        "uint8": Quant(1 / 128, 128) if signed else Quant(1 / 256),
        "int16": Quant(1 / 32768),
    }.get(d.dtype)
    return d.graph.tensor(d.dtype, shape, quant)


@recipe("LOGISTIC TANH", REAL, chains=True)
def sigmoid(d: Draft, name: str) -> Tensor:
    x = many(d)
    return d.op(name, [x], unit_range(d, x.shape, signed=name == "TANH"))


@recipe("SOFTMAX", REAL, chains=True)
def softmax(d: Draft, name: str) -> Tensor:
    x = d.carried or d.input(
        d.dtype, [*d.shape(0, 3), d.between(1, d.pick(10, 300))], d.quant(d.pick(1, 8, 60))
    )
    y = unit_range(d, x.shape)
    if d.dtype == "int8" and not d.carried and d.chance(0.3):
        y = d.graph.tensor("int16", x.shape, Quant(1 / 65536, -32768))
    return d.op(name, [x], y, "Softmax", beta=d.pick(1, 1, d.random.uniform(0.2, 3)))


@recipe("QUANTIZE", (*REAL, "int32"))
def quantize(d: Draft, name: str) -> Tensor:
    x = (
        d.input("int32", [500], Quant(0.001, d.between(-9, 9)), low=-5000, high=5000)
        if d.dtype == "int32"
        else many(d)
    )
    dtype = d.pick(*(("int8", "int16") if d.dtype in ("int16", "int32") else QUANTIZED))
    return d.op(name, [x], d.graph.tensor(dtype, x.shape, d.quant(dtype=dtype)))


@recipe("DEQUANTIZE", QUANTIZED)
def dequantize(d: Draft, name: str) -> Tensor:
    shape = d.shape()
    axis = d.between(0, len(shape) - 1)
    per_channel = Quant(list(d.random.uniform(0.01, 0.1, shape[axis])), 3, axis)
    x = d.input(d.dtype, shape, per_channel if d.dtype in BYTES and d.chance(0.3) else d.quant())
    return d.op(name, [x], d.graph.tensor("float32", shape))


@recipe("CAST", ALL)
def cast(d: Draft, name: str) -> Tensor:
    dtype = d.pick(*ALL)
    # C++ does not define a float that is out of the integer's range.
    limits = {"low": 0 if dtype == "uint8" else -100, "high": 100} if d.dtype == "float32" else {}
    x = d.input(d.dtype, d.shape(), None, **limits)
    return d.op(name, [x], d.graph.tensor(dtype, x.shape))


@recipe("MEAN SUM REDUCE_MAX REDUCE_MIN", NUMBERS, chains=True)
@recipe("REDUCE_PROD", (*FLOAT, *WIDE))
@recipe("REDUCE_ALL REDUCE_ANY", ["bool"])
def reduction(d: Draft, name: str) -> Tensor:
    x = (
        d.input(d.dtype, d.shape(1, 2, 4), None, low=-3, high=3)
        if name == "REDUCE_PROD"
        else d.operand(d.shape(1, 5))
    )
    rank, keep = len(x.shape), bool(d.carried) or d.chance()
    axes = [1, 2] if rank == 4 and d.chance() else [d.axis(rank) for _ in range(d.between(1, 3))]
    shape = np.zeros(x.shape).sum(tuple({axis % rank for axis in axes}), keepdims=keep).shape
    y = (
        d.result(shape, 20 if name == "SUM" else 2)
        if name in ("MEAN", "SUM") and d.chance(0.7)
        else d.like(x, shape)
    )
    return d.op(name, [x, d.ints(axes)], y, "Reducer", keepDims=keep)


@recipe("ARG_MAX ARG_MIN", (*FLOAT, *BYTES, "int32", "bool"))
def arg_extreme(d: Draft, name: str) -> Tensor:
    x = d.operand(d.shape(1, 3, 20))
    axis, dtype = d.axis(len(x.shape)), d.pick(*WIDE)
    y = d.graph.tensor(dtype, np.delete(x.shape, axis).tolist())
    options = "ArgMax" if name == "ARG_MAX" else "ArgMin"
    return d.op(name, [x, d.ints([axis], d.pick(*WIDE))], y, options, outputType=2 if dtype == "int32" else 4)


@recipe("CUMSUM", (*FLOAT, *WIDE))
def cumsum(d: Draft, name: str) -> Tensor:
    x = d.operand()
    return d.op(
        name, [x, d.ints(d.axis(len(x.shape)))], d.like(x), "Cumsum", exclusive=d.chance(), reverse=d.chance()
    )
