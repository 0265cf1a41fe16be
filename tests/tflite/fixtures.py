"""Fixtures for the tests that write their own .tflite files."""

import numpy as np
import pytest


@pytest.fixture(scope="session")
def models(need_module):
    """The package that writes .tflite files, and runs them on LiteRT."""
    need_module("ai_edge_litert")
    for module in ("builder", "cases", "compare", "litert"):
        need_module(f"scripts.tflite_models.{module}")
    return need_module("scripts.tflite_models")


@pytest.fixture
def graph(models):
    """The main subgraph of an empty model."""
    return models.builder.Model().main


@pytest.fixture
def quant(models):
    return models.builder.Quant


@pytest.fixture
def save(tmp_path):
    def write(graph, name="model.tflite"):
        (tmp_path / name).write_bytes(graph.model.to_bytes())
        return tmp_path / name

    return write


@pytest.fixture
def tosakit(program):
    """Runs tosakit, and checks its exit code."""

    def run(*arguments, code=0):
        result = program("tosakit", *arguments, timeout=60)
        assert result.returncode == code, result.stderr
        return result

    return run


@pytest.fixture
def infer(tosakit, save, tmp_path):
    """The outputs of the last run, given the inputs of each run in turn."""

    def run(graph, *inputs, flags=()):
        files = [tmp_path / f"input{index}.npy" for index in range(len(inputs))]
        for file, value in zip(files, inputs, strict=True):
            np.save(file, value)
        tosakit("run", save(graph), "-i", *files, "-o", tmp_path / "out", *flags)
        last = len(inputs) // len(graph.table.inputs) - 1
        return [
            np.load(tmp_path / "out" / f"run{last:02}_out{k}.npy") for k in range(len(graph.table.outputs))
        ]

    return run


@pytest.fixture
def like_litert(models, infer):
    """Checks one run against LiteRT, and returns its outputs."""

    def check(graph, *inputs):
        found = infer(graph, *inputs, flags=models.litert.release_flags())
        (expected,) = models.litert.reference_outputs(graph.model.to_bytes(), [inputs])
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)
        return found

    return check
