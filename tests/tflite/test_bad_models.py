"""Models that cannot run, and damaged files."""

import json

import numpy as np
import pytest


@pytest.fixture
def unsupported(graph, quant, save):
    x = graph.input("float32", [1, 4], name="x")
    hybrid, normal, boxes, y = (graph.tensor("float32", [1, 4], name=name) for name in ("h", "n", "b", "y"))
    graph.op(
        "FULLY_CONNECTED", [x, graph.constant(np.eye(4), "int8", quant(1)), None], [hybrid], "FullyConnected"
    )
    graph.op(
        "LOCAL_RESPONSE_NORMALIZATION", [hybrid], [normal], "LocalResponseNormalization", radius=5, beta=0.75
    )
    graph.op("Detect", [normal, graph.tensor("uint8", [64], name="scratch")], [boxes]).customOptions = [
        1,
        2,
        3,
    ]
    graph.op("RELU", [boxes], [y])
    graph.output(y)
    return save(graph)


def test_every_unsupported_operator_is_listed_with_its_reason(tosakit, unsupported, tmp_path):
    lines = tosakit("run", unsupported, "--seed", 1, "-o", tmp_path / "out", code=3).stderr.splitlines()
    assert lines[0].endswith("model.tflite: 3 operators cannot run:")
    assert "operator 0 FULLY_CONNECTED -> tensor 1 'h'" in lines[1] and "dynamic-range" in lines[1]
    assert "operator 1 LOCAL_RESPONSE_NORMALIZATION" in lines[2] and "no lowering" in lines[2]
    assert "operator 2 Detect" in lines[3] and "custom operator" in lines[3]
    assert not (tmp_path / "out").exists()
    assert len(json.loads(tosakit("inspect", unsupported, "--json").stdout)["unsupported"]) == 3


def test_custom_nodes_carry_the_original(models, tosakit, unsupported, tmp_path):
    assert tosakit("convert", unsupported, "-o", tmp_path / "model.json").stderr.count("became a CUSTOM") == 3
    operators = json.loads((tmp_path / "model.json").read_text())["regions"][0]["blocks"][0]["operators"]
    custom = [op for op in operators if op["op"] == "CUSTOM"]
    assert [op["attribute"]["domain_name"] for op in custom] == ["tflite"] * 3
    assert custom[2]["inputs"] == ["n"]
    dense, normal, detect = (
        models.builder.unpack(bytes(op["attribute"]["implementation_attrs"])) for op in custom
    )
    assert dense.subgraphs[0].tensors[1].quantization.scale.tolist() == [1]
    options = normal.subgraphs[0].operators[0].builtinOptions
    assert (options.radius, options.beta) == (5, 0.75)
    assert detect.operatorCodes[0].customCode == b"Detect"
    assert detect.subgraphs[0].operators[0].customOptions.tolist() == [1, 2, 3]


def damage_buffer(table):
    table.buffers[1].data = table.buffers[1].data[:3]


DAMAGE = {
    "there is no tensor 9": lambda table: table.subgraphs[0].operators[0].inputs.append(9),
    "there is no buffer 7": lambda table: setattr(table.subgraphs[0].tensors[1], "buffer", 7),
    "there is no operator code 4": lambda table: setattr(table.subgraphs[0].operators[0], "opcodeIndex", 4),
    "3 bytes are too few": damage_buffer,
    "negative dimension": lambda table: table.subgraphs[0].tensors[0].shape.append(-2),
    "too large": lambda table: table.subgraphs[0].tensors[0].shape.extend([2**30] * 3),
    "do not broadcast": lambda table: table.subgraphs[0].tensors[0].shape.append(3),
    "nothing writes it": lambda table: table.subgraphs[0].operators.clear(),
    "has no subgraph": lambda table: table.subgraphs.clear(),
    "schema version is 4": lambda table: setattr(table, "version", 4),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_an_inconsistent_model_gets_its_cause(graph, tosakit, save, message):
    operands = [graph.input("float32", [2]), graph.constant([1, 2], "float32")]
    y = graph.tensor("float32", [2])
    graph.op("ADD", operands, [y], "Add")
    graph.output(y)
    DAMAGE[message](graph.model.table)
    error = tosakit("run", save(graph), "--seed", 0, code=3).stderr
    assert "model.tflite" in error and message in error


def test_a_subgraph_that_calls_itself(graph, tosakit, save):
    graph.op("IF", [graph.input("bool", [])], [], "If")
    graph.table.operators[0].inputs *= 2
    assert "subgraph 0 calls itself" in tosakit("run", save(graph), "--seed", 0, code=3).stderr


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs", "not a TFLite model"),
        (b"\xff\xff\xff\x7fTFL3", "corrupt"),
    ],
)
def test_a_file_that_is_no_model(tosakit, tmp_path, contents, message):
    (tmp_path / "bad.tflite").write_bytes(contents)
    error = tosakit("inspect", tmp_path / "bad.tflite", code=3).stderr
    assert "bad.tflite" in error and message in error


def test_damaged_bytes_never_crash(models, program, tmp_path):
    """`program` checks that there is no signal."""
    random, refused = np.random.default_rng(0), 0
    for seed in range(600):
        data = bytearray(models.cases.random_model(seed).model)
        for place in random.integers(8, len(data), 3):
            data[place] = random.choice([0, 1, 2, 255, random.integers(256)])
        (tmp_path / "bad.tflite").write_bytes(data[: len(data) // 2] if seed % 10 == 0 else data)
        result = program("tosakit", "inspect", tmp_path / "bad.tflite", "--json", timeout=20)
        assert result.returncode == 0 or "bad.tflite" in result.stderr, (seed, result.stderr)
        refused += result.returncode != 0
    assert refused > 100
