import pytest

from tests.tflite.fixtures import *  # noqa: F403


@pytest.fixture
def network(graph, quant, save):
    """QUANTIZE from uint8 to int8, ADD and DEQUANTIZE: y = (x - 128 + [1, 2, 3, 4]) / 2."""
    x = graph.input("uint8", [1, 4], quant(0.5, 128), name="x")
    signed = graph.tensor("int8", [1, 4], quant(0.5), name="signed")
    step = graph.constant([1, 2, 3, 4], "int8", quant(0.5))
    total = graph.tensor("int8", [1, 4], quant(0.5), name="layer/sum:0")
    y = graph.tensor("float32", [1, 4], name="y")
    graph.op("QUANTIZE", [x], [signed])
    graph.op("ADD", [signed, step], [total], "Add")
    graph.op("DEQUANTIZE", [total], [y])
    graph.output(y)
    return save(graph)
