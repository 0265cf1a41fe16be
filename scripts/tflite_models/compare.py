"""Compares `tosakit run` with LiteRT's reference kernels on random models.

.venv/bin/python -m scripts.tflite_models.compare --count 5000
"""

import argparse
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from scripts import peers
from scripts.tflite_models.builder import Array
from scripts.tflite_models.cases import Case, random_model
from scripts.tflite_models.litert import reference_outputs, release_flags
from scripts.tflite_models.on_arm import arm_outputs, as_tosa, output_of


def mismatch(found: Array, expected: Array) -> str | None:
    """Integers must be equal, and floats within rounding of the largest."""
    if (found.dtype, found.shape) != (expected.dtype, expected.shape):
        return f"{found.dtype} {found.shape}, expected {expected.dtype} {expected.shape}"
    if expected.dtype.kind == "f":
        largest = np.max(np.abs(expected), where=np.isfinite(expected), initial=0)
        wrong = ~np.isclose(found, expected, rtol=0, atol=1e-5 * largest, equal_nan=True)
    else:
        wrong = found != expected
    if not wrong.any():
        return None
    return f"{wrong.sum()} of {wrong.size} differ: {found[wrong][:4]}, expected {expected[wrong][:4]}"


def our_outputs(case: Case, model: Path) -> list[list[Array]]:
    folder = model.parent
    source: list[str | Path] = ["--inputs", folder] if case.runs[0] else ["--runs", str(len(case.runs))]
    output_of(peers.our_program("tosakit"), "run", model, "-o", folder, *source, *release_flags())
    counts = range(len(list(folder.glob("run00_out*.npy"))))
    return [[np.load(folder / f"run{run:02}_out{k}.npy") for k in counts] for run in range(len(case.runs))]


def check(case: Case, folder: Path, arm: peers.ArmTools | None = None) -> str | None:
    """What is wrong with our outputs or, given `arm`, with those of Arm's model on our conversion."""
    model = case.save(folder)
    try:
        found = (
            arm_outputs(arm, model, case.runs, folder, *release_flags()) if arm else our_outputs(case, model)
        )
        expected = reference_outputs(case.model, case.runs)
    except (RuntimeError, ValueError) as error:
        return str(error)
    for run, pair in enumerate(zip(found, expected, strict=True)):
        for index, (value, wanted) in enumerate(zip(*pair, strict=True)):
            if fault := mismatch(value, as_tosa(wanted) if arm else wanted):
                return f"run {run}, output {index}: {fault}"
    return None


def faults(seeds: Iterable[int], arm: peers.ArmTools | None = None) -> list[str]:
    found = []
    for seed in seeds:
        case = random_model(seed)
        with tempfile.TemporaryDirectory() as folder:
            if fault := check(case, Path(folder), arm):
                found.append(f"seed {seed}, {case.label}: {fault}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument(
        "--arm", action="store_true", help="convert each, and run it on Arm's reference model"
    )
    arguments = parser.parse_args()
    arm = peers.require_arm_tools() if arguments.arm else None
    found = faults(range(arguments.first, arguments.first + arguments.count), arm)
    print(*found, f"{arguments.count - len(found)} of {arguments.count} models agree", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
