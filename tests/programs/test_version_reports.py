"""What users of other tools have reported: files that one release writes and another refuses, and memory."""

import json
import resource
import subprocess

import numpy as np
import pytest

from scripts.external_data import ExternalCase
from scripts.json_case import JsonCase


def stamped_add(folder, major, minor, draft=False, **root):
    case = JsonCase()
    case.operator(
        "ADD",
        [case.input(np.array([2], "i4"), "a"), case.input(np.array([3], "i4"), "b")],
        case.output("INT32", (1,)),
    )
    descriptor = case.write(folder)
    graph = json.loads((folder / "graph.json").read_text()) | root
    graph["version"] = {"_major": major, "_minor": minor, "_patch": 0, "_draft": draft}
    if major == 0:
        block = graph["regions"][0]["blocks"][0]
        del block["shapes"], block["operators"][0]["attribute_type"], block["operators"][0]["attribute"]
    (folder / "graph.json").write_text(json.dumps(graph))
    return descriptor


@pytest.mark.parametrize(
    ("major", "minor", "draft", "runs"),
    [
        (0, 80, False, True),
        (0, 90, True, False),
        (1, 0, False, True),
        (1, 1, True, True),
        (2, 0, False, False),
    ],
)
def test_an_add_of_any_version_runs_or_names_both_versions(major, minor, draft, runs, model, tmp_path):
    result = model(stamped_add(tmp_path, major, minor, draft))
    if runs:
        assert result.returncode == 0, result.stderr
        assert np.load(tmp_path / "y.npy") == [5]
    else:
        assert result.returncode == 3
        assert f"the file is TOSA {major}.{minor}.0" in result.stderr
        assert "this release reads TOSA 0.60 to 0.80" in result.stderr


def test_the_compiler_takes_one_clamp_in_both_schemas(program, tmp_path):
    x = np.arange(-128, 128).astype("i1")
    case = JsonCase()
    case.operator("CLAMP", [case.input(x, "x")], case.output("INT8", x.shape), min_val=[246], max_val=[20])
    case.write(tmp_path)
    graph = json.loads((tmp_path / "graph.json").read_text())
    graph["version"] |= {"_major": 0, "_minor": 80}
    block = graph["regions"][0]["blocks"][0]
    block["operators"][0]["attribute"] = {"min_int": -10, "max_int": 20}
    del block["shapes"]
    (tmp_path / "old.json").write_text(json.dumps(graph))
    for name in ("graph", "old"):
        compiled = tmp_path / f"{name}.npz"
        assert program("tosakit", "compile", tmp_path / f"{name}.json", "-o", compiled).returncode == 0
        assert (
            program("tosakit", "run", compiled, "-i", tmp_path / "x.npy", "-o", tmp_path / name).returncode
            == 0
        )
        assert np.array_equal(np.load(tmp_path / name / "run00_out0.npy").ravel(), x.clip(-10, 20))


@pytest.mark.parametrize(("major", "minor"), [(0, 80), (1, 0)])
def test_a_1_0_target_is_stamped_1_0_and_loads_in_arms_model(major, minor, arm, program, tmp_path):
    descriptor = stamped_add(tmp_path, major, minor)
    for name in ("new.tosa", "new.json"):
        assert program("tosakit", "convert", tmp_path / "graph.json", "-o", tmp_path / name).returncode == 0
    version = json.loads((tmp_path / "new.json").read_text())["version"]
    assert (version["_major"], version["_minor"], version["_draft"]) == (1, 0, False)
    subprocess.run(
        [arm.model, "--test_desc", descriptor, "--tosa_file", "new.tosa"], capture_output=True, check=True
    )
    assert np.load(tmp_path / "y.npy") == [5]


def test_a_later_writers_file_runs_if_it_uses_only_what_we_know(arm, model, tmp_path):
    descriptor = stamped_add(tmp_path, 1, 0, software_version={"_major": 2099, "_minor": 1, "_micro": 0})
    arm.write_binary(tmp_path / "graph.json")
    for name in ("graph.json", "graph.tosa"):
        result = model(descriptor, "--tosa_file", name)
        assert result.returncode == 0, result.stderr
        assert np.load(tmp_path / "y.npy") == [5]
        (tmp_path / "y.npy").unlink()


def test_a_language_models_layer_needs_only_its_constants_and_live_tensors(arm, model, tmp_path):
    rows, width = 64, 4096
    case = ExternalCase()
    ones = case.operator(
        "CAST", [case.input(np.ones((1, rows, width), "f4"), "x")], case.declare("BF16", (1, rows, width))
    )
    zeros = [case.constant(np.zeros(1, "u2"), "BF16")] * 2
    x = case.operator(
        "MATMUL",
        [ones, case.external("BF16", (1, width, width)), *zeros],
        case.declare("FP32", (1, rows, width)),
    )
    for _ in range(99):
        x = case.operator("ADD", [x, "x"], case.declare("FP32", (1, rows, width)))
    case.operator("ADD", [x, "x"], case.output("FP32", (1, rows, width)))
    descriptor = case.write_binary(arm, tmp_path, [np.full(width * width, 0x3F80, "<u2").tobytes()])
    # The program and its libraries take about 10 MB. Keeping every tensor would take 100 more, and a copy
    # of the constant 32.
    limit = case.constant_bytes + 3 * 4 * rows * width + 25_000_000
    result = model(
        descriptor, "--threads", 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    )
    assert result.returncode == 0, result.stderr
    assert np.all(np.load(tmp_path / "y.npy") == width + 100)
