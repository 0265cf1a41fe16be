"""The programs that come with the package."""

import os
import subprocess
import sys
from pathlib import Path

from tosakit import _native
from tosakit.errors import Error, error_for

BIN_DIR = Path(_native.__file__).parent / "bin"


def command(*arguments: str | int | os.PathLike[str]) -> str:
    """Runs `tosakit` with these arguments, and gives what it printed. Raises Error unless it succeeds."""
    words = [str(word) if isinstance(word, int) else os.fspath(word) for word in arguments]
    result = subprocess.run(
        [BIN_DIR / "tosakit", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        check=False,
    )
    if result.returncode < 0:
        raise Error(f"tosakit ended by signal {-result.returncode}\n{result.stderr}".strip())
    if result.returncode != 0:
        raise error_for(result.returncode, (result.stdout + result.stderr).strip())
    sys.stderr.write(result.stderr)
    return result.stdout
