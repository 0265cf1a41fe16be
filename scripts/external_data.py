"""Cases whose constants lie after the FlatBuffer, as they must in a file over 2 GB."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from scripts import peers
from scripts.json_case import JsonCase

DATA_START = 1 << 20
ELEMENT_SIZES = {"INT8": 1, "BF16": 2, "FP32": 4}


@dataclass
class ExternalCase(JsonCase):
    constant_bytes: int = 0

    def external(self, tosa_type: str, shape: tuple[int, ...]) -> str:
        size = math.prod(shape) * ELEMENT_SIZES[tosa_type]
        name = self.declare(tosa_type, shape, offset=DATA_START + self.constant_bytes, size=size)
        self.constant_bytes += size
        return self.operator("CONST", [], name)

    def write_binary(self, arm: peers.ArmTools, folder: Path, data: Iterable[bytes]) -> Path:
        """`data` is the bytes of every external constant, in order and in any pieces."""
        descriptor = self.write(folder, tosa_file="graph.tosa")
        arm.write_binary(folder / "graph.json")
        with (folder / "graph.tosa").open("r+b") as file:
            file.seek(DATA_START)
            file.writelines(data)
        return descriptor
