"""Reads the bytes of an ExecuTorch Ethos-U delegate: Vela's raw output, as a row of named blocks."""

import io
import struct
from typing import Any

import numpy as np

from tosakit.errors import Error
from tosakit.model import Model, load

HEADER = struct.Struct("<16sIB11x")  # The name, the size, and whether the contents are kept elsewhere.
ALIGNMENT = 16
RANK = 6


def read_blocks(stream: bytes) -> dict[str, bytes]:
    blocks: dict[str, bytes] = {}
    offset = 0
    while "vela_end_stream" not in blocks:
        raw_name, size, is_external = HEADER.unpack_from(stream, offset)
        name = raw_name.rstrip(b"\0").decode(errors="replace")
        if offset == 0 and name != "vela_bin_stream":
            raise Error("it does not begin with vela_bin_stream")
        if is_external or name.startswith("persistent"):
            raise Error(f"its block '{name}' is {'kept outside it' if is_external else 'not supported'}")
        offset += HEADER.size
        blocks[name] = stream[offset : offset + size]
        offset += size + -size % ALIGNMENT
    return blocks


def port_arrays(role: str, block: bytes) -> dict[str, Any]:
    numbers = np.frombuffer(block, "<i4")
    rows = numbers[1:].reshape(numbers[0], RANK + 3)
    columns = {
        "shape": rows[:, :RANK],
        "elem_size": rows[:, -3],
        "offset": rows[:, -2],
        "region": rows[:, -1],
    }
    return {f"{role}_{name}": column for name, column in columns.items()}


def load_delegate(stream: bytes, *, fast_scratch_size: int = 384 << 10, threads: int = 1) -> Model:
    """From a lowered module's `processed_bytes`. As in Vela's raw output, each tensor has six axes."""
    try:
        blocks = read_blocks(stream)
        arrays: dict[str, Any] = {
            "cmd_data": np.frombuffer(blocks["cmd_data"], np.uint8),
            "weight_data": np.frombuffer(blocks["weight_data"], np.uint8),
            "weight_region": 0,
            "scratch_shape": np.frombuffer(blocks["scratch_size"], "<u4"),
            "scratch_region": 1,
            "scratch_fast_shape": [fast_scratch_size],
            "scratch_fast_region": 2,
            **port_arrays("input", blocks["inputs"]),
            **port_arrays("output", blocks["outputs"]),
        }
    except (struct.error, LookupError, ValueError) as error:
        raise Error(f"the Ethos-U delegate cannot be read: {error}") from error
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    return load(archive.getvalue(), threads=threads)
