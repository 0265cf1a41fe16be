"""Peak memory of tosa_reference_model with 3 GB of constants, over those and the live tensors.

Each graph is a chain of layers whose weights are all ones, so that its result is known.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.reference_model import peak_megabytes
from scripts import peers
from scripts.external_data import ExternalCase

ROWS = 4
# The operator, the weights' type, and the number and width of the layers.
GRAPHS = [
    ("MATMUL", "FP32", 45, 4096),
    ("MATMUL", "FP32", 1, 27392),
    ("CONV2D", "FP32", 1, 27392),
    ("CONV2D", "INT8", 1, 54784),
]


def write_chain(arm: peers.ArmTools, folder: Path, op: str, kind: str, layers: int, width: int) -> int:
    """Returns the bytes of its constants and of the two tensors that are live together."""
    stored, sums = ("f4", "FP32") if kind == "FP32" else ("i1", "INT32")
    shape = (1, ROWS, width) if op == "MATMUL" else (1, 1, ROWS, width)
    case = ExternalCase()
    x = case.input(np.ones(shape, stored), "x")
    zeros = [case.constant(np.zeros(1, stored))] * 2
    for layer in range(layers):
        y = case.declare(sums, shape) if layer + 1 < layers else case.output(sums, shape)
        if op == "MATMUL":
            x = case.operator(op, [x, case.external(kind, (1, width, width)), *zeros], y)
        else:
            bias = case.constant(np.zeros(1, "f4" if kind == "FP32" else "i4"))
            window = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1], "acc_type": sums}
            x = case.operator(op, [x, case.external(kind, (width, 1, 1, width)), bias, *zeros], y, **window)
    row = np.full(width, 1 if layers == 1 else 1 / width, stored).tobytes()
    case.write_binary(arm, folder, (row for _ in range(layers * width)))
    return case.constant_bytes + 2 * 4 * ROWS * width


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    arm = peers.require_arm_tools()
    print("| Graph | Constants and live tensors | Peak memory | Ratio |\n|---|--:|--:|--:|")
    for op, kind, layers, width in GRAPHS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            needed = write_chain(arm, folder, op, kind, layers, width) / 1e6
            peak = peak_megabytes(
                [str(peers.our_program("tosa_reference_model")), "--test_desc", f"{name}/desc.json"]
            )
            if not np.all(np.load(folder / "y.npy") == (width if layers == 1 else 1)):
                raise SystemExit(f"{op} gave a wrong result")
        label = f"{layers} {kind.lower()} {op} of width {width}"
        print(f"| {label} | {needed:.0f} MB | {peak:.0f} MB | {peak / needed:.2f} |", flush=True)


if __name__ == "__main__":
    main()
