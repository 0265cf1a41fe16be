import os
import subprocess
from pathlib import Path

import pytest

from scripts import peers

ROOT = Path(__file__).resolve().parents[1]


def missing(what):
    """Skips a test that needs something optional, unless CI has promised it."""
    if os.environ.get("TOSAKIT_REQUIRE_PEERS"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session")
def shared():
    """The folder of recorded data, which is not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        missing("../shared")
    return folder


@pytest.fixture(scope="session")
def arm():
    """Arm's TOSA tools."""
    return peers.find_arm_tools() or missing("tosa-tools from PyPI")


@pytest.fixture(scope="session")
def need_module():
    """Imports a peer's module."""

    def need(name):
        try:
            return __import__(name, fromlist=["_"])
        except ImportError:
            return missing(f"the Python module {name}")

    return need


@pytest.fixture(scope="session")
def program():
    """Runs one of our programs, which must never end by a signal."""

    def run(name, *arguments, **options):
        command = [peers.our_program(name), *map(str, arguments)]
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False, **options
        )
        assert result.returncode >= 0, f"{name} ended by signal {-result.returncode}"
        return result

    return run
