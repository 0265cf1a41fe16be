"""SRAM, cycles, flash and compile time of `tosakit compile` over Vela's.

`tosakit inspect` measures both results. Times are of the whole process, and the two compilers take turns.
With Performance, our --sram-budget is the SRAM that Vela's result uses.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from scripts import peers
from scripts.vela_peer import ACCELERATORS, GOALS, Setting

TOSAKIT = str(peers.our_program("tosakit"))
OURS, VELA = [TOSAKIT, "compile"], [sys.executable, "-m", "ethosu.vela"]
DATA = peers.ROOT.parent / "shared" / "data"
TRAINED = (
    "ad01_int8",
    "kws_int8",
    "micro_speech_int8",
    "mnist_lstm_int8",
    "okay_nabu_streaming",
    "vad_streaming",
    "resnet8_int8",
    "vww_int8",
    "person_detect_int8",
    "mobilenet_v1_025_uint8",
    "mobilenet_v2_int8",
    "movenet_int8",
    "deeplabv3_uint8",
)
SETTINGS = (
    Setting("u55-128", "Size"),
    Setting("u55-128", "Performance"),
    Setting("u65-256", "Performance", "Dedicated_Sram_384KB"),
)
COLUMNS = ("SRAM KiB", "Kilocycles", "Flash KiB", "Compile ms")


class Result(NamedTuple):
    sram_bytes: int
    cpu_operators: int
    figures: tuple[float, ...]  # For each of COLUMNS.


def measure(compiler: list[str], model: Path, setting: Setting, *flags: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(
            [*compiler, str(model), *setting.flags(), *flags, "--output-dir", folder],
            capture_output=True,
            check=True,
        )
        seconds = time.perf_counter() - start
        compiled = str(next(Path(folder).glob("*_vela.*")))
        command = [TOSAKIT, "inspect", compiled, "--json", *setting.system_flags()]
        found = json.loads(subprocess.run(command, capture_output=True, check=compiler is OURS).stdout)
    flash = found["flash_bytes"] + found["command_bytes"]
    figures = (found["sram_bytes"] / 1024, found["cycles"] / 1000, flash / 1024, 1000 * seconds)
    return Result(found["sram_bytes"], found["cpu_operators"], figures)


def measure_within(model: Path, setting: Setting, other: Result) -> Result:
    budget = ["--sram-budget", str(other.sram_bytes)] if setting.goal == "Performance" else []
    return measure(OURS, model, setting, *budget)


def print_table(models: list[Path], setting: Setting) -> None:
    is_tosa = models[0].suffix == ".tosa"
    title = "TOSA / TFLite" if is_tosa else "ours / Vela's"
    print(f"\n{setting}: {title}\n")
    print(f"| Model | {' | '.join(COLUMNS)} | On the CPU |\n|---|{'--:|' * (len(COLUMNS) + 1)}")
    rows = []
    for model in models:
        twin = DATA / "tflite" / model.parent.name / "model.tflite"
        other = measure(OURS, twin, setting) if is_tosa else measure(VELA, model, setting)
        ours = measure_within(model, setting, other)
        pairs = list(zip(ours.figures, other.figures, strict=True))
        # Work that is left to the CPU is in none of the figures, so leaving more of it gains nothing.
        best = 1 if ours.cpu_operators > other.cpu_operators else 0
        rows.append([max(a / b if b else 1, best) for a, b in pairs])
        cells = " | ".join(f"{a:.1f} / {b:.1f}" for a, b in pairs)
        print(f"| {model.parent.name} | {cells} | {ours.cpu_operators} / {other.cpu_operators} |", flush=True)
    for name, summary in (("Geometric mean", statistics.geometric_mean), ("Worst", max)):
        print(f"| {name} | {' | '.join(f'{summary(column):.3f}' for column in zip(*rows, strict=True))} | |")


def find_models(kind: str, folder: Path) -> list[Path]:
    if kind == "trained":
        return [DATA / "tflite" / name / "model.tflite" for name in TRAINED]
    if kind == "tosa":
        return sorted((DATA / "tosa" / "networks-1.0").glob("*_int8/*.tosa"))
    if kind in ("built", "held-out"):
        from scripts.tflite_models import architectures

        makers = architectures.DEVELOPMENT if kind == "built" else architectures.HELD_OUT
        return architectures.write_all(folder, makers)
    return sorted(Path(kind).glob("*/model.tflite")) or sys.exit(f"{kind} has no NAME/model.tflite")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models",
        default="trained",
        help="trained; built or held-out, with random weights; tosa, beside the same as .tflite; or a folder",
    )
    parser.add_argument("--accelerator", choices=ACCELERATORS, help="any of these three picks one setting")
    parser.add_argument("--goal", choices=GOALS)
    parser.add_argument("--memory-mode")
    arguments = parser.parse_args()
    chosen = {key: value for key, value in vars(arguments).items() if value and key != "models"}
    with tempfile.TemporaryDirectory() as folder:
        models = find_models(arguments.models, Path(folder))
        for setting in [Setting(**chosen)] if chosen else SETTINGS:
            print_table(models, setting)


if __name__ == "__main__":
    main()
