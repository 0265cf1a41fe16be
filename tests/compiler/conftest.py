import json

import pytest


@pytest.fixture
def compile_model(program, tmp_path):
    """Compiles a model, which must succeed, and returns the result's path and the report."""

    def run(model, *flags, name=None):
        target = tmp_path / (name or f"compiled{model.suffix.replace('.json', '.tosa')}")
        result = program("tosakit", "compile", model, "-o", target, *flags)
        assert result.returncode == 0, result.stderr
        assert result.stderr == ""
        return target, result.stdout

    return run


@pytest.fixture(scope="session")
def measure(program):
    """What `tosakit inspect` says of a compiled model, which must have no hazard."""

    def run(model, *flags):
        result = program("tosakit", "inspect", model, "--json", *flags)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture(scope="session")
def builder(need_module):
    need_module("ai_edge_litert")
    return need_module("scripts.tflite_models.builder")
