"""SRAM, flash, cycles and compile time of `tosakit compile` beside Vela's, for each quantized model.

`tosakit inspect` measures both results. Times are of the whole process, and the two compilers take turns.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from scripts import peers
from scripts.vela_peer import ACCELERATORS, GOALS, Setting, quantized_models

TOSAKIT = str(peers.our_program("tosakit"))
COMPILERS = ([TOSAKIT, "compile"], [sys.executable, "-m", "ethosu.vela"])
COLUMNS = ("SRAM KiB", "Flash KiB", "Kilocycles", "Milliseconds", "On the CPU")


def measure(compiler: list[str], model: Path, setting: Setting) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run(
            [*compiler, str(model), *setting.flags(), "--output-dir", folder], capture_output=True, check=True
        )
        seconds = time.perf_counter() - start
        command = [TOSAKIT, "inspect", f"{folder}/model_vela.tflite", "--json", *setting.system_flags()]
        found = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    flash = found["flash_bytes"] + found["command_bytes"]
    return [
        found["sram_bytes"] / 1024,
        flash / 1024,
        found["cycles"] / 1000,
        1000 * seconds,
        found["cpu_operators"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accelerator", choices=ACCELERATORS, default="u55-128")
    parser.add_argument("--goal", choices=GOALS, default="Performance")
    parser.add_argument("--memory-mode", default="Shared_Sram")
    parser.add_argument("--models", type=Path, default=peers.ROOT.parent / "shared" / "data" / "tflite")
    arguments = parser.parse_args()
    setting = Setting(arguments.accelerator, arguments.goal, arguments.memory_mode)

    print(f"{setting}: ours / Vela's\n\n| Model | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    ratios = []
    for case in quantized_models(arguments.models):
        pairs = list(
            zip(*(measure(compiler, case / "model.tflite", setting) for compiler in COMPILERS), strict=True)
        )
        cells = [f"{ours:.1f} / {vela:.1f}" for ours, vela in pairs[:3]] + [
            f"{ours:.0f} / {vela:.0f}" for ours, vela in pairs[3:]
        ]
        print(f"| {case.name} | {' | '.join(cells)} |", flush=True)
        # Work that is left to the CPU is in none of the figures.
        if pairs[-1][0] <= pairs[-1][1]:
            ratios.append([ours / vela if vela else 1 for ours, vela in pairs[:-1]])
    means = " | ".join(f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    print(f"| Geometric mean of {len(ratios)} ratios | {means} | |")


if __name__ == "__main__":
    main()
