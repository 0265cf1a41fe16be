"""A random model in the making."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from scripts.tflite_models.builder import Array, Model, Quant, Shape, Tensor

T = TypeVar("T")

FLOAT = ("float32",)
BYTES = ("int8", "uint8")
QUANTIZED = (*BYTES, "int16")
REAL = (*FLOAT, *QUANTIZED)
WIDE = ("int32", "int64")
NUMBERS = (*REAL, *WIDE)
ALL = (*NUMBERS, "bool")


class Draft:
    """Makes the random choices, and remembers how to draw each input."""

    def __init__(self, seed: int, dtype: str) -> None:
        self.random = np.random.default_rng(seed)
        self.dtype = dtype
        self.model = Model()
        self.graph = self.model.main
        self.sources: list[Callable[[], Array]] = []
        # The previous operator's output, which the next one takes as its operand.
        self.carried: Tensor | None = None

    @property
    def quantized(self) -> bool:
        return self.dtype in QUANTIZED

    def between(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high + 1))

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.random.random() < probability)

    def pick(self, *choices: T) -> T:
        return choices[self.between(0, len(choices) - 1)]

    def shape(self, least_rank: int = 1, most_rank: int = 4, longest: int = 7) -> list[int]:
        return [self.between(1, longest) for _ in range(self.between(least_rank, most_rank))]

    def axis(self, rank: int) -> int:
        return self.between(-rank, rank - 1)

    def activation(self) -> int:
        return self.pick(0, 0, 1, 2, 3)

    def quant(self, reach: float = 4.0, dtype: str | None = None) -> Quant | None:
        """Covers about -reach to reach. Some scales are powers of two, which make ties."""
        dtype = dtype or self.dtype
        if dtype not in QUANTIZED:
            return None
        limits = np.iinfo(dtype)
        scale = 2 * reach / (limits.max - limits.min) * 2 ** self.random.uniform(-1, 1)
        if self.chance(0.15):
            scale = 2.0 ** round(np.log2(scale))
        middle = (limits.min + limits.max + 1) // 2
        zero_point = self.pick(
            middle, limits.min, middle + self.between(-40, 40), middle + self.between(-128, 127)
        )
        return Quant(float(np.float32(scale)), 0 if dtype == "int16" else zero_point)

    def values(self, dtype: str, shape: Shape, low: float | None = None, high: float | None = None) -> Array:
        if dtype == "bool":
            return np.asarray(self.random.random(shape) < 0.6)
        if dtype == "float32":
            low, high = -4 if low is None else low, 4 if high is None else high
            values = np.asarray(self.random.uniform(low, high, shape))
            # Quarters bring equal operands, ties and whole quotients.
            return np.asarray(
                np.clip(np.round(values * 4) / 4, low, high) if self.chance(0.2) else values, dtype
            )
        limits = np.iinfo(dtype) if dtype in QUANTIZED else np.iinfo("int8")
        low, high = limits.min if low is None else low, limits.max if high is None else high
        return np.asarray(self.random.integers(int(low), int(high) + 1, shape), dtype)

    def input(self, dtype: str, shape: Shape, quant: Quant | None = None, **limits: Any) -> Tensor:
        return self.drawn(dtype, shape, quant, lambda: self.values(dtype, shape, **limits))

    def drawn(self, dtype: str, shape: Shape, quant: Quant | None, draw: Callable[[], Array]) -> Tensor:
        self.sources.append(draw)
        return self.graph.input(dtype, shape, quant)

    def operand(self, shape: Shape | None = None) -> Tensor:
        """The carried tensor, whatever its shape, or else a new input."""
        return self.carried or self.input(self.dtype, self.shape() if shape is None else shape, self.quant())

    def image(self) -> Tensor:
        return self.operand(
            [self.pick(1, 1, 2), self.between(1, 12), self.between(1, 12), self.between(1, 9)]
        )

    def other(self, dtype: str, shape: Shape, quant: Quant | None = None, **limits: Any) -> Tensor:
        """A further operand: an input or a constant."""
        if self.chance():
            return self.input(dtype, shape, quant, **limits)
        return self.graph.constant(self.values(dtype, shape, **limits), dtype, quant)

    def broadcastable(self, shape: Shape) -> list[int]:
        if self.chance():
            return list(shape)
        return [self.pick(length, 1) for length in shape[self.between(0, len(shape)) :]]

    def ints(self, values: Any, dtype: str = "int32") -> Tensor:
        return self.graph.constant(values, dtype)

    def like(self, x: Tensor, shape: Shape | None = None) -> Tensor:
        return self.graph.tensor(x.dtype, x.shape if shape is None else shape, x.quant)

    def result(self, shape: Shape, reach: float = 4.0) -> Tensor:
        return self.graph.tensor(self.dtype, shape, self.quant(reach))

    def op(
        self, name: str, inputs: Sequence[Tensor | None], y: Tensor, options: str = "", **fields: Any
    ) -> Tensor:
        self.graph.op(name, inputs, [y], options, **fields)
        return y


Build = Callable[[Draft, str], Tensor | list[Tensor]]


@dataclass(frozen=True)
class Recipe:
    """Adds one operator, with random options, and returns its outputs."""

    name: str
    dtypes: Sequence[str]
    build: Build
    chains: bool  # It takes any tensor of 4 axes, and gives one of the same type.


RECIPES: list[Recipe] = []


def recipe(names: str, dtypes: Sequence[str], chains: bool = False) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        RECIPES.extend(Recipe(name, dtypes, build, chains) for name in names.split())
        return build

    return register
