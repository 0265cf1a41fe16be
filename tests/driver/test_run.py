import json

import numpy as np
import pytest

X = np.uint8([[0, 128, 200, 251]])
Y = [[-63.5, 1, 37.5, 63.5]]


def saved(path, value):
    np.save(path, value)
    return path


@pytest.mark.parametrize("value", [X, X[0], X.astype("int64"), X.astype(">u2"), np.asfortranarray(X)])
def test_inputs_as_people_save_them(tosakit, network, tmp_path, value):
    result = tosakit(
        "run", network, "-i", saved(tmp_path / "x.npy", value), "-o", tmp_path / "new" / "folder"
    )
    np.testing.assert_array_equal(np.load(tmp_path / "new/folder/run00_out0.npy"), np.float32(Y), strict=True)
    assert result.stdout == "run00_out0 'y' float32 [1, 4]: -63.5, 1, 37.5, 63.5\n"


def test_bare_bytes_as_input(tosakit, network, tmp_path):
    (tmp_path / "x.bin").write_bytes(X.tobytes())
    assert "-63.5, 1, 37.5" in tosakit("run", network, "-i", tmp_path / "x.bin").stdout
    (tmp_path / "x.bin").write_bytes(b"123")
    assert "3 bytes are not the 4" in tosakit("run", network, "-i", tmp_path / "x.bin", code=3).stderr


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (X.astype("float32"), "is uint8, with scale 0.5 and zero point 128"),
        (X.view("int8"), "holds -128"),
        (X.astype("int32") + 5, "holds 256"),
        (X.reshape(2, 2), "its shape is [2, 2]"),
    ],
)
def test_a_wrong_input_writes_nothing(tosakit, network, tmp_path, value, message):
    files = saved(tmp_path / "good.npy", X), saved(tmp_path / "bad.npy", value)
    error = tosakit("run", network, "-i", *files, "-o", tmp_path / "out", code=3).stderr
    assert "bad.npy" in error and message in error
    assert list((tmp_path / "out").iterdir()) == []


def test_folder_of_runs(tosakit, network, tmp_path):
    for run in (0, 1, 3):
        saved(tmp_path / f"run{run:02}_in0.npy", X + run)
    assert "no run02_in0.npy" in tosakit("run", network, "--inputs", tmp_path, code=3).stderr
    saved(tmp_path / "run02_in0.npy", X + 2)
    tosakit("run", network, "--inputs", tmp_path, "-o", tmp_path)
    assert [np.load(tmp_path / f"run{run:02}_out0.npy")[0, 1] for run in range(4)] == [1, 1.5, 2, 2.5]


@pytest.mark.parametrize(
    "flags", [[], ["--seed", 1, "--inputs", "."], ["--seed", "x"], ["--seed", 1, "--match", "x"]]
)
def test_usage_errors(tosakit, network, flags):
    assert tosakit("run", network, *flags, code=3).stderr


def test_a_seed_gives_the_same_inputs_and_saves_them(tosakit, network, tmp_path):
    inputs = []
    for folder, seed in enumerate([7, 7, 8]):
        tosakit("run", network, "--seed", seed, "--runs", 2, "-o", tmp_path / str(folder))
        inputs.append([np.load(tmp_path / str(folder) / f"run0{run}_in0.npy").tolist() for run in (0, 1)])
    assert inputs[0] == inputs[1] != inputs[2] and inputs[0][0] != inputs[0][1]
    expected = np.minimum(np.array(inputs[2][1]) - 128 + [1, 2, 3, 4], 127) / 2
    np.testing.assert_array_equal(np.load(tmp_path / "2" / "run01_out0.npy"), expected)


def test_dump_has_every_layer_in_its_own_type(tosakit, network, tmp_path):
    tosakit("run", network, "-i", saved(tmp_path / "x.npy", X), "--dump", tmp_path / "dump")
    dumped = {path.stem[6:]: np.load(path).tolist() for path in (tmp_path / "dump").iterdir()}
    assert dumped == {
        "in0": X.tolist(),
        "t1": [[-128, 0, 72, 123]],
        "t3": [[-127, 2, 75, 127]],
        "t4": Y,
        "out0": Y,
    }


def test_dump_has_each_pass_of_a_loop(tosakit, shared, tmp_path):
    folder = shared / "tflite" / "while_conv"
    tosakit("run", folder / "model.tflite", "--inputs", folder, "--dump", tmp_path)
    passes = np.load(tmp_path / "run00_t9.npy").item()
    conditions = [np.load(path) for path in tmp_path.glob("run00_s*.npy")]
    assert sorted(value.item() for value in conditions if value.dtype == bool) == [False] + [True] * passes


def test_timing_leaves_the_outputs_of_a_model_with_state(tosakit, shared, tmp_path):
    folder = shared / "tflite" / "mnist_lstm_int8"
    flags = ["--inputs", folder, "-o", tmp_path, "--repeat", 3, "--profile", "--json", "--kernels", "literal"]
    report = json.loads(tosakit("run", folder / "model.tflite", *flags).stdout)
    assert (
        report["median_ms"] > 0
        and "LSTM" in max(report["profile"], key=lambda entry: entry["ms"])["operator"]
    )
    for path in folder.glob("run*_out0.npy"):
        np.testing.assert_array_equal(np.load(tmp_path / path.name), np.load(path))


@pytest.mark.parametrize("version", ["1.0", "0.80"])
def test_tosa_files_run_and_convert(tosakit, shared, tmp_path, version):
    folder = min((shared / "tosa" / f"networks-{version}").glob("*int8"))
    case = json.loads((folder / "desc.json").read_text())
    tosakit("convert", folder / case["tosa_file"], "-o", tmp_path / "new.json")
    assert json.loads(tosakit("inspect", tmp_path / "new.json", "--json").stdout)["format"].startswith(
        "TOSA 1.0"
    )
    for model in (folder / case["tosa_file"], tmp_path / "new.json"):
        tosakit("run", model, "-i", *(folder / name for name in case["ifm_file"]), "-o", tmp_path)
        np.testing.assert_array_equal(
            np.load(tmp_path / "run00_out0.npy"), np.load(folder / "expected_0.npy")
        )
