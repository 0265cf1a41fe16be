"""The effect of each flag of tosa_reference_model."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from scripts import peers
from scripts.json_case import JsonCase


def result_of(descriptor, name="y"):
    return np.load(descriptor.with_name(f"{name}.npy")).tolist()


def counter_case():
    case = JsonCase()
    total = case.variable(np.array([10], "f4"), "total")
    case.operator("ADD", [total, case.input(np.array([1], "f4"), "x")], total)
    case.operator("IDENTITY", [total], case.output("FP32", (1,)))
    return case


def test_the_descriptor_defaults_to_the_current_folder(program, halves):
    assert program("tosa_reference_model", cwd=halves.parent).returncode == 0
    assert result_of(halves) == [0.5, 2.5]


def test_folders(model, halves, tmp_path):
    for name in ("elsewhere", "results"):
        (tmp_path / name).mkdir()
    moved = shutil.move(halves, tmp_path / "elsewhere")
    assert model(moved).returncode == 3
    assert model(moved, f"--flatbuffer_dir={tmp_path}").returncode == 0
    assert (tmp_path / "elsewhere" / "y.npy").exists()
    assert model(moved, "--flatbuffer_dir", tmp_path, "--output_dir", tmp_path / "results").returncode == 0
    assert (tmp_path / "results" / "y.npy").exists()


@pytest.mark.parametrize("input_flag", ["--ifm_file", "-i"])
def test_flags_replace_the_descriptor_and_take_absolute_paths(program, halves, tmp_path, input_flag):
    halves.unlink()
    flags = ["--tosa_file", tmp_path / "graph.json", "--operator_fbs", "absent.fbs", "--ifm_name", "b,a"]
    flags += [
        input_flag,
        f"{tmp_path}/a.npy,{tmp_path}/a.npy",
        "--ofm_name",
        "y",
        "--ofm_file",
        tmp_path / "z.npy",
    ]
    assert program("tosa_reference_model", *flags, cwd="/").returncode == 0
    assert result_of(halves, "z") == [1, 2]


def test_variables_are_saved_and_loaded_on_request(model, tmp_path):
    descriptor = counter_case().write(tmp_path)
    for load, expected in ((0, 11), (1, 12), (1, 13), (0, 11)):
        assert model(descriptor, "--initialize_variable_tensor_from_numpy", load).returncode == 0
        assert result_of(descriptor, "total") == [expected]
    assert model(descriptor, "--variable_name", "total", "--variable_file", "other.npy").returncode == 0
    assert result_of(descriptor, "other") == [11]


def test_variables_are_updated_in_place_and_copied_to_the_output_folder(model, tmp_path):
    descriptor = counter_case().write(tmp_path / "case")
    for load in (0, 1):
        flags = [
            "--output_dir",
            tmp_path,
            "--initialize_variable_tensor_from_numpy",
            load,
            "--precise_mode=1",
        ]
        assert model(descriptor, *flags).returncode == 0
    assert result_of(descriptor, "total") == np.load(tmp_path / "total.npy").tolist() == [12]


def test_stages(model, tmp_path):
    case = JsonCase()
    case.operator("ABS", [case.input(np.array([-(2**31)], "i4"), "x")], case.output("INT32", (1,)))
    descriptor = case.write(tmp_path)
    assert model(descriptor, "--eval", 0).returncode == 0
    assert model(descriptor, "--output_tensors", 0).returncode == 1
    np.save(tmp_path / "x.npy", np.array([5], "i4"))
    assert model(descriptor, "--output_tensors", 0).returncode == 0
    (tmp_path / "x.npy").unlink()
    assert model(descriptor, "--eval", 0).returncode == 3
    assert model(descriptor, "--validate_only", 1).returncode == 0
    assert not (tmp_path / "y.npy").exists()
    case.tensors[-1]["type"] = "INT8"
    result = model(case.write(tmp_path), "--validate_only", 1)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (2, "Graph result: ERROR.")


@pytest.mark.parametrize("flags", [[], ["--terminate_early"], ["--terminate_early=false"]])
def test_a_run_stops_at_the_first_failed_require(model, tmp_path, flags):
    case = JsonCase()
    first = case.operator(
        "ABS", [case.input(np.array([-(2**31)], "i4"), "x")], case.declare("INT32", (1,), "first")
    )
    case.operator("ABS", [first], case.output("INT32", (1,)))
    result = model(case.write(tmp_path), "--dump_intermediates", 1, *flags)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (1, "Graph result: UNPREDICTABLE.")
    assert "output 'first'" in result.stderr
    assert "Name: y" not in result.stderr


def test_level(model, tmp_path):
    case = JsonCase()
    case.operator("ABS", [case.input(np.ones((1,) * 7, "f4"))], case.output("FP32", (1,) * 7))
    descriptor = case.write(tmp_path)
    assert model(descriptor).returncode == model(descriptor, "--tosa_level", "NONE").returncode == 0
    result = model(descriptor, "--tosa_level", "EIGHTK")
    assert result.returncode == 1
    assert "MAX_RANK" in result.stderr


def test_precise_mode(model, halves):
    assert model(halves, "-p", 1).returncode == 0
    assert result_of(halves) == [0.5 + 2**-31, 2.5]
    assert not halves.with_name("bounds_y.npy").exists()


@pytest.mark.parametrize("precise", [0, 1])
def test_an_inexact_rescale_gives_a_legal_result(model, tmp_path, precise):
    case = JsonCase()
    operands = [case.input(np.array([7, -7, 5], "i4"))]
    operands += [
        case.constant(np.array([value], dtype))
        for value, dtype in ((2**30, "i4"), (32, "i1"), (0, "i4"), (0, "i1"))
    ]
    case.operator("RESCALE", operands, case.output("INT8", (3,)), scale32=True, rounding_mode="INEXACT_ROUND")
    descriptor = case.write(tmp_path)
    assert model(descriptor, "-p", precise).returncode == 0
    assert result_of(descriptor) == [2, -2, 1]  # The only integers within 0.5 of a quarter of each input.


def test_precise_mode_writes_bounds_where_required(model, tmp_path):
    case = JsonCase()
    case.operator("REDUCE_SUM", [case.input(np.array([3, -2, 0], "f2"))], case.output("FP16", (1,)), axis=0)
    descriptor = case.write(tmp_path, test_requirements={"bounds_file_required": True})
    assert model(descriptor).returncode == 0
    assert not descriptor.with_name("bounds_y.npy").exists()
    assert model(descriptor, "--precise_mode=1").returncode == 0
    assert (result_of(descriptor), result_of(descriptor, "bounds_y")) == ([1], [5 + 2**-14])


def test_dump_intermediates_and_their_format(model, halves):
    assert not model(halves).stderr
    assert (
        "Name: sum DType=fp32 Rank=1 Shape=[2]\n[ 1.00000 5.00000 ]"
        in model(halves, "--dump_intermediates", 1).stderr
    )
    assert "[   1.0   5.0 ]" in model(halves, "--dump_intermediates=1", "--fp_format", "5.1").stderr


def test_traversal_log_has_the_nodes_and_at_high_the_ready_list(model, halves):
    log = model(halves, "-d", "GT", "-l", "HIGH").stderr
    assert "node 0 ADD, inputs [a, b], outputs [sum]" in log
    assert re.findall(r"ready list \[(.*)\]", log) == ["1 CONST, 2 CONST", "2 CONST", "3 MUL", ""]
    assert "evaluated node 3 MUL" in log
    quieter = model(halves, "--debugmask=GT", "--loglevel=low").stderr
    assert "node 0 ADD" in quieter
    assert "ready list" not in quieter
    assert not model(halves, "-d", "GT").stderr


@pytest.mark.parametrize(
    ("flags", "subjects"),
    [
        (["-d", "OP"], {"OP"}),
        (["-d", "CONFIG", "-d", "GT"], {"CONFIG", "GT"}),
        (["-d", "ALL"], {"CONFIG", "GT", "OP"}),
    ],
)
def test_debug_mask_and_log_file(model, halves, tmp_path, flags, subjects):
    result = model(halves, "-l", "INFO", "-o", tmp_path / "log", *flags)
    assert (result.returncode, result.stderr) == (0, "")
    assert set(re.findall(r"^\[(\w+)\]", (tmp_path / "log").read_text(), re.MULTILINE)) == subjects


def test_kernels_and_threads(model, halves):
    log = model(halves, "-d", "CONFIG", "-l", "INFO", "--kernels", "literal", "--threads", 3).stderr
    assert "literal kernels, 3 threads" in log
    assert "literal" not in model(halves, "-d", "CONFIG", "-l", "INFO", "--kernels", "tuned").stderr


def test_a_cap_on_loop_iterations(model, shared, tmp_path):
    descriptor = shared / "tosa" / "edge-cases" / "while_10001" / "desc.json"
    for cap, code in ((10000, 3), (10001, 0)):
        assert model(descriptor, "--output_dir", tmp_path, "--max_loop_iterations", cap).returncode == code


def test_extensions(model, tmp_path):
    case = JsonCase()
    case.operator("ABS", [case.input(np.zeros(1, "u2"), tosa_type="BF16")], case.output("BF16", (1,)))
    descriptor = case.write(tmp_path / "bf16")
    assert model(descriptor, "--extension", "tosa-ext-fft,EXT-BF16").returncode == 0
    result = model(descriptor, "--extension", "none")
    assert result.returncode == 2
    assert "needs EXT-BF16" in result.stderr


def test_profile(model, halves):
    assert model(halves, "--profile", "tosa-pro-fp").returncode == 0
    assert model(halves, "--profile", "tosa-pro-int").returncode == 2


def test_custom_operator_library(model, tmp_path):
    library = peers.build_dir() / "lib" / "libcustom_cumsum.so"

    def write(dtype):
        case = JsonCase()
        names = {"domain_name": "org.tosakit.example", "operator_name": "cumsum"}
        case.operator(
            "CUSTOM",
            [case.input(np.array([1, 2, 3], dtype))],
            case.output("INT32", (3,)),
            implementation_attrs=[1],
            **names,
        )
        return case.write(tmp_path)

    descriptor = write("i4")
    assert "no custom operator 'cumsum'" in model(descriptor).stderr
    assert "does not export" in model(descriptor, "--custom_op_lib_path", "libm.so.6").stderr
    assert model(descriptor, "--custom_op_lib_path", tmp_path / "absent.so").returncode == 3
    assert model(descriptor, "--custom_op_lib_path", library).returncode == 0
    assert result_of(descriptor) == [6, 5, 3]
    assert "it takes only int32" in model(write("i2"), "--custom_op_lib_path", library).stderr


def test_version_and_help(program, model, halves):
    assert model(halves, "-v").stdout.startswith("Model version 1.0")
    assert result_of(halves) == [0.5, 2.5]
    assert program("tosa_reference_model", "--version", cwd="/").returncode == 0
    assert "--test_desc" in program("tosa_reference_model", "--help").stdout


@pytest.mark.parametrize(
    "flag",
    [
        "--bogus",
        "--eval=2",
        "--tosa_level=9K",
        "--loglevel=LOUD",
        "--debugmask=X",
        "--threads=-1",
        "--kernels=x",
        "--profile=bf16",
        "--fp_format=s%n",
    ],
)
def test_a_bad_flag_is_a_usage_failure(model, halves, flag):
    result = model(halves, flag)
    assert result.returncode == 3
    assert flag.split("=")[0].lstrip("-") in result.stderr


def test_every_flag_of_arms_model_is_taken(program, arm):
    theirs = subprocess.run([arm.model, "--help"], capture_output=True, text=True, check=False).stdout
    flags = set(re.findall(r"(?<![\w-])--?[a-z_]+", theirs))
    assert len(flags) > 30
    assert flags <= set(re.findall(r"--?[a-z_]+", program("tosa_reference_model", "--help").stdout))


def test_the_example_and_its_saved_case(model, tmp_path):
    example = subprocess.run(
        [peers.build_dir() / "examples" / "stroke_classifier", tmp_path],
        capture_output=True,
        text=True,
        check=True,
    )
    assert re.findall(r": (\w+)", example.stdout) == ["horizontal", "vertical", "falling", "rising"]
    assert model(tmp_path / "desc.json").returncode == 0
    # Three pixels of 100 meet weights of 2, and the sum is divided by 8.
    assert result_of(tmp_path / "desc.json", "scores") == [75, 0, 0, 0]
