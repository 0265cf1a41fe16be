"""A stand-in for the module `tosa_reference_model` of Arm's tosa-tools."""

import logging
import sys
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias

from tosakit._arrays import Array
from tosakit._native import PreparedGraph
from tosakit.errors import Error

__all__ = ["GraphStatus", "ThreadingPolicy", "clear_cache", "run"]


class GraphStatus(IntEnum):
    TOSA_VALID = 0
    TOSA_UNPREDICTABLE = 1
    TOSA_ERROR = 2


class ThreadingPolicy(IntEnum):
    AUTOMATIC = 0
    INHERIT = 1


@dataclass(frozen=True)
class _Log:
    level: int
    subjects: frozenset[str]
    dump_intermediates: bool
    fp_format: str
    write: Callable[[str], object]


_Key: TypeAlias = tuple[bytes, str, bool, bool]

_VALID = GraphStatus.TOSA_VALID
_LEVELS = ("NONE", "INFO", "IFACE", "LOW", "MED", "HIGH")
_SUBJECTS = frozenset(("CONFIG", "GT", "OP"))
_MOST_GRAPHS = 256
_MOST_BYTES = 256 << 20

# Least recently used first. A call takes its graph out while it runs, so threads never share one.
_prepared: OrderedDict[_Key, PreparedGraph] = OrderedDict()
_unweighed_bytes = 0


def clear_cache() -> None:
    """Frees the graphs that `run` keeps prepared."""
    _prepared.clear()


def _make_room(size: int) -> None:
    """Weighing the graphs takes longer than a small call, so it waits until many bytes are added."""
    global _unweighed_bytes
    _unweighed_bytes += size
    if _unweighed_bytes > _MOST_BYTES // 16:
        _unweighed_bytes = 0
        for key in reversed(list(_prepared)):
            size += len(key[0])
            if size > _MOST_BYTES:
                _prepared.pop(key, None)
    if len(_prepared) >= _MOST_GRAPHS:
        with suppress(KeyError):  # Other threads may have taken them all.
            _prepared.popitem(last=False)


def _log_level(verbosity: str) -> int:
    if verbosity.upper() not in _LEVELS:
        raise Error(f"verbosity: '{verbosity}' is not one of {', '.join(_LEVELS)}")
    return _LEVELS.index(verbosity.upper())


def _log_subjects(debug_mode: str | None) -> frozenset[str]:
    subjects = frozenset(debug_mode.upper().split(",") if debug_mode else ())
    if not subjects <= _SUBJECTS | {"ALL", "NONE"}:
        raise Error(f"debug_mode: '{debug_mode}' is not one of CONFIG, GT, OP, ALL")
    return _SUBJECTS if "ALL" in subjects else subjects


def run(
    tosa_binary: bytes | bytearray | memoryview,
    inputs: Sequence[Array],
    *,
    inst_id: int = 0,
    debug_filename: str | None = None,
    is_unbuffered: bool = False,
    debug_mode: str | None = None,
    verbosity: str = "NONE",
    dump_intermediates: int = 0,
    initialize_variable_tensor_from_numpy: int = 0,
    fp_format: str = "0.5",
    precise_mode: int = 0,
    bounds_mode: bool = False,
    tosa_level: str = "NONE",
    threading_policy: object = ThreadingPolicy.AUTOMATIC,
) -> tuple[list[Array], GraphStatus]:
    """Runs a graph once, with fresh variables. Each input gives its bytes, whatever its type and shape.

    A graph that cannot be read or is illegal, and an input of the wrong size, raise tosakit.Error, which is a
    ValueError. A run that is not valid gives its status and no outputs, and logs the cause.
    """
    if type(tosa_binary) is not bytes:
        tosa_binary = bytes(memoryview(tosa_binary))
    if verbosity not in _LEVELS:
        _log_level(verbosity)
    key = (tosa_binary, tosa_level, bool(precise_mode), bool(bounds_mode))
    zeroes_variables = bool(initialize_variable_tensor_from_numpy)
    if debug_mode or dump_intermediates or debug_filename:
        level, subjects = _log_level(verbosity), _log_subjects(debug_mode)
        buffering = 1 if is_unbuffered else -1
        with (
            open(debug_filename, "w", buffering, "utf-8")
            if debug_filename
            else nullcontext(sys.stderr) as file
        ):
            log = _Log(level, subjects, bool(dump_intermediates), fp_format, file.write)
            result = PreparedGraph(*key, log).run(inputs, zeroes_variables)
    else:
        graph = _prepared.pop(key, None)
        if graph is None:
            graph = PreparedGraph(*key, None)
            _make_room(len(tosa_binary))
        result = graph.run(inputs, zeroes_variables)
        _prepared[key] = graph
    if isinstance(result, list):
        return result, _VALID
    logging.getLogger("tosakit").warning("%s", result[1])
    return [], GraphStatus(result[0])
