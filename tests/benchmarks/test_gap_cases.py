"""The benchmark's cases stay legal, and keep up with the operators. Nothing here is timed."""

import subprocess

import numpy as np
import pytest

from scripts import peers

pytest.importorskip("ml_dtypes")

from benchmarks.gaps import graphs, operators
from benchmarks.gaps.builder import Builder
from benchmarks.gaps.table import Row, table


def run(descriptor):
    command = [peers.our_program("tosa_reference_model"), "--test_desc", descriptor]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_each_operator_has_a_case_that_runs(tmp_path):
    last_of_each = {(subject.op, subject.variant): subject for subject in operators.subjects()}
    assert {op for op, _ in last_of_each} == set(operators.RECIPES)
    for number, subject in enumerate(last_of_each.values()):
        builder = Builder(np.random.default_rng(number), large=False)
        run(builder.write(tmp_path / str(number), *subject.build(builder)))


@pytest.mark.parametrize("kind", ["int8", "bf16", "fp32"])
def test_the_transformer_block_runs(kind, tmp_path):
    builder = Builder(np.random.default_rng(0))
    run(builder.write(tmp_path, graphs.transformer_block(builder, kind)))


def test_the_worst_gap_comes_first():
    lines = table([Row("none"), Row("holds", gap=0.5), Row("misses", gap=2)]).splitlines()
    assert [line.split("|")[2].strip() for line in lines[2:]] == ["misses", "holds", "none"]
