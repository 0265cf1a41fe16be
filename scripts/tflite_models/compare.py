"""Compares `tosakit run` with LiteRT's reference kernels on random models.

.venv/bin/python -m scripts.tflite_models.compare --count 5000
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from scripts import peers
from scripts.tflite_models.builder import Array
from scripts.tflite_models.cases import Case, random_model
from scripts.tflite_models.litert import reference_outputs, release_flags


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


def check(case: Case, folder: Path) -> str | None:
    """What is wrong with our outputs, if anything."""
    command = [peers.our_program("tosakit"), "run", case.save(folder), "-o", folder, *release_flags()]
    command += ["--inputs", folder] if case.runs[0] else ["--runs", str(len(case.runs))]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        return f"exit code {result.returncode}: {result.stderr}"
    for run, outputs in enumerate(reference_outputs(case.model, case.runs)):
        for index, expected in enumerate(outputs):
            if fault := mismatch(np.load(folder / f"run{run:02}_out{index}.npy"), expected):
                return f"run {run}, output {index}: {fault}"
    return None


def faults(seeds: range) -> list[str]:
    found = []
    for seed in seeds:
        case = random_model(seed)
        with tempfile.TemporaryDirectory() as folder:
            if fault := check(case, Path(folder)):
                found.append(f"seed {seed}, {case.label}: {fault}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=5000)
    arguments = parser.parse_args()
    found = faults(range(arguments.first, arguments.first + arguments.count))
    print(*found, f"{arguments.count - len(found)} of {arguments.count} models agree", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
