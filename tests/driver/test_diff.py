import json

import numpy as np
import pytest

X = np.uint8([[0, 128, 200, 251]])
SUM = np.int8([[-127, 2, 75, 127]])


def differences(tosakit, *arguments):
    return json.loads(tosakit("diff", *arguments, "--json", code=1).stdout)["differences"]


@pytest.mark.parametrize(
    ("name", "position"), [("resnet8_int8", 5), ("vww_int8", 0), ("mobilenet_v1_025_uint8", 17)]
)
def test_one_altered_multiplier_of_a_converted_network(tosakit, shared, tmp_path, name, position):
    folder = shared / "tflite" / name
    source, converted, altered = folder / "model.tflite", tmp_path / "same.json", tmp_path / "altered.json"
    tosakit("convert", source, "-o", converted)
    assert tosakit("diff", source, converted, "--inputs", folder).stdout.startswith("No difference")

    graph = json.loads(converted.read_text())
    block = graph["regions"][0]["blocks"][0]
    (rescale,) = [
        op
        for op in block["operators"]
        if op["op"] == "RESCALE" and op["location"]["text"].startswith(f"operator {position} ")
    ]
    (multipliers,) = [tensor for tensor in block["tensors"] if tensor["name"] == rescale["inputs"][1]]
    multipliers["data"][3] ^= 0x10
    altered.write_text(json.dumps(graph))

    first = differences(tosakit, source, altered, "--inputs", folder)[0]
    assert first["operator"] == rescale["location"]["text"]
    assert 0 < first["count"] <= first["total"] and first["largest"] >= abs(first["a"] - first["b"]) > 0
    between_tosa = differences(tosakit, converted, altered, "--inputs", folder)[0]["operator"]
    assert between_tosa.startswith("RESCALE") and between_tosa.endswith(first["operator"])


@pytest.mark.parametrize("anonymous", [False, True])
def test_two_tflite_files(tosakit, network, graph, save, tmp_path, anonymous):
    for tensor in graph.table.tensors if anonymous else []:
        tensor.name = ""
    save(graph)
    graph.model.table.buffers[1].data = np.uint8([1, 5, 2, 4])
    np.save(tmp_path / "x.npy", X)
    lines = tosakit(
        "diff", network, save(graph, "other.tflite"), "-i", tmp_path / "x.npy", code=1
    ).stdout.splitlines()
    assert lines[0].startswith("First difference, in run 0: operator 1 ADD -> tensor 3")
    assert lines[1:4] == [
        "  t3 is int8 [1, 4]",
        "  2 of 4 elements differ, by at most 3 and on average 2",
        "  first at [0, 1]: 2 against 5",
    ]


def test_models_with_other_inputs(tosakit, network, graph, save):
    graph.table.tensors[0].shape = [2, 4]
    assert "inputs differ" in tosakit("diff", network, save(graph, "other.tflite"), code=3).stderr


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "dump").mkdir()
    np.save(tmp_path / "dump" / "run00_in0.npy", X)
    return tmp_path / "dump"


@pytest.mark.parametrize(
    "file", ["run00_t3.npy", "t3.npy", "3.npy", "tensor_3.bin", "layer_sum_0.npy", "layer_sum:0.raw"]
)
def test_folder_from_another_tool(tosakit, network, dump, file):
    def write(value):
        np.save(dump / file, value.astype("int32")) if file.endswith("npy") else (dump / file).write_bytes(
            value.tobytes()
        )

    write(SUM)
    np.save(dump / "stray.npy", SUM)
    result = tosakit("diff", network, dump)
    assert "compared 1 layer value" in result.stdout and "stray.npy" in result.stderr
    write(SUM - np.int8([0, 0, 9, 0]))
    (found,) = differences(tosakit, network, dump)
    assert (found["tensor"], found["count"], found["largest"], found["first_index"]) == ("t3", 1, 9, [0, 2])


def test_a_folder_with_nothing_to_compare_does_not_pass(tosakit, network, dump):
    assert "no tensor" in tosakit("diff", network, dump, code=3).stderr
    (dump / "run00_in0.npy").rename(dump / "t3.npy")
    assert "give the inputs" in tosakit("diff", network, dump, code=3).stderr


def test_float_tolerance(tosakit, network, dump):
    np.save(dump / "run00_out0.npy", np.float32(SUM / 2 + 1e-4))
    tosakit("diff", network, dump)
    assert differences(tosakit, network, dump, "--tolerance", 0)[0]["count"] == 4
    np.save(dump / "run00_out0.npy", np.float32([[-63.5, np.nan, 37.5, 63.5]]))
    assert differences(tosakit, network, dump, "--tolerance", 100)[0]["count"] == 1


def test_litert_dump_shows_where_its_rounding_differs(models, tosakit, shared, dump):
    folder = shared / "tflite" / "ad01_int8"
    interpreter = models.litert.reference_interpreter(
        (folder / "model.tflite").read_bytes(), keep_tensors=True
    )
    x = np.load(folder / "run00_in0.npy")
    np.save(dump / "run00_in0.npy", x)
    models.litert.invoke(interpreter, [x])
    for index in range(21, 31):
        np.save(dump / f"{index}.npy", interpreter.get_tensor(index))
    assert (
        "compared 10 layer values"
        in tosakit("diff", folder / "model.tflite", dump, "--match", "litert").stdout
    )
    assert differences(tosakit, folder / "model.tflite", dump)[0]["operator"].startswith(
        "operator 2 FULLY_CONNECTED"
    )


def test_a_later_run_of_a_model_with_state(tosakit, shared, tmp_path):
    model = shared / "tflite" / "vad_streaming" / "model.tflite"
    tosakit("run", model, "--seed", 3, "--runs", 4, "--dump", tmp_path)
    assert "in 4 runs" in tosakit("diff", model, tmp_path).stdout
    np.save(tmp_path / "run02_out0.npy", np.load(tmp_path / "run02_out0.npy") ^ 1)
    assert [(found["run"], found["tensor"]) for found in differences(tosakit, model, tmp_path)] == [
        (2, "out0")
    ]
