"""Compiling for the Ethos-U, and running the result in the simulator."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from tosakit import _native, _source
from tosakit._arrays import Array
from tosakit.errors import Error
from tosakit.files import inspect
from tosakit.model import Input, load


@dataclass(frozen=True)
class PlacedOperator:
    name: str
    description: str
    cpu_reason: str | None
    """Why it stays on the CPU, or None if it runs on the NPU."""


@dataclass(frozen=True)
class CompiledModel:
    """It may be given wherever a model is taken."""

    data: bytes = field(repr=False)
    format: str
    operators: tuple[PlacedOperator, ...] = field(repr=False)
    report: str = field(repr=False)
    """What `tosakit compile` prints."""
    html: str = field(repr=False)
    """The web page of `tosakit compile --html`, if it was asked for."""
    _system: dict[str, Any] = field(repr=False, compare=False)

    @property
    def cpu_operators(self) -> list[PlacedOperator]:
        return [operator for operator in self.operators if operator.cpu_reason]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """`inspect`'s result for the system that it was compiled for, with "sram_bytes" and "cycles"."""
        is_on_npu = len(self.cpu_operators) < len(self.operators)
        return inspect(self.data, **(self._system if is_on_npu else {}))

    def __bytes__(self) -> bytes:
        return self.data


def compile(
    model: _source.ModelLike,
    output: _source.PathLike | None = None,
    *,
    accelerator: str = "ethos-u55-256",
    optimise: Literal["Performance", "Size"] = "Performance",
    output_format: Literal["tflite", "raw", "tosa"] | None = None,
    config: _source.Paths = (),
    system_config: str = "",
    memory_mode: str = "",
    arena_cache_size: int | None = None,
    sram_budget: int | None = None,
    cop_format: Literal["COP1", "COP2"] = "COP1",
    separate_io_regions: bool = False,
    ignore_ops: _source.Names = (),
    match: _source.Release = "tflite",
    html: bool = False,
    threads: int = 1,
) -> CompiledModel:
    """Compiles a .tflite or TOSA model, checks it in the simulator, and writes it to any `output`.

    The keywords are the flags of `tosakit compile`. `threads` is for the check.
    """
    source = _source.read(model)
    if (
        output
        and os.path.exists(output)
        and os.path.exists(source.name)
        and os.path.samefile(source.name, output)
    ):
        raise Error(f"{output}: the result would replace the model")
    system: dict[str, Any] = _source.system(config, system_config, memory_mode)
    options = system | {
        "output": _source.path(output),
        "accelerator": accelerator,
        "optimise": optimise,
        "output_format": output_format,
        "arena_cache_size": arena_cache_size,
        "sram_budget": sram_budget,
        "cop_format": cop_format,
        "separate_io_regions": separate_io_regions,
        "ignore_ops": _source.names(ignore_ops),
        "match": match,
        "html": html,
        "threads": threads,
    }
    data, chosen_format, operators, report, page, notes = _native.compile(source, options)
    if output is not None:
        _native.write_file(_source.path(output), data)
    _source.warn(notes)
    placed = tuple(
        PlacedOperator(name, description, reason or None) for name, description, reason in operators
    )
    return CompiledModel(data, chosen_format, placed, report, page, system)


def simulate(compiled: _source.ModelLike, *inputs: Input, threads: int = 1) -> list[Array]:
    """Runs a compiled model once, whoever compiled it. `load` keeps it ready for further runs."""
    model = load(compiled, threads=threads)
    if not model.is_compiled:
        raise Error(f"{model!r} has no Ethos-U command stream; compile it first")
    return model.run(*inputs)
