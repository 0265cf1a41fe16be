"""Inspecting and converting models."""

import json
from typing import Any, Literal

from tosakit import _native, _source
from tosakit.errors import Error


def inspect(
    model: _source.ModelLike, *, config: _source.Paths = (), system_config: str = "", memory_mode: str = ""
) -> dict[str, Any]:
    """What `tosakit inspect --json` prints. The keywords choose the system for a compiled model's estimates.

    A model that can be read is described whatever its faults: see "valid", "unsupported" and "hazard".
    """
    system = _source.system(config, system_config, memory_mode)
    summary: dict[str, Any] = json.loads(_native.inspect(_source.read(model), "json", system))
    return summary


def describe(
    model: _source.ModelLike, form: Literal["summary", "operators", "dot", "commands"] = "summary"
) -> str:
    """The text that `tosakit inspect` prints, without a flag or with the one of this name."""
    if form not in ("summary", "operators", "dot", "commands"):
        raise Error(f"form: '{form}' is not one of summary, operators, dot, commands")
    return _native.inspect(_source.read(model), form, _source.system((), "", ""))


def convert(
    model: _source.ModelLike,
    output: _source.PathLike | None = None,
    *,
    batch: int | None = None,
    match: _source.Release = "tflite",
) -> bytes:
    """Gives the model as current TOSA, and writes that to `output`, whose name chooses .tosa or .json."""
    if batch is not None and not 0 < batch < 2**31:
        raise Error(f"batch: {batch} is not from 1 to {2**31 - 1}")
    options = {"batch": batch or 0, "match": match}
    data, notes = _native.convert(_source.read(model), _source.path(output or "result.tosa"), options)
    if output is not None:
        _native.write_file(_source.path(output), data)
    _source.warn(notes)
    return data
