"""Arm's own tools as the judge, and the specification where a checkout of it is named."""

import os
import subprocess
import sys

import numpy as np
import pytest

from scripts import peers


def script(name, *arguments):
    command = [sys.executable, "-m", f"scripts.{name}", *map(str, arguments)]
    return subprocess.run(command, cwd=peers.ROOT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_sample_of_arms_cases(arm, tmp_path, version):
    result = script("compare_with_arm", tmp_path / "suite", "--sample", "--tosa-version", version)
    assert result.returncode == 0, result.stdout + result.stderr


def test_arms_model_runs_the_file_that_we_write(arm, model, tmp_path):
    subprocess.run(
        [peers.build_dir() / "examples" / "stroke_classifier", tmp_path], capture_output=True, check=True
    )
    subprocess.run([arm.model, "--test_desc", tmp_path / "desc.json"], capture_output=True, check=True)
    theirs = (tmp_path / "scores.npy").read_bytes()
    assert model(tmp_path / "desc.json").returncode == 0
    assert (tmp_path / "scores.npy").read_bytes() == theirs


@pytest.mark.parametrize("style", [[], ["--strict-json", "--defaults-json"]])
def test_we_read_the_json_that_arms_flatc_writes(arm, shared, model, tmp_path, style):
    case = shared / "tosa" / "networks-1.0" / "kws_int8"
    subprocess.run(
        [arm.flatc, "--json", *style, "-o", tmp_path, arm.schema, "--", case / "model.tosa"],
        capture_output=True,
        check=True,
    )
    assert (
        model(case / "desc.json", "--tosa_file", tmp_path / "model.json", "--output_dir", tmp_path).returncode
        == 0
    )
    assert np.array_equal(np.load(tmp_path / "output.npy"), np.load(case / "expected_0.npy"))


@pytest.mark.skipif(
    "TOSA_SPECIFICATION" not in os.environ, reason="needs TOSA_SPECIFICATION, a checkout of 1.0.2"
)
def test_the_declarations_are_the_specifications():
    result = script("check_specification", os.environ["TOSA_SPECIFICATION"])
    assert result.returncode == 0, result.stdout
    assert "75 operators, 389 type rows" in result.stdout


def test_the_operator_page_is_current(program):
    assert (peers.ROOT / "docs" / "operators.md").read_text() == program("tosakit", "operators").stdout
