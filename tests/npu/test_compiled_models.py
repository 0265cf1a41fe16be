"""Vela's output, through `tosakit run`, `diff` and `inspect`."""

import csv
import itertools
import json

import numpy as np
import pytest

from scripts.vela_peer import Setting, all_settings, compile_model, quantized_models

RAW = ("--output-format", "raw")
PYTHON_CORE = ("--debug-force-legacy-core",)


def errors_of(case, folder):
    """The largest error of each recorded output."""
    paths = sorted(case.glob("run*_out*.npy"))
    pairs = [(np.load(folder / path.name), np.load(path)) for path in paths]
    assert all(found.dtype == expected.dtype for found, expected in pairs)
    return [np.abs(found.ravel().astype(float) - expected.ravel()).max() for found, expected in pairs]


def test_recorded_files_give_their_source_models_outputs(shared, program, tmp_path):
    files = sorted((shared / "vela").glob("*.tflite"))
    assert len(files) >= 16
    for file in files:
        name = file.name.split(".")[0]
        case = shared / "tflite" / name
        result = program("tosakit", "run", file, "--inputs", case, "-o", tmp_path / file.name)
        errors = errors_of(case, tmp_path / file.name)
        # docs/vela-faults.md explains both exceptions.
        assert result.returncode == (1 if name == "while_conv" else 0), result.stderr
        assert max(errors) <= (3 if name == "mnist_lstm_int8" else 0), file.name


def test_an_lstm_keeps_its_state(shared, program, tmp_path):
    case = shared / "tflite" / "mnist_lstm_int8"
    compiled = shared / "vela" / "mnist_lstm_int8.u55-128-size.tflite"
    program("tosakit", "run", compiled, "--inputs", case, "-o", tmp_path / "all")
    assert errors_of(case, tmp_path / "all").count(0) == 9
    differs = []
    for run in range(1, 12):
        program("tosakit", "run", compiled, "-i", case / f"run{run:02}_in0.npy", "-o", tmp_path / "one")
        alone, after = (
            np.load(tmp_path / "one/run00_out0.npy"),
            np.load(tmp_path / f"all/run{run:02}_out0.npy"),
        )
        differs.append((alone != after).any())
    assert any(differs)


def test_an_lstm_gives_tflite_micros_outputs(shared, program, need_module, tmp_path):
    runtime = need_module("tflite_micro.python.tflite_micro.runtime")
    case = shared / "tflite" / "mnist_lstm_int8"
    program(
        "tosakit",
        "run",
        shared / "vela/mnist_lstm_int8.u55-128-size.tflite",
        "--inputs",
        case,
        "-o",
        tmp_path,
    )
    interpreter = runtime.Interpreter.from_file(str(case / "model.tflite"))
    for run in range(12):
        interpreter.set_input(np.load(case / f"run{run:02}_in0.npy"), 0)
        interpreter.invoke()
        assert (np.load(tmp_path / f"run{run:02}_out0.npy") == interpreter.get_output(0)).all()


def test_every_network_in_some_settings(shared, vela):
    settings = list(all_settings())
    cases = quantized_models(shared / "tflite")
    trials = [vela.Trial(case.name, case, settings[11 * i % len(settings)]) for i, case in enumerate(cases)]
    counts, unexplained = vela.judge(trials)
    assert not unexplained
    assert counts == {"exact": len(cases) - 2, "lstm": 1, "loop-arena": 1}


@pytest.mark.parametrize("name", ["mixed_ops_int8", "mixed_ops_int16", "resnet8_int8"])
def test_a_network_in_every_setting(shared, vela, name):
    counts, unexplained = vela.judge(vela.network_trials([shared / "tflite" / name], list(all_settings())))
    assert (counts, unexplained) == ({"exact": 28}, [])


def test_the_python_core(shared, vela):
    names = ["kws_int8", "mixed_ops_int8", "reshape_only_int8", "vad_streaming", "vww_int8", "while_conv"]
    settings = [Setting("u55-32", "Size", extra=PYTHON_CORE)]
    settings.append(Setting("u65-512", memory_mode="Dedicated_Sram_384KB", extra=PYTHON_CORE))
    counts, unexplained = vela.judge(
        vela.network_trials([shared / "tflite" / name for name in names], settings)
    )
    assert (counts, unexplained) == ({"exact": 12}, [])


def test_random_models(vela):
    counts, unexplained = vela.judge(itertools.islice(vela.random_trials(0), 200))
    assert not unexplained
    assert counts["exact"] >= 160


@pytest.mark.parametrize(
    "flags",
    [
        RAW,
        RAW + PYTHON_CORE,
        (*RAW, "--cop-format", "COP2"),
        (*RAW, "--cop-format", "COP2", "--separate-io-regions"),
        ("--cop-format", "COP2"),
        ("--cop-format", "COP2", "--separate-io-regions"),
    ],
)
@pytest.mark.parametrize("name", ["kws_int8", "mobilenet_v1_025_uint8"])
def test_other_output_formats(shared, vela, program, tmp_path, name, flags):
    case = shared / "tflite" / name
    compiled = compile_model(
        case / "model.tflite", Setting("u65-256", "Size", "Dedicated_Sram_384KB", flags)
    ).file
    assert program("tosakit", "run", compiled, "--inputs", case, "-o", tmp_path).returncode == 0
    assert errors_of(case, tmp_path) == [0]
    assert program("tosakit", "diff", case / "model.tflite", compiled).returncode == 0


def test_raw_output_of_a_tosa_graph(shared, vela, program, tmp_path):
    source = tmp_path / "ad01.tosa"
    program("tosakit", "convert", shared / "tflite" / "ad01_int8" / "model.tflite", "-o", source)
    compiled = compile_model(source, Setting(extra=RAW)).file
    result = program("tosakit", "diff", source, compiled)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_compressed_archive_is_read(shared, vela, program, tmp_path):
    case = shared / "tflite" / "kws_int8"
    arrays = np.load(compile_model(case / "model.tflite", Setting(extra=RAW)).file)
    np.savez_compressed(tmp_path / "small.npz", **{k: arrays[k] for k in arrays if "quantization" not in k})
    assert program("tosakit", "run", tmp_path / "small.npz", "--inputs", case, "-o", tmp_path).returncode == 0
    assert errors_of(case, tmp_path) == [0]


@pytest.mark.parametrize("flags", [("--kernels", "literal"), ("--threads", "2")])
def test_kernels_and_threads_change_nothing(shared, program, tmp_path, flags):
    case = shared / "tflite" / "vww_int8"
    program(
        "tosakit", "run", shared / "vela/vww_int8.u65-512.tflite", "--inputs", case, "-o", tmp_path, *flags
    )
    assert errors_of(case, tmp_path) == [0]


def test_diff_finds_a_wrong_compile(shared, program, damage, tmp_path):
    def change_a_zero_point(commands):
        next(command for command in commands if command[0] == 0x118)[1] ^= 0x40

    wrong = damage(shared / "vela/ad01_int8.u55-128-size.tflite", tmp_path / "m.tflite", change_a_zero_point)
    result = program("tosakit", "diff", shared / "tflite/ad01_int8/model.tflite", wrong)
    assert result.returncode == 1
    assert "First difference" in result.stdout


def test_unsettled_behaviour_is_named(shared, program):
    result = program("tosakit", "run", shared / "vela/mixed_ops_int16.u55-128-size.tflite", "--seed", 1)
    assert result.returncode == 0
    assert "(ELEMENTWISE shr): not settled by public sources" in result.stderr


def test_inspect_agrees_with_velas_own_figures(shared, program):
    with (shared / "vela" / "baseline-u55-128.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["optimise"] == "Size"]
    pairs = [(row, shared / "vela" / f"{row['model']}.u55-128-size.tflite") for row in rows]
    pairs = [(row, path) for row, path in pairs if path.exists()]
    assert len(pairs) >= 12
    for row, path in pairs:
        report = json.loads(program("tosakit", "inspect", path, "--json").stdout)
        assert report["cpu_operators"] == int(row["cpu_operators"]), path.name
        assert report["sram_bytes"] / 1024 == pytest.approx(float(row["sram_kib"]), abs=0.06), path.name
        assert report["cycles"] == pytest.approx(int(row["cycles"]), rel=0.25), path.name
        assert report["cycles"] == sum(
            op["cycles"] for part in report["partitions"] for op in part["operations"]
        )
        if len(report["partitions"]) == 1:
            assert report["flash_bytes"] / 1024 == pytest.approx(float(row["flash_kib"]), abs=0.06), path.name


@pytest.mark.parametrize("core", [(), PYTHON_CORE])
@pytest.mark.parametrize("mode", ["Shared_Sram", "Dedicated_Sram_384KB"])
def test_inspect_finds_the_memory_mode_and_counts_sram_once(shared, vela, program, core, mode):
    compiled = compile_model(
        shared / "tflite/kws_int8/model.tflite", Setting("u65-256", "Performance", mode, core)
    )
    report = json.loads(program("tosakit", "inspect", compiled.file, "--json").stdout)
    assert report["memory_mode"] == mode
    assert report["sram_bytes"] == 1024 * float(compiled.summary["sram_memory_used"])


def test_inspect_shows_operations_kernels_and_commands(shared, program):
    model = shared / "vela" / "okay_nabu_streaming.u55-128-size.tflite"
    text = program("tosakit", "inspect", model).stdout
    assert "Kernels to register: ethos-u, ASSIGN_VARIABLE, CALL_ONCE, READ_VARIABLE, VAR_HANDLE\n" in text
    assert "an estimate" in text
    assert "Cannot run" not in text
    commands = program("tosakit", "inspect", model, "--commands").stdout
    first = next(line.split()[0] for line in text.splitlines() if " DEPTHWISE " in line)
    assert f"{first}  DEPTHWISE\n" in commands
    assert commands.splitlines()[-1].split()[1] == "STOP"


def test_velas_own_ini_file_gives_the_standard_systems(shared, program, need_module):
    ini = next(iter(need_module("ethosu.vela").__path__)) + "/../config_files/Arm/vela.ini"
    model = shared / "vela" / "kws_int8.u65-512.tflite"
    cycles = set()
    for system in [
        "U55_Deep_Embedded",
        "U55_High_End_Embedded",
        "U65_Embedded",
        "U65_Mid_End",
        "U65_High_End",
        "U65_Client_Server",
    ]:
        for mode in ["Sram_Only", "Shared_Sram", "Dedicated_Sram_256KB"]:
            command = [
                "inspect",
                model,
                "--json",
                "--system-config",
                f"Ethos_{system}",
                "--memory-mode",
                mode,
            ]
            report = json.loads(program("tosakit", *command).stdout)
            assert report == json.loads(program("tosakit", *command, "--config", ini).stdout)
            cycles.add(report["cycles"])
    assert len(cycles) > 8
