"""Files as converters really write them."""

import json

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(-128, 128, (1, 8, 7, 3)).astype("int8")
WEIGHTS = RANDOM.integers(-127, 128, (4, 3, 2, 3))


@pytest.fixture
def convolution(models, quant):
    """Its windows, of stride 3 and with no padding, leave rows and columns over."""

    def build(bias=(0, 0, 0, 0), scales=(0.002,) * 4, bias_axis=0, **input_fields):
        graph = models.builder.Model().main
        inputs = [
            graph.input("int8", IMAGE.shape, quant(0.05, 9), **input_fields),
            graph.constant(WEIGHTS, "int8", quant(scales)),
        ]
        if bias != "short list":
            inputs.append(
                bias and graph.constant(bias, "int32", quant([0.05 * s for s in scales], 0, bias_axis))
            )
        y = graph.tensor("int8", [1, 2, 2, 4], quant(0.04, -3))
        graph.op("CONV_2D", inputs, [y], "Conv2D", padding=1, strideH=3, strideW=3)
        graph.output(y)
        return graph

    return build


@pytest.mark.parametrize("untidy", [{"bias": None}, {"bias": "short list"}, {"bias_axis": 3}])
def test_missing_or_mislabelled_bias(convolution, like_litert, infer, untidy):
    np.testing.assert_array_equal(infer(convolution(**untidy), IMAGE), like_litert(convolution(), IMAGE))


def test_dead_channels(convolution, like_litert):
    like_litert(convolution([2**30 + 5, -(2**30) - 9, 2**30, 77], [1e-13, 1e-30, 3e-8, 0.002]), IMAGE)


def test_a_channel_that_only_saturates(convolution, infer):
    (y,) = infer(convolution([2**30, -(2**30), 0, 0], [2.0, 2.0, 0.002, 0.002]), IMAGE)
    assert (y[..., :2] == [127, -128]).all()


def test_dynamic_batch_follows_the_input(convolution, like_litert):
    (y,) = like_litert(convolution(shapeSignature=[-1, 8, 7, 3]), np.concatenate([IMAGE, ~IMAGE, IMAGE // 2]))
    assert y.shape == (3, 2, 2, 4)


@pytest.mark.parametrize("batch", [1, 5])
def test_shape_arithmetic_is_folded(graph, like_litert, batch):
    """Keras flattens a dynamic batch this way."""
    x = graph.input("float32", [1, 2, 3], shapeSignature=[-1, 2, 3])
    shape, first, target = (graph.tensor("int32", dims) for dims in ([3], [], [2]))
    y = graph.tensor("float32", [1, 6])
    graph.op("SHAPE", [x], [shape], "Shape", outType=2)
    graph.op(
        "STRIDED_SLICE",
        [shape, *(graph.constant([n]) for n in (0, 1, 1))],
        [first],
        "StridedSlice",
        shrinkAxisMask=1,
    )
    graph.op("PACK", [first, graph.constant(6)], [target], "Pack", valuesCount=2)
    graph.op("RESHAPE", [x, target], [y])
    graph.output(y)
    like_litert(graph, np.arange(6 * batch, dtype="float32").reshape(batch, 2, 3))


def test_a_row_chosen_at_run_time(graph, like_litert):
    x, begin, end = graph.input("float32", [4, 3]), graph.input("int32", [2]), graph.input("int32", [2])
    y = graph.tensor("float32", [3])
    graph.op(
        "STRIDED_SLICE",
        [x, begin, end, graph.constant([1, 1])],
        [y],
        "StridedSlice",
        beginMask=2,
        endMask=2,
        shrinkAxisMask=1,
    )
    graph.output(y)
    for row in (2, -3):
        like_litert(
            graph, np.arange(12, dtype="float32").reshape(4, 3), np.int32([row, 0]), np.int32([row + 1, 0])
        )


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("name", ["", "same", "%1", "main", b"\xff\n\x00", "größe"])
def test_repeated_tensors_and_names(graph, quant, infer, tosakit, save, tmp_path, dtype, name):
    x, unused = (graph.input(dtype, [3], quant(1), name=name) for _ in "ab")
    graph.table.inputs.append(x.index)
    double, y = (graph.tensor(dtype, [3], quant(1), name=name) for _ in "ab")
    graph.op("ADD", [x, x], [double], "Add")
    graph.op("ADD", [double, x], [y], "Add")
    graph.output(y, x, y, graph.constant([7, 8, 9], dtype, quant(1)), unused)
    values = np.array([1, 2, 3], dtype)
    found = infer(graph, values, values + 1, values)
    assert [value.tolist() for value in found] == [[3, 6, 9], [1, 2, 3], [3, 6, 9], [7, 8, 9], [2, 3, 4]]
    tosakit("convert", save(graph), "-o", tmp_path / "model.json")
    assert (
        json.loads(tosakit("diff", save(graph), tmp_path / "model.json", "--json").stdout)["layers_compared"]
        == 2
    )


def test_a_tensor_that_is_written_twice(graph, infer):
    x, y = graph.input("float32", [2]), graph.tensor("float32", [2])
    graph.op("ABS", [x], [y])
    graph.op("NEG", [y], [y])
    graph.output(y)
    assert infer(graph, np.float32([1, -2]))[0].tolist() == [-1, -2]


def test_reshape_passes_bytes_whatever_the_quantization(graph, quant, infer):
    y = graph.tensor("int8", [168], quant(3.0, -100))
    graph.op("RESHAPE", [graph.input("int8", IMAGE.shape, quant(0.01, 5)), graph.constant([-1])], [y])
    graph.output(y)
    np.testing.assert_array_equal(infer(graph, IMAGE)[0], IMAGE.ravel())


def test_empty_parts_and_long_lists(graph, like_litert):
    x = graph.input("float32", [2, 3])
    parts = [graph.tensor("float32", [2, n]) for n in (0, 3)]
    graph.op("SPLIT_V", [x, graph.constant([0, 3]), graph.constant(1)], parts, "SplitV", numSplits=2)
    y = graph.tensor("float32", [2, 900])
    graph.op("CONCATENATION", parts * 300, [y], "Concatenation", axis=1)
    graph.output(y)
    like_litert(graph, np.arange(6, dtype="float32").reshape(2, 3))


def test_float16_weights(graph, like_litert):
    weights, y = graph.tensor("float32", [1, 2]), graph.tensor("float32", [1, 1])
    graph.op("DEQUANTIZE", [graph.constant([[0.5, -1.25]], "float16")], [weights])
    graph.op("FULLY_CONNECTED", [graph.input("float32", [1, 2]), weights, None], [y], "FullyConnected")
    graph.output(y)
    assert like_litert(graph, np.float32([[4, 8]]))[0].item() == -8


def test_int4_weights(graph, quant, like_litert):
    weights = graph.tensor("int4", [2, 3], quant([0.1, 0.2]), buffer=graph.model.add_buffer(b"\x97\x1f\x3c"))
    y = graph.tensor("int8", [56, 2], quant(0.5))
    graph.op(
        "FULLY_CONNECTED", [graph.input("int8", [56, 3], quant(0.3)), weights, None], [y], "FullyConnected"
    )
    graph.output(y)
    like_litert(graph, IMAGE.reshape(56, 3))


def test_operators_that_feed_no_output_run_in_order(graph, tosakit, save):
    x = graph.input("float32", [2])
    results = [graph.tensor("float32", [2]) for _ in range(3)]
    for name, y in zip(["SIN", "NEG", "ABS"], results, strict=True):
        graph.op(name, [x], [y])
    graph.output(results[1])
    report = json.loads(tosakit("run", save(graph), "--seed", 0, "--profile", "--json").stdout)
    assert [entry["operator"].split()[2] for entry in report["profile"]] == ["SIN", "NEG", "ABS"]


def test_a_variable_read_before_call_once(graph, quant, infer):
    """Vela orders them so. TFLite Micro then reads the zero point, and assigns once."""
    start = graph.model.subgraph()
    handles = [part.tensor("resource", []) for part in (graph, start)]
    for part, handle in zip((graph, start), handles, strict=True):
        part.op("VAR_HANDLE", [], [handle], "VarHandle", sharedName="v")
    start.op("ASSIGN_VARIABLE", [handles[1], start.constant([50], "int8", quant(1, -9))], [])
    before, after = (graph.tensor("int8", [1], quant(1, -9)) for _ in "ab")
    graph.op("READ_VARIABLE", [handles[0]], [before])
    graph.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
    graph.op("READ_VARIABLE", [handles[0]], [after])
    graph.op("ASSIGN_VARIABLE", [handles[0], graph.input("int8", [1], quant(1, -9))], [])
    graph.output(before, after)
    assert np.ravel(infer(graph, np.int8([1]))).tolist() == [-9, 50]
    assert np.ravel(infer(graph, np.int8([1]), np.int8([2]))).tolist() == [1, 1]
