"""Compiles models with Arm's Vela for tests and benchmarks, and keeps the results between runs.

`python -m scripts.vela_peer FOLDER` fills the cache for every FOLDER/*/model.tflite that is quantized.
"""

import csv
import hashlib
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

ACCELERATORS = ("u55-32", "u55-64", "u55-128", "u55-256", "u65-256", "u65-512")
GOALS = ("Size", "Performance")
CACHE = Path(os.environ.get("TOSAKIT_VELA_CACHE", Path(tempfile.gettempdir()) / "tosakit-vela"))


def memory_modes(accelerator: str) -> tuple[str, ...]:
    """The U55's second port is read-only, so Vela refuses to put its arena there."""
    shared = ("Sram_Only", "Shared_Sram")
    return shared if accelerator.startswith("u55") else (*shared, "Dedicated_Sram_384KB")


@dataclass(frozen=True)
class Setting:
    accelerator: str = "u55-128"
    goal: str = "Performance"
    memory_mode: str = "Shared_Sram"
    extra: tuple[str, ...] = ()
    system: str | None = None

    @property
    def system_config(self) -> str:
        standard = "Ethos_U55_High_End_Embedded" if "u55" in self.accelerator else "Ethos_U65_High_End"
        return self.system or standard

    def system_flags(self) -> list[str]:
        """The flags that `tosakit inspect` shares with Vela."""
        return ["--system-config", self.system_config, "--memory-mode", self.memory_mode]

    def flags(self) -> list[str]:
        target = ["--accelerator-config", f"ethos-{self.accelerator}", "--optimise", self.goal]
        return [*target, "--config", "Arm/vela.ini", *self.system_flags(), *self.extra]

    def __str__(self) -> str:
        return " ".join([self.accelerator, self.goal, self.memory_mode, *self.extra])


def all_settings() -> Iterator[Setting]:
    for accelerator in ACCELERATORS:
        for goal in GOALS:
            for mode in memory_modes(accelerator):
                yield Setting(accelerator, goal, mode)


@dataclass(frozen=True)
class Compiled:
    folder: Path

    @property
    def file(self) -> Path | None:
        """None if Vela failed."""
        return next(self.folder.glob("*_vela*.*"), None)

    @property
    def log(self) -> str:
        return (self.folder / "log.txt").read_text(errors="replace")

    @property
    def summary(self) -> dict[str, str]:
        with next(self.folder.glob("*_summary_*.csv")).open() as file:
            return next(csv.DictReader(file))


def _run_vela(arguments: list[str], log: Path) -> None:
    from ethosu.vela import vela

    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
        sys.stdout = sys.stderr = file
        vela.main(arguments)


def compile_model(model: Path, setting: Setting) -> Compiled:
    # Imported before the fork, so that it is paid for once. The fork survives Vela's crashes.
    from ethosu.vela import vela  # noqa: F401

    key = hashlib.sha256(model.read_bytes() + " ".join(setting.flags()).encode()).hexdigest()[:24]
    folder = CACHE / metadata.version("ethos-u-vela") / key
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(dir=folder.parent))
        arguments = [str(model), *setting.flags(), "--verbose-performance", "--output-dir", str(staging)]
        process = multiprocessing.get_context("fork").Process(
            target=_run_vela, args=(arguments, staging / "log.txt")
        )
        process.start()
        process.join()
        if not folder.is_dir():
            staging.rename(folder)
    return Compiled(folder)


def quantized_models(folder: Path) -> list[Path]:
    """The folders of the quantized models, smallest first."""
    cases = [model.parent for model in folder.glob("*/model.tflite") if "fp32" not in model.parent.name]
    return sorted(cases, key=lambda case: sum(file.stat().st_size for file in case.iterdir()))


if __name__ == "__main__":
    for case in quantized_models(Path(sys.argv[1])):
        failed = [str(s) for s in all_settings() if compile_model(case / "model.tflite", s).file is None]
        print(case.name, "failed: " + ", ".join(failed) if failed else "compiled", flush=True)
