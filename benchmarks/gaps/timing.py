"""Times one case through each interface, and Arm's model beside it. Each time is the least of several."""

import json
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.gaps.table import Row
from benchmarks.reference_model import command_for, milliseconds
from scripts import peers


def json_output(*command: object) -> Any:
    return json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)


def cpu_milliseconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    milliseconds(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def best_call(work: Callable[[], object], budget_ms: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget_ms:
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return min(times)


class Timer:
    def __init__(self, scratch: Path, rounds: int) -> None:
        self.scratch, self.rounds = scratch, rounds
        self.arm = peers.require_arm_tools()
        self.program = peers.build_dir() / "benchmarks" / "time_case"
        self.rates = json_output(self.program, "--rates")
        peers.use_built_package()
        self.package = import_module("tosakit")

    def in_python(self, model: Path, files: list[Path], precise: bool = False, budget_ms: float = 5) -> float:
        loaded = self.package.load(model, precise=precise)
        inputs = [np.load(file) for file in files]
        return best_call(lambda: loaded.run(*inputs), budget_ms)

    def with_interfaces(self, row: Row, case: Path, precise: bool = False) -> Row:
        """Adds the time of one run through C++ and Python, and memcpy's as the limit."""
        fields = json.loads((case / "desc.json").read_text())
        python = self.in_python(
            case / fields["tosa_file"], [case / file for file in fields["ifm_file"]], precise
        )
        cpp = self.in_cpp(case, *["--precise"] * precise)
        return replace(row, cpp=cpp["run_ms"], python=python, limit=cpp["memcpy_ms"])

    def in_cpp(self, case: Path, *flags: object, threads: int = 1, budget_ms: int = 10) -> Any:
        options = ["--threads", threads, "--milliseconds", budget_ms, *flags]
        return json_output(self.program, "--test_desc", case / "desc.json", *options)

    def processes(
        self, commands: list[list[str]], rounds: int = 0, clock: Callable[[list[str]], float] = milliseconds
    ) -> list[float]:
        """The commands take turns."""
        times = [[clock(command) for command in commands] for _ in range(rounds or self.rounds)]
        return [min(column) for column in zip(*times, strict=True)]

    def with_new_outputs(self, command: list[str]) -> float:
        """Some file systems write a file to disk at once if it replaces another."""
        for output in self.scratch.glob("*.npy"):
            output.unlink()
        return milliseconds(command)

    def whole(self, work: str, case: Path, flags: list[str], rounds: int = 0) -> Row:
        """Whole processes, which read the inputs and write the outputs."""
        models = (peers.our_program("tosa_reference_model"), self.arm.model)
        commands = [[*command_for(model, case, self.scratch), *flags] for model in models]
        ours, theirs = self.processes(commands, rounds, self.with_new_outputs)
        return Row(work, "Arm's process", ours / theirs, process=ours, arm_process=theirs)

    def case(self, work: str, case: Path, precise: bool = False, products: int = 0, lanes: str = "") -> Row:
        """Arm's run is the CPU time of its process without output files, less the same without evaluation."""
        flags = ["--precise_mode", "1"] if precise else []
        row = self.whole(work, case, flags)
        arm = [*command_for(self.arm.model, case, self.scratch), *flags, "--output_tensors", "0"]
        with_run, without = self.processes([arm, [*arm, "--eval", "0"]], clock=cpu_milliseconds)
        arm_run = max(with_run - without, 0)
        row = self.with_interfaces(row, case, precise)
        assert row.cpp is not None and row.limit is not None
        allowed, target = max((arm_run / 10, "10x Arm's run"), (2 * row.limit, "half of memcpy"))
        gap = row.cpp / allowed
        limit = products / self.rates["fp64" if precise else lanes] if products else row.limit
        row = replace(row, arm_run=arm_run, limit=limit)
        # A whole process must be no slower than Arm's, either.
        return row if (row.gap or 0) > max(gap, 1) else replace(row, target=target, gap=gap)
