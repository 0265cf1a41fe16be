"""Trained networks, against outputs and intermediates that TFLite's reference kernels recorded."""

import csv
import hashlib

import numpy as np
import pytest

MODELS = [
    "ad01_int8",
    "concat_odd_channels_int8",
    "deeplabv3_uint8",
    "kws_int8",
    "micro_speech_int8",
    "mixed_ops_int16",
    "mixed_ops_int8",
    "mnist_lstm_int8",
    "mobilenet_v1_025_uint8",
    "mobilenet_v2_int8",
    "movenet_int8",
    "okay_nabu_streaming",
    "person_detect_int8",
    "reshape_at_edges_int8",
    "reshape_only_int8",
    "resnet8_int8",
    "resnet_large_fp32",
    "split_concat_uint8",
    "vad_streaming",
    "vww_fp32",
    "vww_int8",
    "while_conv",
]


def assert_recorded(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-7)
    else:
        np.testing.assert_array_equal(found, expected)


def test_no_model_is_left_out(shared):
    assert sorted(folder.name for folder in (shared / "tflite").iterdir()) == sorted(MODELS)


@pytest.mark.parametrize("name", MODELS)
def test_outputs_of_every_run(shared, program, tmp_path, name):
    folder = shared / "tflite" / name
    result = program("tosakit", "run", folder / "model.tflite", "--inputs", folder, "-o", tmp_path)
    assert result.returncode == 0, result.stderr
    recorded = sorted(path.name for path in folder.glob("run*_out*.npy"))
    assert sorted(path.name for path in tmp_path.iterdir()) == recorded
    for file in recorded:
        assert_recorded(np.load(tmp_path / file), np.load(folder / file))


@pytest.mark.parametrize("name", MODELS)
def test_intermediates_of_the_last_run(shared, program, tmp_path, name):
    folder = shared / "tflite" / name
    result = program("tosakit", "run", folder / "model.tflite", "--inputs", folder, "--dump", tmp_path)
    assert result.returncode == 0, result.stderr
    last_run = max(folder.glob("run*_out0.npy")).name.split("_")[0]
    with (folder / "tensors.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["operator"] != "VAR_HANDLE"]
    assert rows
    for row in rows:
        value = np.load(tmp_path / f"{last_run}_t{row['tensor']}.npy")
        if value.dtype.kind != "f":
            assert hashlib.sha256(value.tobytes()).hexdigest() == row["sha256"], row
