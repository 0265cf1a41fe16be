"""Small graphs, as the bytes of .tosa files."""

import json
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np

import tosakit
from scripts import peers
from scripts.json_case import JsonCase, type_name

STROKES = peers.ROOT / "examples" / "strokes"
X = np.int32([[1, 2, 3], [4, 5, 6]])


def as_json(case):
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(case.write(Path(folder)).with_name("graph.json").read_text())


def binary(case, minor=0):
    graph = as_json(case)
    graph["version"] |= {"_minor": minor, "_draft": minor > 0}
    return tosakit.convert(json.dumps(graph).encode())


def one_operator(op, like, inputs=2, tosa_type="", output_shape=None, **attributes):
    case = JsonCase()
    operands = [case.input(like, name, tosa_type) for name in "ab"[:inputs]]
    output = case.output(tosa_type or type_name(like), output_shape or like.shape)
    case.operator(op, operands, output, **attributes)
    return binary(case)


def cast(source, target, size):
    case = JsonCase()
    case.operator("CAST", [case.input(np.zeros(size), "a", source)], case.output(target, (size,)))
    return binary(case)


def accumulator(start=10):
    """y = total = total + x. With None, the total has no initial value."""
    case = JsonCase()
    total = case.variable(np.full_like(X, start or 0), "total")
    if start is None:
        del case.tensors[0]["data"]
    y = case.operator("ADD", [case.input(X, "x"), total], case.output("INT32", X.shape))
    case.operator("IDENTITY", [y], total)
    return binary(case)


def delay():
    """y is the previous run's x. No element is computed, so all could be shared."""
    case = JsonCase()
    last = case.variable(np.zeros_like(X), "last")
    case.operator("IDENTITY", [last], case.output("INT32", X.shape))
    case.operator("IDENTITY", [case.input(X, "x")], last)
    return binary(case)


def loop():
    """Ends at once if its input is false, and otherwise never."""
    case = JsonCase()
    flag = case.input(np.array([True]), "flag")
    case.operator("WHILE_LOOP", [flag], case.output("BOOL", (1,)), cond_graph="test", body_graph="body")
    graph = as_json(case)
    for name in ("test", "body"):
        inner = JsonCase()
        inner.operator(
            "IDENTITY", [inner.input(np.array([True]), f"{name}_in")], inner.output("BOOL", (1,), name)
        )
        block = as_json(inner)["regions"][0]["blocks"][0] | {"name": name}
        graph["regions"].append({"name": name, "blocks": [block]})
    return tosakit.convert(json.dumps(graph).encode())


def assert_arrays(found, *expected):
    assert len(found) == len(expected)
    for ours, wanted in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, wanted, strict=True)


def run_python(source, *arguments, **options):
    """What a fresh interpreter prints. It must end well."""
    command = [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout
