"""`python -m tosakit` is the `tosakit` program. --bin-dir prints the folder of all the programs."""

import os
import sys

from tosakit.programs import BIN_DIR

if sys.argv[1:] == ["--bin-dir"]:
    print(BIN_DIR)
else:
    os.execv(BIN_DIR / "tosakit", ["tosakit", *sys.argv[1:]])
