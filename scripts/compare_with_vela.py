"""Runs what Vela compiles in the simulator, and compares the outputs with those of the source model.

.venv/bin/python -m scripts.compare_with_vela networks   # The recorded models, in every setting.
.venv/bin/python -m scripts.compare_with_vela random --count 1000
"""

import argparse
import collections
import itertools
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scripts import peers
from scripts.vela_faults import suspects
from scripts.vela_peer import Setting, all_settings, compile_model, quantized_models

NETWORKS = peers.ROOT.parent / "shared" / "data" / "tflite"
PYTHON_CORE = "--debug-force-legacy-core"
EXACT = "exact"
OLDER_ROUNDING = "exact, with the rounding that TFLite had before LiteRT 2"


def tosakit(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [peers.our_program("tosakit"), *arguments]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)


def largest_error(case: Path, folder: Path) -> float:
    """Of the outputs in `folder`, against the expected ones in `case`."""
    errors = []
    for path in case.glob("run*_out*.npy"):
        found, expected = np.load(folder / path.name), np.load(path)
        # Raw output pads shapes with ones.
        if found.dtype != expected.dtype or found.squeeze().shape != expected.squeeze().shape:
            return math.inf
        errors.append(np.abs(found.ravel().astype(float) - expected.ravel()).max(initial=0))
    return float(max(errors))


@dataclass(frozen=True)
class Trial:
    name: str
    case: Path  # It holds model.tflite, and the inputs and expected outputs of consecutive runs.
    setting: Setting

    def compiled(self, *flags: str) -> Path | None:
        return compile_model(
            self.case / "model.tflite", replace(self.setting, extra=self.setting.extra + flags)
        ).file

    def matches_interpreter(self, *flags: str) -> bool:
        return (
            tosakit(
                "diff", self.case / "model.tflite", self.compiled(*flags), "--inputs", self.case
            ).returncode
            == 0
        )

    def blame(self, account: str) -> str | None:
        """A known fault, which counts only if the model is exact once its operators are kept on the CPU."""
        core = "python" if PYTHON_CORE in self.setting.extra else "regor"
        found = suspects((self.case / "model.tflite").read_bytes(), core, account)
        for fault in found.values():
            if core == "python" or not fault.separable:  # The Python core has no --ignore-ops.
                return fault.name
        for count in range(1, len(found) + 1):
            for names in itertools.combinations(found, count):
                if self.matches_interpreter("--ignore-ops", ",".join(names)):
                    return found[names[0]].name
        return None

    def judge(self) -> tuple[str | None, str]:
        """What kind of outcome it has, if that is explained, and what happened."""
        with tempfile.TemporaryDirectory() as folder:
            result = tosakit("run", self.compiled(), "--inputs", self.case, "-o", folder)
            # After an overlap in the arena there are outputs all the same, and they must be right.
            error = largest_error(self.case, Path(folder)) if any(Path(folder).iterdir()) else 0
        if error == 0 and result.returncode == 0:
            return EXACT, ""
        account = f"differs by {error:g}." if error > 0 else result.stderr.strip()
        return OLDER_ROUNDING if self.matches_interpreter() else self.blame(account), account


def network_trials(cases: Iterable[Path], settings: list[Setting]) -> Iterator[Trial]:
    return (Trial(case.name, case, setting) for case, setting in itertools.product(cases, settings))


def random_trials(first_seed: int) -> Iterator[Trial]:
    """Leaves out the models of which Vela gives nothing to the NPU. Each lasts until the next is taken."""
    from scripts.tflite_models.cases import QUANTIZED, random_model
    from scripts.tflite_models.litert import reference_outputs

    settings = list(all_settings())
    for seed in itertools.count(first_seed):
        case, random = random_model(seed, QUANTIZED), np.random.default_rng(seed)
        setting = settings[random.integers(len(settings))]
        if random.integers(5) == 0:
            setting = replace(setting, extra=(PYTHON_CORE,))
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(f"seed {seed}, {case.label}", case.save(Path(folder)).parent, setting)
            compiled = trial.compiled()
            if compiled is None or b"ethos-u" not in compiled.read_bytes() or not case.runs[0]:
                continue
            for run, outputs in enumerate(reference_outputs(case.model, case.runs)):
                for index, output in enumerate(outputs):
                    np.save(trial.case / f"run{run:02}_out{index}.npy", output)
            yield trial


def judge(trials: Iterable[Trial], verbose: bool = False) -> tuple[collections.Counter[str], list[str]]:
    """How many are exact or show each known fault of Vela's, and a line for each of the rest."""
    counts: collections.Counter[str] = collections.Counter()
    unexplained = []
    for trial in trials:
        kind, account = trial.judge()
        line = f"{trial.name}, {trial.setting}: {account}"
        if kind is None:
            unexplained.append(line)
            continue
        counts[kind] += 1
        if verbose and kind != EXACT:
            print(f"[{kind}] {line}", flush=True)
    return counts, unexplained


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=["networks", "random"])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help="of random models that use the NPU")
    parser.add_argument("--python-core", action="store_true", help="for the networks")
    parser.add_argument("--verbose", action="store_true", help="list the explained exceptions too")
    arguments = parser.parse_args()
    if arguments.suite == "random":
        trials: Iterable[Trial] = itertools.islice(random_trials(arguments.first), arguments.count)
    else:
        settings = [replace(s, extra=(PYTHON_CORE,) if arguments.python_core else ()) for s in all_settings()]
        trials = network_trials(quantized_models(NETWORKS), settings)
    counts, unexplained = judge(trials, arguments.verbose)
    print(*unexplained, *(f"{count:5} {name}" for name, count in counts.most_common()), sep="\n")
    print(f"{len(unexplained):5} unexplained")
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
