"""Runs cases from Arm's generator through Arm's model and ours, in normal and in precise mode.

Verdicts must be equal, and files byte-equal with any NaN equal to any NaN. Where Arm's bytes depend on its
host, ours must pass Arm's tosa_verify instead, and in precise mode agree to 1e-12 of the terms' magnitude.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scripts import arm_suite, peers

TRANSCENDENTAL = {"COS", "ERF", "EXP", "LOG", "POW", "SIGMOID", "SIN", "TANH"}
SUMS = {"FFT2D", "RFFT2D", "MATMUL", "MATMUL_T", "REDUCE_SUM", "REDUCE_PRODUCT"}
# For the floats that numpy stores as bits: the mask of the magnitude, and the largest that is not NaN.
NAN_ABOVE = {"BF16": (0x7FFF, 0x7F80), "FP8E4M3": (0x7F, 0x7E), "FP8E5M2": (0x7F, 0x7C)}

EQUAL = "equal"
WITHIN_TOLERANCE = "within tolerance"
LISTED = "listed in docs/compatibility.md"

# A pattern for a case's name, and the difference that it is known to show.
KNOWN_DIFFERENCES = [
    (r"(gather|scatter)_[\dx]+_b_", "normal: Arm's model exits with 0, and ours with 2"),
]


@dataclass(frozen=True)
class Case:
    folder: Path
    descriptor: dict[str, Any]

    @property
    def operator(self) -> str:
        return str(self.descriptor["test_details"]["operator"])

    def outputs(self) -> list[tuple[str, str, str]]:
        """The name, file and type of each, and of the scales of each that is block-scaled."""
        tensors = self.descriptor.get("meta", {}).get("compliance", {}).get("tensors", {})
        files = list(zip(self.descriptor["ofm_name"], self.descriptor["ofm_file"], strict=True))
        files += [(f"{name}_scale", file.replace(".npy", "_scale.npy")) for name, file in files]
        return [(name, file, tensors.get(name, {}).get("data_type", "")) for name, file in files]


def run_model(model: Path, case: Case, output: Path, flags: list[str]) -> int:
    output.mkdir()
    command = [str(model), "--test_desc", str(case.folder / "desc.json"), "--output_dir", str(output)]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "TOSA_MODEL_NO_BACKTRACE": "1"}
    return subprocess.run(
        [*command, "--tosa_level=EIGHTK", *flags], capture_output=True, env=environment, check=False
    ).returncode


def nan_mask(array: NDArray[Any], type_name: str) -> NDArray[np.bool_]:
    if array.dtype.kind == "f":
        return np.asarray(np.isnan(array))
    mask, largest = NAN_ABOVE.get(type_name, (0, 0))
    return np.asarray(array.view(f"u{array.itemsize}") & mask > largest)


def differing(theirs: Path, ours: Path, type_name: str) -> NDArray[np.bool_]:
    """The elements that differ; all of them if the headers do."""
    a, b = np.load(theirs).ravel(), np.load(ours).ravel()
    their_bytes = theirs.read_bytes()
    if not ours.read_bytes().startswith(their_bytes[: len(their_bytes) - a.nbytes]):
        return np.ones(max(a.size, 1), bool)
    bits = f"u{a.itemsize}"
    return np.asarray((a.view(bits) != b.view(bits)) & ~(nan_mask(a, type_name) & nan_mask(b, type_name)))


def passes_verifier(arm: peers.ArmTools, case: Case, name: str, result: Path, reference: Path) -> bool:
    command = [str(arm.verify), "--test_desc", str(case.folder / "desc.json"), "--ofm_name", name]
    command += ["--imp_result_file", str(result), "--ref_result_file", str(reference)]
    bounds = reference.with_name(f"bounds_{reference.name}")
    if bounds.exists():
        command += ["--bnd_result_file", str(bounds)]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def agrees_in_fp64(case: Case, theirs: Path, ours: Path, different: NDArray[np.bool_]) -> bool:
    a, b = np.load(theirs).ravel(), np.load(ours).ravel()
    if a.dtype != np.float64 or a.shape != b.shape:
        return False
    bounds = theirs.with_name(f"bounds_{theirs.name}")
    terms = np.load(bounds).ravel() if case.operator in SUMS and bounds.exists() else a
    with np.errstate(all="ignore"):
        # A subnormal result has fewer digits than the tolerance asks for.
        tolerance = np.maximum(1e-12 * np.abs(terms), 2 * np.finfo(np.float64).smallest_subnormal)
        return bool(np.all((np.abs(a - b) <= tolerance)[different]))


def compare_file(arm: peers.ArmTools, case: Case, work: Path, mode: str, output: tuple[str, str, str]) -> str:
    name, file, type_name = output
    theirs, ours = work / f"arm-{mode}" / file, work / f"ours-{mode}" / file
    if theirs.exists() != ours.exists():
        return f"{mode}: only one model wrote {file}"
    if not theirs.exists() or not (different := differing(theirs, ours, type_name)).any():
        return EQUAL
    if case.operator in TRANSCENDENTAL | SUMS and "INT" not in type_name:
        if mode == "normal" and passes_verifier(arm, case, name, ours, work / "arm-precise" / file):
            return WITHIN_TOLERANCE
        if mode == "precise" and agrees_in_fp64(case, theirs, ours, different):
            return WITHIN_TOLERANCE
    return f"{mode}: {different.sum()} of {different.size} values of {file} differ"


def compare(arm: peers.ArmTools, our_flags: list[str], folder: Path) -> str:
    """EQUAL, WITHIN_TOLERANCE, or the first difference."""
    case = Case(folder, json.loads((folder / "desc.json").read_text()))
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        for mode, flags in (("normal", []), ("precise", ["--precise_mode=1"])):
            theirs = run_model(arm.model, case, work / f"arm-{mode}", flags)
            ours = run_model(
                peers.our_program("tosa_reference_model"), case, work / f"ours-{mode}", flags + our_flags
            )
            if theirs != ours:
                return f"{mode}: Arm's model exits with {theirs}, and ours with {ours}"
        outcomes = [compare_file(arm, case, work, "normal", output) for output in case.outputs()]
        for name, file, type_name in case.outputs():
            for prefix in ("", "bounds_"):
                outcomes.append(compare_file(arm, case, work, "precise", (name, prefix + file, type_name)))
    differences = [outcome for outcome in outcomes if outcome not in (EQUAL, WITHIN_TOLERANCE)]
    return differences[0] if differences else WITHIN_TOLERANCE if WITHIN_TOLERANCE in outcomes else EQUAL


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="folder of cases; they are generated if it does not exist")
    parser.add_argument("--sample", action="store_true", help="generate a small suite")
    parser.add_argument(
        "--tosa-version", choices=["1.0", "1.1"], default="1.0", help="of the suite to generate"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="*", help="a pattern for the names of the cases to run")
    parser.add_argument("--kernels", default="tuned")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    arm = peers.require_arm_tools()
    if not arguments.suite.exists():
        arm_suite.generate(
            arguments.suite, arguments.tosa_version, arguments.sample, arguments.seed, arguments.jobs
        )
    folders = sorted(path.parent for path in arguments.suite.glob(f"**/{arguments.only}/desc.json"))
    totals: Counter[str] = Counter()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        outcomes = pool.map(partial(compare, arm, ["--kernels", arguments.kernels]), folders, chunksize=16)
        for folder, outcome in zip(folders, outcomes, strict=True):
            if any(
                re.match(name, folder.name) and re.match(known, outcome) for name, known in KNOWN_DIFFERENCES
            ):
                outcome = LISTED
            elif outcome not in (EQUAL, WITHIN_TOLERANCE):
                print(f"{folder.relative_to(arguments.suite)}: {outcome}", flush=True)
                outcome = "different"
            totals[outcome] += 1
    negative = sum("ERRORIF" in folder.name for folder in folders)
    print(f"tosa-tools {arm.version}: {len(folders) - negative} positive and {negative} negative cases")
    for outcome, count in totals.most_common():
        print(f"{count:7} {outcome}")
    return 1 if totals["different"] or not folders else 0


if __name__ == "__main__":
    sys.exit(main())
