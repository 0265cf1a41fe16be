"""Loading and running a model of any format."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike

from tosakit import _native, _source
from tosakit._arrays import Array, TensorInfo
from tosakit.errors import Error

CustomOp: TypeAlias = Callable[[list[Array], bytes], Array | Sequence[Array]]
"""Takes a CUSTOM operator's inputs and its attribute bytes, and gives its outputs."""

Input: TypeAlias = ArrayLike | Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Layer:
    """The output of one operator of the model's file."""

    operator: str
    info: TensorInfo
    value: Array


@dataclass(frozen=True)
class Trace:
    outputs: list[Array]
    layers: dict[str, Layer]
    """In the order in which they were computed, by the IDs that `tosakit run --dump` gives them."""


class Model:
    """A model that is ready to run, from `load`. It keeps its variables from run to run.

    Threads may share a model, and then take turns. Separate models run at once.
    """

    def __init__(self, source: _source.Source, native: _native.Model) -> None:
        self._source = source
        self._native = native
        self._lock = threading.RLock()
        self._is_running = False
        self._notes_given = 0
        self.inputs: tuple[TensorInfo, ...] = tuple(native.inputs())
        self.outputs: tuple[TensorInfo, ...] = tuple(native.outputs())
        self.is_compiled: bool = native.is_compiled()
        """Whether any of it runs on the simulated Ethos-U."""

    def run(self, *inputs: Input) -> list[Array]:
        """Takes an array for each input, or a mapping by name. A failed run changes no variable."""
        return self._run(inputs, traces=False).outputs

    def trace(self, *inputs: Input) -> Trace:
        """A run that also keeps the output of every operator."""
        return self._run(inputs, traces=True)

    def random_inputs(self, seed: int = 0, run: int = 0) -> list[Array]:
        """Those that `tosakit run --seed` uses for this run."""
        return self._native.random_inputs(seed, run)

    @property
    def variables(self) -> dict[str, Array | None]:
        """A copy of each variable, or None for one that has no value yet."""
        with self._turn():
            return self._native.variables()

    def set_variable(self, name: str, value: ArrayLike) -> None:
        with self._turn():
            self._native.set_variable(name, value)

    def reset(self) -> None:
        """Gives the variables their initial values again."""
        with self._turn():
            self._native.reset()

    def __bytes__(self) -> bytes:
        return self._source.data

    def __repr__(self) -> str:
        def listed(ports: Sequence[TensorInfo]) -> str:
            return ", ".join(f"{port.dtype}{list(port.shape)}" for port in ports)

        name = self._source.name.decode(errors="replace")
        return f"<tosakit.Model {name}: ({listed(self.inputs)}) -> ({listed(self.outputs)})>"

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self._is_running:
                raise Error("a model cannot be used from within its own run")
            try:
                self._is_running = True
                yield
            finally:
                self._is_running = False

    def _run(self, inputs: Sequence[Input], traces: bool) -> Trace:
        arrays = self._in_order(inputs)
        with self._turn():
            outputs, layers = self._native.run(arrays, traces)
            notes = self._native.notes()[self._notes_given :]
            self._notes_given += len(notes)
        _source.warn(notes, stacklevel=4)
        return Trace(outputs, {key: Layer(operator, info, value) for key, operator, info, value in layers})

    def _in_order(self, inputs: Sequence[Input]) -> list[ArrayLike]:
        arrays = [value for value in inputs if not isinstance(value, Mapping)]
        if len(arrays) == len(inputs):
            return arrays
        named, names = inputs[0], [port.name for port in self.inputs]
        if len(inputs) != 1 or not isinstance(named, Mapping):
            raise TypeError("give an array for each input, or else one mapping")
        if set(named) != set(names):
            raise Error(f"the inputs are {names}, and {list(named)} were given")
        return [named[name] for name in names]


def load(
    model: _source.ModelLike,
    *,
    threads: int = 1,
    kernels: str = "tuned",
    level: str = "NONE",
    precise: bool = False,
    match: _source.Release = "tflite",
    input_shapes: Sequence[Sequence[int]] = (),
    max_loop_iterations: int | None = None,
    custom_ops: Mapping[tuple[str, str], CustomOp] | None = None,
    custom_op_libraries: _source.Paths = (),
) -> Model:
    """Opens a .tosa, .json, .tflite or .npz, as a path or as bytes. What is compiled runs in the simulator.

    Args:
        threads: 0 means one for each CPU. Neither it nor `kernels`, which may be "literal", changes a result.
        level: "EIGHTK" applies that level's limits.
        precise: Computes and returns floats as float64.
        match: Whose rounding a .tflite gets.
        input_shapes: One for each input, if the model has dynamic axes.
        custom_ops: Functions for CUSTOM operators, by domain and name.
        custom_op_libraries: Shared libraries of them.
    """
    for key in custom_ops or ():
        if not isinstance(key, tuple) or [type(part) for part in key] != [str, str]:
            raise TypeError(f"custom_ops: {key!r} is not a domain and a name")
    source = _source.read(model)
    options = {
        "threads": threads,
        "kernels": kernels,
        "level": level,
        "precise": precise,
        "match": match,
        "input_shapes": input_shapes,
        "max_loop_iterations": max_loop_iterations,
        "custom_ops": dict(custom_ops or {}),
        "custom_op_libraries": _source.paths(custom_op_libraries),
    }
    loaded = Model(source, _native.Model(source, options))
    shapes = [port.shape for port in loaded.inputs]
    if input_shapes and shapes != [tuple(shape) for shape in input_shapes]:
        raise Error(f"input_shapes: the model's inputs can only be {shapes}")
    return loaded
