"""Command lines for Arm's generator, runner and model, and the cases of ours that its model fails.

Run on a generated suite, it checks that the model fails those cases and no others.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from scripts import peers
from scripts.arm_suite import EXTENSIONS

# Arm's model otherwise starts a debugger on each error.
QUIET = {"TOSA_MODEL_NO_BACKTRACE": "1", "OMP_NUM_THREADS": "1"}
KNOWN_FAILURES = peers.ROOT / "tests" / "verif" / "arm_failures.txt"


def generator_command(arm: peers.ArmTools, folder: Path, operators: list[str], *options: str) -> list[str]:
    return [
        str(Path(sys.executable).with_name("tosa_verif_build_tests")),
        *["-o", str(folder), "--tosa-version", "1.0.2", "--generate-lib-path", str(arm.generate_library)],
        *["--extension", *(f"tosa-ext-{name}" for name in EXTENSIONS.split())],
        *["--filter", f"^({'|'.join(operators)})$", *options],
    ]


def run_with_arm_runner(
    arm: peers.ArmTools, suite: Path, model: Path, verify: Path, jobs: int = 1
) -> tuple[int, list[str]]:
    """The number of cases that passed, and the names of the others. It writes into the suite."""
    command = [
        str(Path(sys.executable).with_name("tosa_verif_run_tests")),
        *["--recursive", "--test", str(suite), "--jobs", str(jobs), "--no-color"],
        *[
            "--ref-model-path",
            str(model),
            "--verify-path",
            str(verify),
            "--xunit-file",
            str(suite / "result.xml"),
        ],
        *[
            "--generate-lib-path",
            str(arm.generate_library),
            "--schema-path",
            str(arm.schema),
            "--flatc-path",
            str(arm.flatc),
        ],
    ]
    output = subprocess.run(command, env=QUIET, capture_output=True, errors="replace", check=True).stdout
    passed = set(re.findall(r"refmodel_sut_run: Result(?: code)? PASS (\S+)", output))
    names = [path.parent.name for path in suite.rglob("desc.json")]
    return sum(name in passed for name in names), sorted(set(names) - passed)


def is_known_failure(name: str) -> bool:
    lines = KNOWN_FAILURES.read_text().splitlines()
    matching = [line for line in lines if fnmatch(Path(name).name, line.removeprefix("!"))]
    return bool(matching) and not matching[-1].startswith("!")


def surprises(arm: peers.ArmTools, suite: Path, *options: str) -> tuple[int, list[str]]:
    """The number of cases swept with Arm's model, and those whose outcome is not the listed one."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "results.json"
        command = [str(peers.our_program("tosakit")), "conform", str(suite), "--json", str(report), *options]
        command += ["--sut-command", f"ulimit -c 0; {shlex.quote(str(arm.model))} --test_desc {{desc}}"]
        subprocess.run(command, env=QUIET, stdout=subprocess.DEVNULL, check=False)
        rows = json.loads(report.read_text())["cases"]
    return len(rows), [
        f"{row['name']} {row['outcome']} {row.get('detail', '')}"
        for row in rows
        if row["outcome"] != ("failed" if is_known_failure(row["name"]) else "passed")
    ]


if __name__ == "__main__":
    count, unexpected = surprises(peers.require_arm_tools(), Path(sys.argv[1]), *sys.argv[2:])
    print(*unexpected, f"{count} cases, {len(unexpected)} surprises", sep="\n")
    sys.exit(bool(unexpected))
