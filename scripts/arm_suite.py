"""Has Arm's generator make positive and negative cases for TOSA 1.0, or for the 1.1 draft."""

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
FFT_SHAPES = ["--target-shape", "1,1,1", "2,1,8", "1,4,1", "2,2,2", "1,16,16", "3,8,32"]
GENERATOR = Path(sys.executable).with_name("tosa_verif_build_tests")

Batch = tuple[list[str], list[str]]  # The operators and the options of one call of the generator.


def our_operators() -> list[str]:
    listing = subprocess.run(
        [peers.our_program("tosakit"), "operators", "--json"], capture_output=True, check=True
    )
    return [operator["name"].lower() for operator in json.loads(listing.stdout)["operators"]]


def operators_of_generator() -> list[str]:
    return subprocess.run(
        [GENERATOR, "--list-operators"], capture_output=True, text=True, check=True
    ).stdout.split()


def at_most(count: int) -> list[str]:
    """For each operator, rank and type; or one for each ERROR_IF."""
    return ["--test-selection-criteria", "default", "--maximum-tests", str(count)]


def dimensions(high: int) -> list[str]:
    return ["--tensor-dim-range", f"1,{high}"]


def batches(sample: bool) -> list[Batch]:
    windowed = CONVOLUTIONS + POOLS
    others = [name for name in our_operators() if name not in windowed + FFTS]

    def all_but(crashing: str) -> list[str]:  # The generator crashes on some options for some operators.
        return [name for name in others if name != crashing]

    quick_at_8k = [
        name for name in windowed if name != "transpose_conv2d"
    ]  # Arm's model takes minutes on it.
    positive = ["--test-type", "positive"]
    calls = [
        (others, [*positive, *dimensions(20), *FULL_RANGE, *at_most(1 if sample else 12)]),
        (others, ["--test-type", "negative", *dimensions(8), *at_most(1)]),
        (
            windowed,
            [*positive, *dimensions(14), *FULL_RANGE, *at_most(1 if sample else 20), "--max-batch-size", "2"],
        ),
        (windowed, ["--test-type", "negative", *dimensions(8), *at_most(1)]),
        (FFTS, ["--test-type", "both", *FULL_RANGE, *FFT_SHAPES]),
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


def draft_batches(sample: bool) -> list[Batch]:
    """As batches(), for the 1.1 draft. A sample has only the operators that the draft adds or widens most."""
    every = operators_of_generator()
    windowed = [name for name in every if "conv" in name or "pool" in name]
    products = [name for name in every if "matmul" in name]
    others = [name for name in every if name not in windowed + products + FFTS]
    positive = ["--test-type", "positive", *FULL_RANGE]
    negative = ["--test-type", "negative", *dimensions(8)]
    if sample:
        pattern = ".*_shape|dim|argmin|cast_.*|row_gather.*|.*adaptive"
        return [([pattern], [*positive, *dimensions(4), "--target-rank", "1", "3", "4", *at_most(1)])]
    but_loops = [name for name in others if name != "while_loop"]
    movers = ["gather", "reshape", "resize", "tile"]
    plain_types = ["--target-dtype", "bool", "int8", "int64", "fp8e4m3", "fp32"]
    return [
        (others, [*positive, *dimensions(12), *at_most(3)]),
        (
            but_loops,
            [*positive, *dimensions(4), "--target-rank", "1", "5", "--random-const-inputs", *at_most(1)],
        ),
        (["cast"], [*positive, *dimensions(40), "--target-rank", "2", "--fp-values-range=-8,8"]),
        (products, [*positive, *dimensions(40), "--target-rank", "2", "3", *at_most(2)]),
        (
            products,
            [*positive, *dimensions(8), "--target-rank", "4", "5", "--random-const-inputs", *at_most(1)],
        ),
        (windowed, [*positive, *dimensions(22), "--max-batch-size", "2", *at_most(2)]),
        (FFTS, [*positive, "--target-shape", "1,32,32", "4,8,64"]),
        (movers, [*negative, *plain_types]),
        *(([name], [*negative, *at_most(2)]) for name in every),
    ]


def generate(folder: Path, version: str, sample: bool, seed: int, jobs: int) -> None:
    library = peers.require_arm_tools().generate_library

    def run(index: int, operators: list[str], options: list[str]) -> None:
        command = [str(GENERATOR), "-o", str(folder / str(index)), "--seed", str(seed + index)]
        command += ["--generate-lib-path", str(library), "--filter", f"^({'|'.join(operators)})$", *options]
        if version == "1.0":
            command += ["--tosa-version", "1.0.2"]
            command += ["--extension", *(f"tosa-ext-{name}" for name in EXTENSIONS.split())]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        # It cannot finish some negative cases that move block-scaled values, and stops at the first.
        if result.returncode != 0 and "Invalid block size found in composite shape" not in result.stderr:
            raise SystemExit(f"Arm's generator failed:\n{' '.join(command)}\n{result.stderr[-2000:]}")

    chosen = batches(sample) if version == "1.0" else draft_batches(sample)
    with ThreadPoolExecutor(jobs) as pool:
        for call in [pool.submit(run, index, *batch) for index, batch in enumerate(chosen)]:
            call.result()
