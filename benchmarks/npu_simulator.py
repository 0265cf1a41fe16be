"""The simulator, with its checks on, beside LiteRT's reference kernels and Vela's time to compile.

Everything is held to one CPU and one thread, and the runs alternate.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from scripts import peers
from scripts.compare_with_vela import NETWORKS
from scripts.tflite_models.litert import invoke, reference_interpreter
from scripts.vela_peer import Setting, compile_model

MODELS = "mobilenet_v2_int8 deeplabv3_uint8 movenet_int8 vww_int8 kws_int8 mnist_lstm_int8 mixed_ops_int16"


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def output_of(command: list[object]) -> str:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def measure(case: Path, setting: Setting, rounds: int, folder: Path) -> list[float]:
    """Median times: our inference, LiteRT's, our whole process, and Vela's."""
    source = case / "model.tflite"
    files = sorted(case.glob("run00_in*.npy"))
    ours = [
        peers.our_program("tosakit"),
        "run",
        compile_model(source, setting).file,
        "--threads",
        1,
        "-i",
        *files,
    ]
    vela = [sys.executable, "-m", "ethosu.vela", source, *setting.flags(), "--output-dir", folder]
    inputs = [np.load(file) for file in files]
    interpreter = reference_interpreter(source.read_bytes())
    invoke(interpreter, inputs)
    times = [
        (
            json.loads(output_of([*ours, "--repeat", 10, "--json"]))["median_ms"],
            milliseconds(invoke, interpreter, inputs),
            milliseconds(output_of, [*ours, "-o", folder]),
            milliseconds(output_of, vela),
        )
        for _ in range(rounds)
    ]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS.split())
    parser.add_argument("--accelerator", default="u55-128")
    parser.add_argument("--optimise", default="Performance")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Model | Inference, ms | LiteRT, ms | Ratio | Whole process, ms | Vela, ms | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            setting = Setting(arguments.accelerator, arguments.optimise)
            inference, litert, process, vela = measure(
                NETWORKS / name, setting, arguments.rounds, Path(folder)
            )
        first = f"{inference:.2f} | {litert:.2f} | {litert / inference:.1f}x"
        print(f"| {name} | {first} | {process:.1f} | {vela:.0f} | {vela / process:.0f}x |", flush=True)


if __name__ == "__main__":
    main()
