"""Trained networks give their recorded outputs. TOSAKIT_ALL_SETTINGS=1 tries each with every setting."""

import csv
import itertools
import json
import os

import numpy as np
import pytest

ACCELERATORS = ("u55-32", "u55-64", "u55-128", "u55-256", "u65-256", "u65-512")
SETTINGS = [
    ["--accelerator-config", f"ethos-{accelerator}", "--optimise", goal]
    for accelerator, goal in itertools.product(ACCELERATORS, ("Size", "Performance"))
]
LARGE = ("deeplabv3_uint8", "mobilenet_v2_int8", "movenet_int8")
MODELS = [
    "ad01_int8",
    "concat_odd_channels_int8",
    "kws_int8",
    "micro_speech_int8",
    "mixed_ops_int16",
    "mixed_ops_int8",
    "mnist_lstm_int8",
    "mobilenet_v1_025_uint8",
    "okay_nabu_streaming",
    "person_detect_int8",
    "reshape_at_edges_int8",
    "reshape_only_int8",
    "resnet8_int8",
    "split_concat_uint8",
    "vad_streaming",
    "vww_int8",
    "while_conv",
    *LARGE,
]


def settings_for(name):
    if name in LARGE and not os.environ.get("TOSAKIT_ALL_SETTINGS"):
        return [SETTINGS[4], SETTINGS[11]]
    return SETTINGS


def gives_recorded_outputs(program, compiled, case, folder):
    result = program("tosakit", "run", compiled, "--inputs", case, "-o", folder)
    assert (result.returncode, result.stderr) == (0, "")
    recorded = list(case.glob("run*_out*.npy"))
    return recorded and all(np.array_equal(np.load(file), np.load(folder / file.name)) for file in recorded)


@pytest.mark.parametrize("name", MODELS)
def test_tflite_model(name, shared, program, compile_model, measure, tmp_path):
    case = shared / "tflite" / name
    for flags in settings_for(name):
        compiled, _ = compile_model(case / "model.tflite", *flags)
        assert gives_recorded_outputs(program, compiled, case, tmp_path / "out"), flags
    with (shared / "vela" / "baseline-u55-128.tsv").open() as file:
        vela = next(row for row in csv.DictReader(file, delimiter="\t") if row["model"] == name)
    assert measure(compiled)["cpu_operators"] <= int(vela["cpu_operators"]) + (name == "mnist_lstm_int8")


@pytest.mark.parametrize("name", ["ad01_int8", "kws_int8", "resnet8_int8", "vww_int8", "mobilenet_v2_int8"])
def test_tosa_network(name, shared, program, compile_model, measure, tmp_path):
    case = shared / "tosa" / "networks-1.0" / name
    descriptor = json.loads((case / "desc.json").read_text())
    for flags in settings_for(name):
        compiled, _ = compile_model(case / descriptor["tosa_file"], *flags)
        result = program(
            "tosakit", "run", compiled, "-i", case / descriptor["ifm_file"][0], "-o", tmp_path / "out"
        )
        assert (result.returncode, result.stderr) == (0, "")
        assert np.array_equal(np.load(tmp_path / "out" / "run00_out0.npy"), np.load(case / "expected_0.npy"))
    assert measure(compiled)["cpu_operators"] == 0


@pytest.mark.parametrize(
    ("accelerator", "mode", "cache"),
    [
        ("u55-128", "Sram_Only", None),
        ("u55-128", "Shared_Sram", 56000),
        ("u65-256", "Shared_Sram", 60000),
        ("u65-512", "Dedicated_Sram", 12000),
        ("u65-256", "Dedicated_Sram", 0),
    ],
)
def test_memory_modes_keep_to_the_cache_size(
    accelerator, mode, cache, shared, program, compile_model, measure, tmp_path
):
    case = shared / "tflite" / "vww_int8"
    flags = [] if cache is None else ["--arena-cache-size", cache]
    compiled, _ = compile_model(
        case / "model.tflite", "--accelerator-config", f"ethos-{accelerator}", "--memory-mode", mode, *flags
    )
    assert gives_recorded_outputs(program, compiled, case, tmp_path / "out")
    assert cache is None or measure(compiled, "--memory-mode", mode)["sram_bytes"] <= cache


def test_random_tflite_models_compute_what_their_sources_do(need_module, builder, program, tmp_path):
    cases = need_module("scripts.tflite_models.cases")
    for seed in range(int(os.environ.get("TOSAKIT_RANDOM_MODELS", 400))):
        case = cases.random_model(seed, (*cases.QUANTIZED, "int32", "bool"))
        folder = tmp_path / str(seed)
        source, compiled = case.save(folder), folder / "compiled.tflite"
        result = program("tosakit", "compile", source, "-o", compiled, *SETTINGS[seed % len(SETTINGS)])
        assert result.returncode == 0, (seed, case.label, result.stderr)
        if "Nothing runs on the NPU" not in result.stdout:
            result = program("tosakit", "diff", source, compiled, "--inputs", folder)
            assert (result.returncode, result.stderr) == (0, ""), (seed, case.label, result.stdout)


@pytest.mark.parametrize("accelerator", ACCELERATORS)
def test_conformance(accelerator, program, tmp_path):
    seed = ACCELERATORS.index(accelerator)
    made = program(
        "tosakit", "generate", "-o", tmp_path / "suite", "--profile", "int", "--seed", seed, "--graphs", 150
    )
    assert made.returncode == 0, made.stderr
    result = program("tosakit", "conform", tmp_path / "suite", "--sut", f"ethos-{accelerator}")
    assert result.returncode == 0, result.stdout[-3000:]
    assert int(result.stdout.splitlines()[-1].split()[0]) > 500
