"""State on the NPU: TOSA's variables, and the LSTM."""

import numpy as np
import pytest

from scripts.json_case import JsonCase

ACCELERATORS = ("u55-32", "u55-64", "u55-128", "u55-256", "u65-256", "u65-512")
RUNS = [np.random.default_rng(seed).integers(-128, 128, (3, 7)).astype("i1") for seed in range(4)]


def delay_line(folder, first):
    """Stacks the input under the one from two runs ago."""
    case = JsonCase()
    x = case.input(RUNS[0], "x")
    newer, older = (case.variable(np.full((3, 7), first, "i1"), name) for name in ("newer", "older"))
    stacked = case.declare("INT8", (6, 7))
    case.operator("CONCAT", [older, x], stacked, axis=0)
    case.operator("IDENTITY", [newer], older)
    case.operator("IDENTITY", [x], newer)
    case.operator("IDENTITY", [stacked], case.output("INT8", (6, 7)))
    case.write(folder)
    for run, value in enumerate(RUNS):
        np.save(folder / f"run{run:02}_in0.npy", value)
    return folder / "graph.json"


@pytest.mark.parametrize(
    ("name", "first", "flags"),
    [
        ("a.tosa", -9, []),
        ("a.npz", 0, []),
        ("a.npz", 0, ["--separate-io-regions", "--cop-format", "COP2", "--optimise", "Size"]),
    ],
)
def test_variables_last_from_run_to_run(name, first, flags, program, compile_model, measure, tmp_path):
    compiled, _ = compile_model(delay_line(tmp_path, first), *flags, name=name)
    assert measure(compiled)["cpu_operators"] == 0
    result = program("tosakit", "run", compiled, "--inputs", tmp_path, "-o", tmp_path / "out")
    assert (result.returncode, result.stderr) == (0, "")
    history = [np.full((3, 7), first, "i1")] * 2 + RUNS
    for run, value in enumerate(RUNS):
        found = np.load(tmp_path / "out" / f"run{run:02}_out0.npy")
        assert np.array_equal(found.reshape(6, 7), np.concatenate([history[run], value]))


def test_the_raw_format_refuses_a_first_value(program, tmp_path):
    result = program("tosakit", "compile", delay_line(tmp_path, 5), "-o", tmp_path / "a.npz")
    assert result.returncode == 3
    assert "the variable 'older' does not start at zero" in result.stderr
    assert not (tmp_path / "a.npz").exists()


@pytest.fixture
def agrees_with_micro(need_module, program, compile_model, measure, tmp_path):
    """Holds the interpreter and the compiled model against TFLite Micro, over consecutive runs."""
    runtime = need_module("tflite_micro.python.tflite_micro.runtime")

    def check(folder, *flags):
        source = folder / "model.tflite"
        compiled, _ = compile_model(source, "--match", "micro-lstm", *flags)
        assert measure(compiled)["cpu_operators"] == 0
        for model in (source, compiled):
            out = tmp_path / "out"
            result = program("tosakit", "run", model, "--match", "micro-lstm", "--inputs", folder, "-o", out)
            assert (result.returncode, result.stderr) == (0, "")
            micro = runtime.Interpreter.from_file(str(source))
            for run, file in enumerate(sorted(folder.glob("run*_in0.npy"))):
                micro.set_input(np.load(file), 0)
                micro.invoke()
                assert np.array_equal(np.load(out / f"run{run:02}_out0.npy"), micro.get_output(0)), (
                    model,
                    run,
                )

    return check


@pytest.mark.parametrize("goal", ["Size", "Performance"])
def test_a_trained_lstm_runs_wholly_on_the_npu(goal, shared, agrees_with_micro):
    agrees_with_micro(shared / "tflite" / "mnist_lstm_int8", "--optimise", goal)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_random_lstms(dtype, builder, need_module, agrees_with_micro, tmp_path):
    cases = need_module("scripts.tflite_models.cases")
    for seed in range(18):
        d = cases.Draft(seed, dtype)
        y = cases.state_recipes.lstm(d, "UNIDIRECTIONAL_SEQUENCE_LSTM", plain=True)
        cases.finish(d, "LSTM", y).save(tmp_path / str(seed))
        agrees_with_micro(tmp_path / str(seed), "--accelerator-config", f"ethos-{ACCELERATORS[seed % 6]}")


def test_the_default_lstm_stays_on_the_cpu_and_says_what_would_move_it(shared, program):
    result = program("tosakit", "compile", shared / "tflite/mnist_lstm_int8/model.tflite", "--check")
    assert result.returncode == 1
    assert "--match micro-lstm" in result.stdout
