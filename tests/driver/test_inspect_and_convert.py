import json

import numpy as np
import pytest


def summary(tosakit, model):
    return json.loads(tosakit("inspect", model, "--json").stdout)


def test_summary(tosakit, network):
    found = summary(tosakit, network)
    quantization = {"scale": [0.5], "zero_point": [128], "axis": 0}
    assert found["inputs"] == [{"name": "x", "type": "uint8", "shape": [1, 4], "quantization": quantization}]
    assert found["outputs"] == [{"name": "y", "type": "float32", "shape": [1, 4]}]
    assert (found["profiles"], found["extensions"], found["level"]) == (
        ["PRO-INT", "PRO-FP"],
        ["EXT-DOUBLEROUND"],
        "EIGHTK",
    )
    assert [(op["name"], op["outputs"][0]["id"]) for op in found["operators"]] == [
        ("QUANTIZE", "t1"),
        ("ADD", "t3"),
        ("DEQUANTIZE", "t4"),
    ]
    assert (
        "1 ADD -> t3 'layer/sum:0' int8 [1, 4], scale 0.5"
        in tosakit("inspect", network, "--operators").stdout
    )


@pytest.mark.parametrize(
    ("name", "needs"),
    [
        ("resnet8_int8", {"PRO-INT", "EXT-DOUBLEROUND"}),
        ("vww_fp32", {"PRO-FP"}),
        ("mixed_ops_int16", {"PRO-INT", "EXT-INT16", "EXT-DOUBLEROUND"}),
        ("vad_streaming", {"PRO-INT", "EXT-VARIABLE", "EXT-DOUBLEROUND"}),
        ("while_conv", {"PRO-INT", "PRO-FP", "EXT-CONTROLFLOW", "EXT-DOUBLEROUND"}),
    ],
)
def test_needs(tosakit, shared, name, needs):
    found = summary(tosakit, shared / "tflite" / name / "model.tflite")
    assert {*found["profiles"], *found["extensions"]} == needs


def test_seven_axes_need_level_none(tosakit, graph, save):
    y = graph.tensor("float32", [1] * 7)
    graph.op("ABS", [graph.input("float32", [1] * 7)], [y])
    graph.output(y)
    assert summary(tosakit, save(graph))["level"] == "NONE"


def test_drawing_keeps_names_as_text(tosakit, network, graph, save):
    graph.table.tensors[0].name = 'a"]; b\\\n&lt;'
    dot = tosakit("inspect", save(graph), "--dot").stdout
    assert r'label="a\"]; b\\?&amp;lt;\nuint8 [1, 4]"' in dot
    assert [line.split(" [")[0].strip() for line in dot.splitlines() if "->" in line] == [
        "in0 -> op0",
        "op0 -> op1",
        "op1 -> op2",
        "op2 -> out0",
    ]


def test_converted_operators_name_their_source(tosakit, network, tmp_path):
    tosakit("convert", network, "-o", tmp_path / "model.json")
    operators = json.loads((tmp_path / "model.json").read_text())["regions"][0]["blocks"][0]["operators"]
    assert all(op["location"]["text"] for op in operators)
    assert [op["location"]["text"] for op in operators if op["op"] == "ADD"] == [
        "operator 1 ADD -> tensor 3 'layer/sum:0'"
    ]


def test_a_converted_model_takes_the_bits_of_uint8(tosakit, network, tmp_path):
    tosakit("convert", network, "-o", tmp_path / "model.tosa")
    np.save(tmp_path / "x.npy", np.uint8([[0, 128, 200, 251]]))
    assert "-63.5, 1, 37.5, 63.5" in tosakit("run", tmp_path / "model.tosa", "-i", tmp_path / "x.npy").stdout


def test_batch(tosakit, network, graph, save, tmp_path):
    target = tmp_path / "model.tosa"
    assert (
        "no input has a dynamic batch"
        in tosakit("convert", network, "-o", target, "--batch", 3, code=3).stderr
    )
    graph.table.tensors[0].shapeSignature = [-1, 4]
    tosakit("convert", save(graph), "-o", target, "--batch", 3)
    assert summary(tosakit, target)["outputs"][0]["shape"] == [3, 4]


def test_convert_never_replaces_a_tflite(tosakit, network):
    before = network.read_bytes()
    assert ".tosa or .json" in tosakit("convert", network, "-o", network, code=3).stderr
    assert network.read_bytes() == before
