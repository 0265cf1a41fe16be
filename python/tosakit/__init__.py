"""Runs, inspects, converts and compiles TOSA, TFLite and Ethos-U models, and tests TOSA implementations."""

from tosakit import _native
from tosakit._arrays import TensorInfo
from tosakit.compiler import CompiledModel, PlacedOperator, compile, simulate
from tosakit.conformance import Case, CaseResult, Results, conform
from tosakit.errors import Error, IllegalGraphError, UnpredictableError
from tosakit.files import convert, describe, inspect
from tosakit.model import Layer, Model, Trace, load
from tosakit.programs import command
from tosakit.stand_ins import use_stand_ins

__version__: str = _native.version

__all__ = [
    "Case",
    "CaseResult",
    "CompiledModel",
    "Error",
    "IllegalGraphError",
    "Layer",
    "Model",
    "PlacedOperator",
    "Results",
    "TensorInfo",
    "Trace",
    "UnpredictableError",
    "command",
    "compile",
    "conform",
    "convert",
    "describe",
    "inspect",
    "load",
    "simulate",
    "use_stand_ins",
]
