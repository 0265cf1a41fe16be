"""A stand-in for `ethosu.vela.vela`."""

import sys
from collections.abc import Sequence

from tosakit.programs import command


def main(argv: Sequence[str] | None = None) -> int:
    """Compiles as `tosakit compile` does, which takes Vela's flags and writes Vela's files.

    Where Vela would return 1 or end the process, this raises tosakit.Error.
    """
    print(command("compile", *(sys.argv[1:] if argv is None else argv)), end="")
    return 0
