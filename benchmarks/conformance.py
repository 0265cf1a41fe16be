"""Cases a second for `tosakit generate` and `tosakit conform` beside Arm's generator and runner, and how
our memory grows with a suite.

Times are the user and system CPU time of whole processes, with one job each, and their runs alternate.
Both generators write positive cases of every TOSA 1.0 operator; Arm's dimensions are set so that its
cases are about the size of ours. Both runners sweep the same cases, each with its own reference model.
"""

import argparse
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.reference_model import peak_megabytes
from scripts import arm_conformance, peers
from scripts.arm_suite import our_operators

# Without these limits, most of Arm's cases would be convolutions and pools.
ARM_OPTIONS = "--conv-kernel 2,2 2,2,2 --max-conv-padding 1 --max-conv-dilation 1"
ARM_OPTIONS += " --max-pooling-kernel 2 --max-pooling-padding 1"
ARM_SIZES = "--tensor-dim-range 1,8 --max-resize-output-dim 32 --test-type positive"
TOSAKIT = str(peers.our_program("tosakit"))


def run(*command: str | Path) -> None:
    subprocess.run(command, capture_output=True, check=True)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work(*arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cases_in(suite: Path) -> list[Path]:
    return sorted(path.parent for path in suite.rglob("desc.json"))


def describe(suite: Path) -> str:
    sizes = [sum(file.stat().st_size for file in case.iterdir()) / 1000 for case in cases_in(suite)]
    return (
        f"{len(sizes)} cases, mean {statistics.mean(sizes):.1f} kB, median {statistics.median(sizes):.1f} kB"
    )


def compare(title: str, rates: list[tuple[float, float]]) -> None:
    ours, theirs = (statistics.median(column) for column in zip(*rates, strict=True))
    print(f"{title}: tosakit {ours:.0f} cases/s, Arm {theirs:.1f} cases/s, {ours / theirs:.0f}x")


def time_generating(arm: peers.ArmTools, folder: Path, rounds: int) -> None:
    rates = []
    for number in range(rounds):
        ours, theirs = folder / f"ours{number}", folder / f"arm{number}"
        options = ["--test-type", "positive", "--jobs", "1"]
        our_time = seconds(run, TOSAKIT, "generate", "-o", ours, *options)
        arm_time = seconds(
            run,
            *arm_conformance.generator_command(
                arm, theirs, our_operators(), *ARM_OPTIONS.split(), *ARM_SIZES.split()
            ),
        )
        rates.append((len(cases_in(ours)) / our_time, len(cases_in(theirs)) / arm_time))
    print(f"Our suite: {describe(folder / 'ours0')}\nArm's suite: {describe(folder / 'arm0')}")
    compare("Generating", rates)


def time_sweeping(arm: peers.ArmTools, title: str, suite: Path, rounds: int, count: int) -> None:
    # A few of Arm's cases are illegal in TOSA 1.0, and its model has no variable operators.
    cases = [
        case for case in cases_in(suite) if not re.match("(gather|scatter).*_b_|variable|cond_if", case.name)
    ]
    cases = cases[:: max(1, len(cases) // count)]
    rates = []
    for number in range(rounds):
        sample = suite.with_name(f"{suite.name}-sample{number}")
        for case in cases:
            shutil.copytree(case, sample / case.name)
        our_time = seconds(run, TOSAKIT, "conform", sample, "--jobs", "1", "--junit", sample / "ours.xml")
        arm_time = seconds(arm_conformance.run_with_arm_runner, arm, sample, arm.model, arm.verify)
        rates.append((len(cases) / our_time, len(cases) / arm_time))
    compare(f"Sweeping {len(cases)} cases of {title}", rates)


def measure_memory(folder: Path) -> None:
    for rounds in (1, 20):
        suite = folder / f"rounds{rounds}"
        generating = peak_megabytes(
            [TOSAKIT, "generate", "-o", str(suite), "--rounds", str(rounds), "-j", "1"]
        )
        sweeping = peak_megabytes([TOSAKIT, "conform", str(suite), "-j", "1"])
        print(
            f"Peak for {len(cases_in(suite))} cases: generate {generating:.1f} MB, conform {sweeping:.1f} MB"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sample", type=int, default=200, help="cases to sweep from each suite")
    arguments = parser.parse_args()
    arm = peers.require_arm_tools()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        time_generating(arm, folder, arguments.rounds)
        time_sweeping(arm, "Arm's suite", folder / "arm0", arguments.rounds, arguments.sample)
        time_sweeping(arm, "our suite", folder / "ours0", arguments.rounds, arguments.sample)
        measure_memory(folder)


if __name__ == "__main__":
    main()
