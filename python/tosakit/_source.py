"""The forms in which models and paths are given, and the one form in which the native module takes each."""

import os
import warnings
from collections.abc import Iterable
from typing import Literal, NamedTuple, SupportsBytes, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]
ModelLike: TypeAlias = PathLike | bytes | bytearray | memoryview | SupportsBytes
Release: TypeAlias = Literal["tflite", "litert", "micro-lstm"]
Names: TypeAlias = str | Iterable[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]


class Source(NamedTuple):
    name: bytes
    data: bytes


def read(model: ModelLike) -> Source:
    """A file is read whole, so it may be rewritten while its model is in use."""
    if isinstance(model, str | os.PathLike):
        with open(model, "rb") as file:
            return Source(os.fsencode(model), file.read())
    if isinstance(loaded := getattr(model, "_source", None), Source):
        return loaded
    if not isinstance(model, bytes | bytearray | memoryview | SupportsBytes):
        raise TypeError(f"a model is a path or bytes, not {type(model).__name__}")
    return Source(b"<bytes>", bytes(model))


def path(value: PathLike | None) -> bytes:
    encoded = os.fsencode(value or "")
    if b"\0" in encoded:
        raise ValueError(f"{value!r} has a null byte")
    return encoded


def paths(values: Paths) -> list[bytes]:
    return [path(value) for value in ([values] if isinstance(values, str | os.PathLike) else values)]


def names(values: Names) -> list[str]:
    return values.split(",") if isinstance(values, str) else list(values)


def system(config: Paths, system_config: str, memory_mode: str) -> dict[str, object]:
    return {"config": paths(config), "system_config": system_config, "memory_mode": memory_mode}


def warn(notes: Iterable[str], stacklevel: int = 3) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=stacklevel)
