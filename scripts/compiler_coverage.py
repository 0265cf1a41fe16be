"""How much of a suite `tosakit compile` puts on the NPU, and the cases on which Vela does better.

Vela gets each valid case that is not wholly on our NPU. It does better if it compiles the whole case to a
stream that gives the interpreter's outputs.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from scripts import peers
from scripts.vela_peer import Setting, compile_model

TOSAKIT = peers.our_program("tosakit")
SETTING = Setting(extra=("--output-format", "raw"))


def tosakit(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [TOSAKIT, *arguments], capture_output=True, text=True, errors="replace", check=False
    )


def vela_is_exact(folder: Path, descriptor: dict[str, Any]) -> bool:
    model = folder / descriptor["tosa_file"]
    compiled = compile_model(model, SETTING).file
    inputs = [argument for name in descriptor["ifm_file"] for argument in ("-i", folder / name)]
    return compiled is not None and tosakit("diff", model, compiled, *inputs).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="from `tosakit generate`, or Arm's")
    parser.add_argument("--vela", action="store_true", help="also try Vela")
    arguments = parser.parse_args()

    operators: Counter[str] = Counter()
    cases: Counter[str] = Counter()
    for path in sorted(arguments.suite.rglob("desc.json")):
        descriptor = json.loads(path.read_text())
        if descriptor.get("expected_failure"):
            continue
        check = tosakit("compile", path.parent / descriptor["tosa_file"], "--check")
        reasons = re.findall(r"(\d+) on the CPU because (.*)", check.stdout)
        operators["on the NPU"] += sum(map(int, re.findall(r"^(\d+) of", check.stdout)))
        for count, reason in reasons:
            operators[reason] += int(count)
        cases[
            "partly or wholly on the CPU"
            if reasons
            else "refused"
            if check.returncode
            else "wholly on the NPU"
        ] += 1
        if reasons and arguments.vela and vela_is_exact(path.parent, descriptor):
            cases["that Vela compiles wholly and exactly, and we do not"] += 1
            print(f"{path.parent}: {reasons[0][1]}", flush=True)
    for kind, count in cases.most_common():
        print(f"{count:7} cases {kind}")
    for reason, count in operators.most_common():
        print(f"{count:7} operators ({count / operators.total():.1%}) {reason}")


if __name__ == "__main__":
    main()
