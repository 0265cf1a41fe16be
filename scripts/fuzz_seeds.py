"""Writes the first inputs of each fuzzer into FOLDER/NAME, from our own generators and compiler."""

import argparse
import itertools
import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np

from scripts import peers
from scripts.tflite_models.cases import random_model
from scripts.vela_peer import ACCELERATORS

LARGEST = 16384
TFLITE_MODELS = 400


def tosakit(*arguments: str | Path) -> bool:
    return subprocess.run([peers.our_program("tosakit"), *arguments], capture_output=True).returncode == 0


class Seeds:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.numbers = itertools.count()
        self.accelerators = itertools.cycle(ACCELERATORS)

    def add(self, fuzzer: str, data: bytes) -> None:
        if len(data) <= LARGEST:
            (self.folder / fuzzer).mkdir(exist_ok=True)
            (self.folder / fuzzer / str(next(self.numbers))).write_bytes(data)

    def add_compiled(self, model: Path, fuzzer: str) -> None:
        flags = ("--accelerator-config", f"ethos-{next(self.accelerators)}")
        compiled, raw = self.folder / f"compiled{model.suffix}", self.folder / "compiled.npz"
        if fuzzer and tosakit("compile", model, "-o", compiled, *flags):
            self.add(fuzzer, compiled.read_bytes())
        if tosakit("compile", model, "-o", raw, *flags):
            self.add("npz", raw.read_bytes())
            with np.load(raw) as arrays:
                commands, weights = arrays["cmd_data"].tobytes(), arrays["weight_data"].tobytes()
            self.add("npu_commands", min(len(commands), 65535).to_bytes(2, "little") + commands + weights)
            self.add("npu_weights", weights)

    def add_case(self, case: Path, suite: Path) -> None:
        self.add("descriptor", f"{case.relative_to(suite)}\n".encode() + (case / "desc.json").read_bytes())
        for file in sorted(case.glob("*.npy"))[:1]:
            self.add("tosa_npy", file.read_bytes())
        graph, as_json = case / "test.tosa", self.folder / "graph.json"
        self.add("tosa_binary", graph.read_bytes())
        if tosakit("convert", graph, "-o", as_json):
            self.add("tosa_json", json.dumps(json.loads(as_json.read_text())).encode())
        self.add_compiled(graph, "")

    def add_generated(self) -> None:
        suite = self.folder / "suite"
        if not tosakit("generate", "-o", suite, "--graphs", "200", "--tosa-version", "1.1"):
            raise SystemExit("tosakit generate failed")
        for index, descriptor in enumerate(sorted(suite.rglob("desc.json"))):
            case = descriptor.parent
            if index % 8 == 0 and sum(file.stat().st_size for file in case.iterdir()) <= LARGEST:
                self.add_case(case, suite)
            else:
                shutil.rmtree(case)
        for seed in range(TFLITE_MODELS):
            model = self.folder / "model.tflite"
            model.write_bytes(random_model(seed).model)
            self.add("tflite", model.read_bytes())
            self.add_compiled(model, "tflite")

    def add_old_versions(self, data: Path) -> None:
        for file in sorted(data.glob("examples/0.*/*")):
            if file.suffix in (".tosa", ".json"):
                self.add("tosa_binary" if file.suffix == ".tosa" else "tosa_json", file.read_bytes())
        with tarfile.open(data / "operators-0.80.tar.xz") as archive:
            for member in archive:
                if member.name.endswith(".tosa") and (graph := archive.extractfile(member)):
                    self.add("tosa_binary", graph.read())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True)
    seeds = Seeds(folder)
    seeds.add_generated()
    if (recorded := Path(__file__).resolve().parents[2] / "shared/data/tosa").is_dir():
        seeds.add_old_versions(recorded)


if __name__ == "__main__":
    main()
