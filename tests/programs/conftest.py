import numpy as np
import pytest

from scripts.json_case import JsonCase


@pytest.fixture
def model(program):
    def run(descriptor, *flags, **options):
        return program("tosa_reference_model", "--test_desc", descriptor, *flags, **options)

    return run


@pytest.fixture
def halves_case():
    """y = (a + b) * 0.5, through the intermediate tensor "sum"."""
    case = JsonCase()
    inputs = [case.input(np.array([1, 2], "f4"), "a"), case.input(np.array([2**-30, 3], "f4"), "b")]
    total = case.operator("ADD", inputs, case.declare("FP32", (2,), "sum"))
    factors = [total, case.constant(np.array([0.5], "f4")), case.constant(np.zeros(1, "i1"))]
    case.operator("MUL", factors, case.output("FP32", (2,)))
    return case


@pytest.fixture
def halves(halves_case, tmp_path):
    return halves_case.write(tmp_path)
