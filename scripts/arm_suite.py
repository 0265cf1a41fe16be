"""Has Arm's generator make positive and negative cases for the TOSA 1.0 operators."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts import peers

EXTENSIONS = "bf16 controlflow doubleround dynamic fft fp8e4m3 fp8e5m2 inexactround int16 int4 variable"
CONVOLUTIONS = ["conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"]
POOLS = ["avg_pool2d", "max_pool2d"]
FFTS = ["fft2d", "rfft2d"]
FULL_RANGE = ["--fp-values-range=-max,max"]


def our_operators() -> list[str]:
    listing = subprocess.run(
        [peers.our_program("tosakit"), "operators", "--json"], capture_output=True, check=True
    )
    return [operator["name"].lower() for operator in json.loads(listing.stdout)["operators"]]


def batches(sample: bool) -> list[tuple[list[str], list[str]]]:
    """The operators and the options of each call of the generator."""

    def at_most(count: int) -> list[str]:  # For each operator, rank and type; or one for each ERROR_IF.
        return ["--test-selection-criteria", "default", "--maximum-tests", str(1 if sample else count)]

    def dimensions(high: int) -> list[str]:
        return ["--tensor-dim-range", f"1,{high}"]

    windowed = CONVOLUTIONS + POOLS
    others = [name for name in our_operators() if name not in windowed + FFTS]

    def all_but(crashing: str) -> list[str]:  # The generator crashes on some options for some operators.
        return [name for name in others if name != crashing]

    quick_at_8k = [
        name for name in windowed if name != "transpose_conv2d"
    ]  # Arm's model takes minutes on it.
    positive = ["--test-type", "positive"]
    fft_shapes = ["--target-shape", "1,1,1", "2,1,8", "1,4,1", "2,2,2", "1,16,16", "3,8,32"]
    calls = [
        (others, [*positive, *dimensions(20), *FULL_RANGE, *at_most(12)]),
        (others, ["--test-type", "negative", *dimensions(8), *at_most(1)]),
        (windowed, [*positive, *dimensions(14), *FULL_RANGE, *at_most(20), "--max-batch-size", "2"]),
        (windowed, ["--test-type", "negative", *dimensions(8), *at_most(1)]),
        (FFTS, ["--test-type", "both", *FULL_RANGE, *fft_shapes]),
    ]
    if not sample:
        calls += [
            (all_but("concat"), ["--test-type", "negative", *dimensions(8)]),
            (
                all_but("while_loop"),
                [
                    *positive,
                    *dimensions(5),
                    "--target-rank",
                    "4",
                    "5",
                    "6",
                    "--random-const-inputs",
                    *at_most(3),
                ],
            ),
            (
                others,
                [*positive, *dimensions(48), "--fp-values-range=-8,8", "--no-special-tests", *at_most(3)],
            ),
            (windowed, [*positive, *dimensions(36), "--oversize", "--random-const-inputs", *at_most(6)]),
            (
                [*quick_at_8k, "resize"],
                [*positive, "--tensor-dim-range", "2,4", "--level-8k-sizes", *at_most(1)],
            ),
        ]
    return calls


def generate(folder: Path, sample: bool, seed: int, jobs: int) -> None:
    library = peers.require_arm_tools().generate_library
    generator = Path(sys.executable).with_name("tosa_verif_build_tests")

    def run(index: int, operators: list[str], options: list[str]) -> None:
        command = [str(generator), "-o", str(folder / str(index)), "--seed", str(seed + index)]
        command += ["--tosa-version", "1.0.2", "--generate-lib-path", str(library)]
        command += ["--filter", f"^({'|'.join(operators)})$", *options]
        command += ["--extension", *(f"tosa-ext-{name}" for name in EXTENSIONS.split())]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise SystemExit(f"Arm's generator failed:\n{' '.join(command)}\n{result.stderr[-2000:]}")

    with ThreadPoolExecutor(jobs) as pool:
        for call in [pool.submit(run, index, *batch) for index, batch in enumerate(batches(sample))]:
            call.result()
