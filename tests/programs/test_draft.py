"""The 1.1 draft, through the programs. Expected values are numpy's, or follow from OCP Microscaling."""

import json
import subprocess

import numpy as np
import pytest

from scripts.json_case import JsonCase

FP4 = [0.0, 0.5, 1, 1.5, 2, 3, 4, 6]
SCALED = {"scale_type": "FP8UE8M0", "block_shape": "BLOCK_SHAPE_32"}


def version_of(path):
    return json.loads(path.read_text())["version"]["_minor"]


def int64_sum(minor):
    case = JsonCase(minor=minor)
    inputs = [case.input(np.array([2**62, -5], "i8")), case.input(np.array([2**62 - 1, 3], "i8"))]
    case.operator("ADD", inputs, case.output("INT64", (2,)))
    return case


def broadcast_product(minor):
    case = JsonCase(minor=minor)
    a, b = np.arange(24, dtype="i1").reshape(2, 3, 4), np.arange(-10, 10, dtype="i1").reshape(1, 4, 5)
    zero = case.constant(np.zeros(1, "i1"))
    case.operator("MATMUL", [case.input(a), case.input(b), zero, zero], case.output("INT32", (2, 3, 5)))
    return case, a.astype("i4") @ b


def unsigned_cast(minor):
    case = JsonCase(minor=minor)
    case.operator(
        "CAST", [case.input(np.array([-1, 5], "i1"))], case.output("INT32", (2,)), input_unsigned=True
    )
    return case, [255, 5]


def smallest(minor):
    case = JsonCase(minor=minor)
    x = case.input(np.array([[3, 1, 1], [0, 4, -2]], "i1"))
    case.operator("ARGMIN", [x], case.output("INT32", (2,)), axis=1)
    return case, [1, 2]


ADDITIONS = [lambda minor: (int64_sum(minor), [2**63 - 1, -2]), broadcast_product, unsigned_cast, smallest]


@pytest.mark.parametrize("make", ADDITIONS)
def test_additions_run_in_the_draft_and_are_illegal_in_1_0(make, model, tmp_path):
    assert model(make(0)[0].write(tmp_path)).returncode == 2
    case, expected = make(1)
    assert model(case.write(tmp_path)).returncode == 0
    assert np.array_equal(np.load(tmp_path / "y.npy"), expected)


@pytest.mark.parametrize("make", ADDITIONS)
def test_additions_keep_the_drafts_stamp_and_stay_off_the_npu(make, program, tmp_path):
    make(1)[0].write(tmp_path)
    assert program("tosakit", "convert", tmp_path / "graph.json", "-o", tmp_path / "out.json").returncode == 0
    assert version_of(tmp_path / "out.json") == 1
    result = program("tosakit", "compile", tmp_path / "graph.json", "-o", tmp_path / "npu.tosa")
    assert result.returncode == 0 and "TOSA 1.1 draft" in result.stdout + result.stderr
    assert "CUSTOM" not in program("tosakit", "inspect", tmp_path / "npu.tosa").stdout


def test_a_file_that_needs_nothing_new_is_written_as_1_0(halves_case, program, tmp_path):
    halves_case.minor = 1
    halves_case.write(tmp_path)
    assert program("tosakit", "convert", tmp_path / "graph.json", "-o", tmp_path / "out.json").returncode == 0
    assert version_of(tmp_path / "out.json") == 0


def test_int64_overflow_is_unpredictable(model, tmp_path):
    case = int64_sum(1)
    case.inputs["t1"][0] += 1
    result = model(case.write(tmp_path))
    assert result.returncode == 1 and "integer_overflow" in result.stderr


@pytest.fixture
def to_fp4(tmp_path):
    """Two blocks: every fp4 value times 8, and then ties and a value that just needs the next scale."""
    x = np.zeros((2, 32), "f4")
    x[0, :16] = np.array(FP4 + [-value for value in FP4]) * 8
    x[1, :4] = [7, 2.5, 3.5, -0.5]
    case = JsonCase(minor=1)
    case.outputs.append(case.declare("FP4E2M1", x.shape, "y", **SCALED))
    case.operator("CAST", [case.input(x)], "y")
    criterion = {"mode": "ULP", "data_type": "FP4E2M1", "shape": x.shape, "ulp_info": {"ulp": 1}}
    criterion |= {"block_size": 32, "scale_tensor_name": "y_scale"}
    return case.write(tmp_path, meta={"compliance": {"tensors": {"y": criterion}}})


def test_a_cast_to_fp4_writes_packed_values_and_scales(to_fp4, model, tmp_path):
    assert model(to_fp4).returncode == 0
    assert np.load(tmp_path / "y_scale.npy").view("u1").tolist() == [[127 + 3], [127 + 1]]
    packed = np.load(tmp_path / "y.npy")
    codes = np.stack([packed & 15, packed >> 4], -1).reshape(2, 32)
    assert codes[0, :16].tolist() == list(range(16))
    assert codes[1, :4].tolist() == [FP4.index(4), FP4.index(1), FP4.index(2), 8]


@pytest.mark.parametrize(
    ("values", "scale", "code"),
    [(None, 0, 0), (0x21, 0, 2), (None, 1, 2), (None, -1, 2), (None, 3, 2)],
    ids=["right", "wrong value", "scale alone doubled", "scale alone halved", "far scale"],
)
def test_tosa_verify_judges_values_with_their_scales(to_fp4, model, program, tmp_path, values, scale, code):
    (tmp_path / "precise").mkdir()
    assert model(to_fp4, "--precise_mode=1", "--output_dir", tmp_path / "precise").returncode == 0
    assert model(to_fp4).returncode == 0
    packed, scales = np.load(tmp_path / "y.npy"), np.load(tmp_path / "y_scale.npy").view("u1")
    packed[0, 3] = packed[0, 3] if values is None else values
    scales[0] = int(scales[0, 0]) + scale
    np.save(tmp_path / "y.npy", packed)
    np.save(tmp_path / "y_scale.npy", scales.view("V1"))
    files = [
        "--imp_result_file",
        "y.npy,y_scale.npy",
        "--ref_result_file",
        "precise/y.npy,precise/y_scale.npy",
    ]
    result = program("tosa_verify", "--test_desc", to_fp4, *files, cwd=tmp_path)
    assert result.returncode == code, result.stderr


def test_a_product_may_overflow_only_where_some_order_would(model, program, tmp_path):
    case = JsonCase(minor=1)
    x = case.input(np.array([[2.0**100, 2.0**-100, 2.0**100], [-2, 0.25, 3]], "f4"))
    case.operator("REDUCE_PRODUCT", [x], case.output("FP32", (2, 1)), axis=1)
    criterion = {"mode": "REDUCE_PRODUCT", "data_type": "FP32", "reduce_product_info": {"n": 3}}
    fields = {"meta": {"compliance": {"tensors": {"y": criterion}}}}
    descriptor = case.write(tmp_path, test_requirements={"bounds_file_required": True}, **fields)
    assert model(descriptor, "--precise_mode=1").returncode == 0
    assert np.load(tmp_path / "bounds_y.npy").tolist() == [[2.0**200], [6]]
    files = [
        "--imp_result_file",
        "got.npy",
        "--ref_result_file",
        "y.npy",
        "--bnd_result_file",
        "bounds_y.npy",
    ]
    for got, code in (
        ([2.0**100, -1.5], 0),
        ([np.inf, -1.5], 0),
        ([-np.inf, -1.5], 2),
        ([2.0**100, -np.inf], 2),
    ):
        np.save(tmp_path / "got.npy", np.array(got, "f4").reshape(2, 1))
        assert program("tosa_verify", "--test_desc", descriptor, *files, cwd=tmp_path).returncode == code


def test_a_block_scaled_input_needs_its_scales(model, program, tmp_path):
    case = JsonCase(minor=1)
    case.inputs[case.declare("FP4E2M1", (1, 32), "x", **SCALED)] = np.full((1, 16), 0xF3, "u1")
    case.operator("CAST", ["x"], case.output("FP32", (1, 32)))
    result = model(case.write(tmp_path))
    assert result.returncode == 3 and "x_scale.npy" in result.stderr
    np.save(tmp_path / "x_scale.npy", np.array([[125]], "u1"))
    assert model(tmp_path / "desc.json").returncode == 0
    result = program(
        "tosakit", "run", tmp_path / "graph.json", "-i", tmp_path / "x.npy", "-o", tmp_path / "run"
    )
    assert result.returncode == 0, result.stderr
    for file in ("y.npy", "run/run00_out0.npy"):
        assert np.load(tmp_path / file).tolist() == [[1.5 / 4, -6 / 4] * 16]


@pytest.fixture
def dynamic(tmp_path):
    """y = |x|, reshaped from [?, 4] to [2, 2 * ?]."""
    case = JsonCase(minor=1)
    case.inputs[case.declare("FP32", (-1, 4), "x")] = np.arange(-6, 6, dtype="f4").reshape(3, 4)
    case.shapes += [
        {"name": name, "rank": rank, "data": []} for name, rank in (("n", 1), ("twice", 1), ("both", 2))
    ]
    case.operator("DIM", ["x"], "n", axis=0)
    case.operator("MUL_SHAPE", ["n", case.shape(2)], "twice")
    case.operator("CONCAT_SHAPE", [case.shape(2), "twice"], "both")
    case.operator("RESHAPE", ["x", "both"], case.declare("FP32", (2, -1), "flat"))
    case.operator("ABS", ["flat"], case.output("FP32", (2, -1)))
    case.write(tmp_path)
    return np.abs(case.inputs["x"]).reshape(2, 6)


def resolve(program, folder, shapes, graph="graph.json"):
    (folder / "case.json").write_text(json.dumps({"tosa_file": str(folder / graph), "shapes": shapes}))
    return program("infer_shapes", folder / "case.json")


def test_infer_shapes_writes_a_plain_graph(dynamic, program, model, tmp_path):
    assert resolve(program, tmp_path, {"x": [3, 4]}).returncode == 0
    assert version_of(tmp_path / "resolved_graph.json") == 0
    assert model(tmp_path / "desc.json", "--tosa_file", "resolved_graph.json").returncode == 0
    assert np.array_equal(np.load(tmp_path / "y.npy"), dynamic)


def test_arms_model_runs_what_infer_shapes_writes(arm, dynamic, program, tmp_path):
    assert program("tosakit", "convert", tmp_path / "graph.json", "-o", tmp_path / "m.tosa").returncode == 0
    assert resolve(program, tmp_path, {"x": [3, 4]}, "m.tosa").returncode == 0
    command = [arm.model, "--test_desc", tmp_path / "desc.json", "--tosa_file", "resolved_m.tosa"]
    subprocess.run(command, capture_output=True, check=True, env={"TOSA_MODEL_NO_BACKTRACE": "1"})
    assert np.array_equal(np.load(tmp_path / "y.npy"), dynamic)


def test_we_run_what_arms_infer_shapes_writes(arm, dynamic, program, model, tmp_path):
    assert program("tosakit", "convert", tmp_path / "graph.json", "-o", tmp_path / "m.tosa").returncode == 0
    (tmp_path / "case.json").write_text(json.dumps({"tosa_file": "m.tosa", "shapes": {"x": [3, 4]}}))
    subprocess.run(
        [arm.model.with_name("infer_shapes"), "case.json"], cwd=tmp_path, capture_output=True, check=True
    )
    assert model(tmp_path / "desc.json", "--tosa_file", "resolved_m.tosa").returncode == 0
    assert np.array_equal(np.load(tmp_path / "y.npy"), dynamic)


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({}, "none was given"),
        ({"x": [3, 5]}, "declared with shape [-1, 4]"),
        ({"x": [0, 4]}, "declared with shape [-1, 4]"),
        ({"x": [2.5, 4]}, "whole numbers"),
        ({"z": [3, 4]}, "no input 'z'"),
    ],
)
def test_infer_shapes_refuses_shapes_that_do_not_fit(dynamic, program, tmp_path, shapes, cause):
    result = resolve(program, tmp_path, shapes)
    assert result.returncode in (2, 3) and cause in result.stderr
    assert not list(tmp_path.glob("resolved_*"))


def test_a_run_takes_dynamic_shapes_from_its_inputs(dynamic, program, model, tmp_path):
    assert model(tmp_path / "desc.json").returncode == 0
    result = program(
        "tosakit", "run", tmp_path / "graph.json", "-i", tmp_path / "x.npy", "-o", tmp_path / "run"
    )
    assert result.returncode == 0, result.stderr
    for file in ("y.npy", "run/run00_out0.npy"):
        assert np.array_equal(np.load(tmp_path / file), dynamic)
    result = program("tosakit", "run", tmp_path / "graph.json", "--seed", 1, "-o", tmp_path / "seeded")
    assert result.returncode == 3 and "infer_shapes" in result.stderr


def test_a_later_versions_unknowns_name_both_versions(model, tmp_path):
    case = JsonCase(minor=2)
    case.operator("ABS", [case.input(np.zeros(1, "i1"))], case.output("INT8", (1,)))
    for change in ({}, {"op": 200, "attribute_type": "AbsAttribute"}):
        case.operators[0] |= change
        result = model(case.write(tmp_path))
        assert result.returncode == 3 and "1.2.0" in result.stderr and "1.1" in result.stderr
