"""Time for each inference of `tosakit run` beside LiteRT's reference kernels, and the time to open a model.

Both are held to one CPU and one thread, and their rounds alternate.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.reference_model import median_times, peak_megabytes
from scripts import peers
from scripts.tflite_models.builder import pack, unpack
from scripts.tflite_models.litert import invoke, reference_interpreter

DATA = peers.ROOT.parent / "shared" / "data" / "tflite"
# How long each side runs in one round.
ROUND_MS = 100


def acceptable(model: bytes) -> bytes:
    """LiteRT refuses a bias whose quantized dimension is wrong."""
    table = unpack(model)
    for tensor in table.subgraphs[0].tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return pack(table)


def compare_inference(folder: Path, rounds: int) -> str:
    model, inputs = folder / "model.tflite", sorted(folder.glob("run00_in*.npy"))
    interpreter = reference_interpreter(acceptable(model.read_bytes()))
    invoke(interpreter, [np.load(path) for path in inputs])

    def theirs() -> float:
        times: list[float] = []
        while sum(times) < ROUND_MS:
            start = time.perf_counter()
            interpreter.invoke()
            times.append(1000 * (time.perf_counter() - start))
        return statistics.median(times)

    def ours(repeat: int) -> dict[str, float]:
        command = [peers.our_program("tosakit"), "run", model, "-i", *inputs]
        flags = ["--threads", "1", "--repeat", str(repeat), "--json"]
        return dict(
            json.loads(subprocess.run([*map(str, command), *flags], capture_output=True, check=True).stdout)
        )

    repeat = min(max(int(ROUND_MS / ours(3)["median_ms"]), 3), 10000)
    results = [{"litert_ms": theirs(), **ours(repeat)} for _ in range(rounds)]
    litert, inference, opening, first = (
        statistics.median(result[key] for result in results)
        for key in ("litert_ms", "median_ms", "open_ms", "first_ms")
    )
    return (
        f"| `{folder.name}` | {litert:.3f} | {inference:.3f} | {litert / inference:.1f}x "
        f"| {opening:.2f} | {opening / inference:.2f} | {first:.2f} |"
    )


def commands_on(folder: Path, out: str) -> dict[str, list[str]]:
    model = str(folder / "model.tflite")
    running = [model, "--inputs", str(folder), "--threads", "1"]
    return {
        "run": ["run", *running, "-o", out],
        "run --dump": ["run", *running, "--dump", out],
        "inspect": ["inspect", model],
        "convert": ["convert", model, "-o", f"{out}/model.tosa"],
        "diff": ["diff", *running, f"{out}/model.tosa"],
        "golden": ["golden", *running, "-o", out],
        "golden --layers": ["golden", *running, "--layers", "-o", out],
    }


def time_commands(folder: Path, rounds: int) -> list[str]:
    tosakit = str(peers.our_program("tosakit"))
    with tempfile.TemporaryDirectory() as out:
        return [
            f"| `{name}` | {median_times([[tosakit, *command]], rounds)[0]:.1f} ms "
            f"| {peak_megabytes([tosakit, *command]):.0f} MB |"
            for name, command in commands_on(folder, out).items()
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="each with model.tflite and run00_inK.npy")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--commands", action="store_true", help="time each command as a whole process instead"
    )
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    if arguments.commands:
        for folder in arguments.folders or [DATA / "mobilenet_v2_int8"]:
            print(
                f"| `{folder.name}` | Time | Peak memory |",
                "|---|---|---|",
                *time_commands(folder, arguments.rounds),
                sep="\n",
            )
        return
    print("| Model | LiteRT, ms | tosakit, ms | Speed-up | Open, ms | Open, in inferences | First run, ms |")
    print("|---" * 7 + "|")
    for folder in arguments.folders or sorted(DATA.iterdir()):
        print(compare_inference(folder, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
