"""The places where a nearly right lowering is wrong, on every input that matters."""

import numpy as np
import pytest

ALL_INT16 = np.arange(-32768, 32768, dtype="int16")


def one_operator(graph, name, inputs, y, *options, **fields):
    graph.op(name, inputs, [y], *options, **fields)
    graph.output(y)
    return graph


def quantized(x, scale, zero_point, dtype):
    """TFLite's rule: divide in single precision, and send ties away from zero."""
    ratio = (x / np.float32(scale)).astype("float64")
    levels = np.sign(ratio) * np.floor(np.abs(ratio) + 0.5)
    return np.clip(levels + zero_point, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


@pytest.mark.parametrize(
    ("dtype", "zero_point"), [("int8", -1), ("int8", -128), ("uint8", 128), ("uint8", 3), ("int16", 0)]
)
@pytest.mark.parametrize("scale", [2 / 255, 1 / 255, 0.125, 0.1, 3.0, 7.3e-9, 41234.5])
def test_quantize_either_side_of_every_threshold(graph, quant, like_litert, dtype, zero_point, scale):
    levels = np.arange(np.iinfo(dtype).min - 2, np.iinfo(dtype).max + 3) - zero_point
    ties = np.float32((levels + 0.5) * np.float32(scale))
    x = (ties.view("int32")[:, None] + np.arange(-4, 5, dtype="int32")).view("float32")
    expected = quantized(x, scale, zero_point, dtype)
    assert (expected[2:-3, 0] != expected[2:-3, -1]).all(), "each row must straddle its threshold"

    y = graph.tensor(dtype, x.shape, quant(scale, zero_point))
    (found,) = like_litert(one_operator(graph, "QUANTIZE", [graph.input("float32", x.shape)], y), x)
    np.testing.assert_array_equal(found, expected)


def test_quantize_of_pixels_where_the_reciprocal_goes_wrong(graph, quant, like_litert):
    scale = np.float32(2 / 255)
    x = (np.arange(256, dtype="float32") - np.float32(127.5)) / np.float32(127.5)
    y = graph.tensor("int16", [256], quant(scale))
    (found,) = like_litert(one_operator(graph, "QUANTIZE", [graph.input("float32", [256])], y), x)
    assert (found != np.rint(x * (1 / scale))).sum() == 68


def test_quantize_saturates(graph, quant, infer):
    y = graph.tensor("int8", [5], quant(0.01, 7))
    one_operator(graph, "QUANTIZE", [graph.input("float32", [5])], y)
    assert infer(graph, np.float32([-np.inf, -3e38, -0.0, 3e38, np.inf]))[0].tolist() == [
        -128,
        -128,
        7,
        127,
        127,
    ]


@pytest.mark.parametrize("name", ["LOGISTIC", "TANH", "EXP", "ABS", "RELU6"])
@pytest.mark.parametrize("scale", [2**-12, 2**-11, 2**-15, 1.7e-4, 3e-6])
def test_functions_of_every_int16(graph, quant, like_litert, name, scale):
    x = graph.input("int16", [65536], quant(scale))
    y = graph.tensor("int16", [65536], quant(2**-15 if name in ("LOGISTIC", "TANH") else 1.3e-4))
    like_litert(one_operator(graph, name, [x], y), ALL_INT16)


@pytest.mark.parametrize("name", ["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE", "LESS", "EQUAL"])
def test_every_pair_of_int8(graph, quant, like_litert, name):
    pair = [graph.input("int8", [256, 1], quant(0.031, -7)), graph.input("int8", [256], quant(0.0173, 40))]
    compares = name in ("LESS", "EQUAL")
    y = graph.tensor("bool", [256, 256]) if compares else graph.tensor("int8", [256, 256], quant(0.062, 3))
    values = np.arange(-128, 128, dtype="int8")
    like_litert(
        one_operator(graph, name, pair, y, name.title() if len(name) == 3 else ""), values[:, None], values
    )


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("weight_scale", [2**-9, 0.00137, 0.0303, 1 / 3, 7.0])
def test_fully_connected_on_every_sum(graph, quant, like_litert, dtype, weight_scale):
    """LiteRT scales in double precision, which no 31-bit multiplier follows all the way."""
    limits = np.iinfo(dtype)
    ramp = np.arange(limits.min, limits.max + 1)
    x = np.stack(np.meshgrid(ramp, ramp[:: 1 if dtype == "int8" else 21845]), -1).reshape(-1, 2).astype(dtype)
    weights = graph.constant(
        [[1, 127], [127, 1], [-3, 50]], "int8", quant([weight_scale * k for k in (1, 0.9, 0.5)])
    )
    y = graph.tensor(dtype, [len(x), 3], quant(0.7))
    like_litert(
        one_operator(
            graph,
            "FULLY_CONNECTED",
            [graph.input(dtype, x.shape, quant(0.7)), weights, None],
            y,
            "FullyConnected",
        ),
        x,
    )


@pytest.mark.parametrize("name", ["DIV", "FLOOR_DIV", "FLOOR_MOD", "SQRT"])
def test_float_quotients_and_roots_have_ieee_bits(graph, like_litert, name):
    random = np.random.default_rng(1)
    whole = np.arange(1, 201, dtype="float32")
    a = np.concatenate([np.outer(whole, whole).ravel(), random.lognormal(0, 2, 40000).astype("float32")])
    b = np.concatenate([np.tile(whole, 200), -random.lognormal(0, 2, 40000).astype("float32")])
    operands = [a] if name == "SQRT" else [a, b]
    inputs = [graph.input("float32", a.shape) for _ in operands]
    like_litert(
        one_operator(graph, name, inputs, graph.tensor("float32", a.shape), "Div" * (name == "DIV")),
        *operands,
    )


@pytest.mark.parametrize("name", ["DIV", "POW", "SQRT"])
def test_float_special_values(graph, infer, name):
    values = np.float32([0, -0.0, 1, -1, 2, -2, 0.5, 3, 1e30, 1e-30, np.inf, -np.inf, np.nan])
    operands = [values] if name == "SQRT" else [values[:, None], values]
    with np.errstate(all="ignore"):
        expected = {"DIV": np.divide, "POW": np.power, "SQRT": np.sqrt}[name](*operands)
    inputs = [graph.input("float32", value.shape) for value in operands]
    one_operator(graph, name, inputs, graph.tensor("float32", expected.shape), "Div" * (name == "DIV"))
    np.testing.assert_allclose(infer(graph, *operands)[0], expected, rtol=1e-6)


def test_squared_difference_of_int16(graph, quant, infer):
    """Only TFLite Micro has it. It halves both inputs, and rounds ties up."""
    pair = [graph.input("int16", [65536], quant(0.25)) for _ in "ab"]
    one_operator(graph, "SQUARED_DIFFERENCE", pair, graph.tensor("int16", [65536], quant(1024)))
    a, b = ALL_INT16.astype("int64"), np.random.default_rng(0).permutation(ALL_INT16).astype("int64") // 4
    expected = np.minimum((((a + 1) // 2 - (b + 1) // 2) ** 2 + 2048) // 4096, 32767)
    found = infer(graph, a, b)[0]
    # The second rounding is of a product that was already rounded to 1/2048.
    assert np.abs(found - expected).max() <= 1 and (found != expected).mean() < 0.001


def test_quantized_division_by_zero_saturates(graph, quant, infer):
    pair = [graph.input("int8", [4], quant(0.5, 3)) for _ in "ab"]
    one_operator(graph, "DIV", pair, graph.tensor("int8", [4], quant(1, -2)), "Div")
    assert infer(graph, np.int8([4, 2, 3, 4]), np.int8([3, 3, 3, 120]))[0].tolist() == [127, -128, -2, -2]


def test_softmax_over_many_equal_classes(graph, quant, infer):
    """Each has 1/2000, which is under half a step. LiteRT aborts here."""
    y = graph.tensor("int8", [2000], quant(1 / 256, -128))
    one_operator(graph, "SOFTMAX", [graph.input("int8", [2000], quant(0.1))], y, "Softmax", beta=1)
    assert (infer(graph, np.zeros(2000, "int8"))[0] == -128).all()


@pytest.mark.parametrize("name", ["ADD", "MUL", "CAST"])
def test_int64_beyond_32_bits_is_reported(graph, tosakit, save, tmp_path, name):
    x = graph.input("float32" if name == "CAST" else "int64", [1])
    one_operator(graph, name, [x] if name == "CAST" else [x, x], graph.tensor("int64", [1]))
    np.save(tmp_path / "x.npy", np.array([{"ADD": 2**30, "MUL": 2**16, "CAST": 2**33}[name]], x.dtype))
    assert "integer_overflow" in tosakit("run", save(graph), "-i", tmp_path / "x.npy", code=1).stderr
