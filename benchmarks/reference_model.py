"""Whole-process time and peak memory of tosa_reference_model beside Arm's, and how time grows with a graph.

Both models are held to one CPU and one thread, and their runs alternate.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from scripts import peers
from scripts.json_case import JsonCase

DATA = peers.ROOT.parent / "shared" / "data" / "tosa"
ENVIRONMENT = {"OMP_NUM_THREADS": "1"}
QUIET = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]


def milliseconds(command: list[str]) -> float:
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, ENVIRONMENT, file_actions=QUIET), 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return 1000 * (time.perf_counter() - start)


def median_times(commands: list[list[str]], rounds: int) -> list[float]:
    times = [[milliseconds(command) for command in commands] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def peak_megabytes(command: list[str]) -> float:
    # A child of this process would count the interpreter's memory as its own.
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command], env=ENVIRONMENT, capture_output=True, check=True
    )
    return int(result.stderr.split()[-1]) * 1024 / 1e6


def command_for(model: Path, case: Path, output: Path) -> list[str]:
    return [str(model), "--test_desc", str(case / "desc.json"), "--output_dir", str(output)]


def write_add_chain(arm: peers.ArmTools, folder: Path, length: int) -> Path:
    case = JsonCase()
    total = step = case.input(np.ones(16, "i4"), "x")
    for _ in range(length - 1):
        total = case.operator("ADD", [total, step], case.declare("INT32", (16,)))
    case.operator("ADD", [total, step], case.output("INT32", (16,)))
    case.write(folder, tosa_file="graph.tosa")
    arm.write_binary(folder / "graph.json")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", type=Path, help="folders with a desc.json (default: the recorded ones)"
    )
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    arm = peers.require_arm_tools()
    ours = peers.our_program("tosa_reference_model")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    with tempfile.TemporaryDirectory() as temporary:
        output = Path(temporary)
        print(
            f"| Case | Arm {arm.version} | tosakit | Speed-up | Arm's memory | Ours | Ratio |\n{'|---' * 7}|"
        )
        for case in arguments.cases or [
            *sorted((DATA / "networks-1.0").iterdir()),
            DATA / "examples" / "1.0-add_f32",
        ]:
            commands = [command_for(model, case, output) for model in (arm.model, ours)]
            their_time, our_time = median_times(commands, arguments.rounds)
            their_peak, our_peak = map(peak_megabytes, commands)
            print(
                f"| `{case.name}` | {their_time:.1f} ms | {our_time:.2f} ms | {their_time / our_time:.1f}x "
                f"| {their_peak:.1f} MB | {our_peak:.1f} MB | {our_peak / their_peak:.2f} |"
            )
        chains = [write_add_chain(arm, output / str(length), length) for length in (10_000, 100_000)]
        short, long = median_times([command_for(ours, chain, output) for chain in chains], arguments.rounds)
        print(f"\nChains of 10,000 and 100,000 ADDs: {short:.1f} and {long:.1f} ms, or {long / short:.1f}x")


if __name__ == "__main__":
    main()
