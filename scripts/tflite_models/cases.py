"""Random models with their inputs, by seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scripts.tflite_models import layout_recipes, math_recipes, state_recipes, window_recipes
from scripts.tflite_models.builder import Array, Tensor
from scripts.tflite_models.draft import ALL, QUANTIZED, RECIPES, Draft, Recipe

__all__ = [
    "QUANTIZED",
    "Case",
    "layout_recipes",
    "math_recipes",
    "random_model",
    "state_recipes",
    "window_recipes",
]

RUNS = 3
# Chains keep to what a network has, and are compared exactly.
CHAIN_EVERY = 5


@dataclass
class Case:
    label: str
    model: bytes
    operators: list[str]
    runs: list[list[Array]]  # The inputs of consecutive runs.

    def save(self, folder: Path) -> Path:
        """Writes model.tflite and runNN_inK.npy, and returns the model's path."""
        folder.mkdir(parents=True, exist_ok=True)
        for run, inputs in enumerate(self.runs):
            for index, value in enumerate(inputs):
                np.save(folder / f"run{run:02}_in{index}.npy", value)
        (folder / "model.tflite").write_bytes(self.model)
        return folder / "model.tflite"


def single_operators(dtypes: Sequence[str] = ALL) -> list[tuple[Recipe, str]]:
    return [(recipe, dtype) for recipe in RECIPES for dtype in recipe.dtypes if dtype in dtypes]


def finish(d: Draft, label: str, outputs: Tensor | list[Tensor]) -> Case:
    d.graph.output(*(outputs if isinstance(outputs, list) else [outputs]))
    runs = [[draw() for draw in d.sources] for _ in range(RUNS)]
    return Case(f"{label} {d.dtype}", d.model.to_bytes(), d.model.operator_names, runs)


def single_model(recipe: Recipe, dtype: str, seed: int) -> Case:
    d = Draft(seed, dtype)
    return finish(d, recipe.name, recipe.build(d, recipe.name))


def chain_model(dtype: str, seed: int) -> Case:
    d = Draft(seed, dtype)
    links = [recipe for recipe in RECIPES if recipe.chains and dtype in recipe.dtypes]
    links += 6 * [recipe for recipe in links if "CONV" in recipe.name]
    x, outputs = d.image(), []
    for _ in range(d.between(2, 6)):
        recipe, d.carried = d.pick(*links), x
        made = recipe.build(d, recipe.name)
        assert isinstance(made, Tensor)
        x = made
        if np.prod(x.shape) > 20000:
            break
        if d.chance(0.2):
            outputs.append(x)
    return finish(d, "+".join(d.model.operator_names), outputs if x in outputs else [*outputs, x])


def random_model(seed: int, dtypes: Sequence[str] = ALL) -> Case:
    """Consecutive seeds go through every operator in every one of `dtypes`, with a chain now and then."""
    chains, place = divmod(seed, CHAIN_EVERY)
    chain_types = [dtype for dtype in dtypes if dtype in QUANTIZED]
    if place == CHAIN_EVERY - 1 and chain_types:
        return chain_model(chain_types[chains % len(chain_types)], seed)
    singles = single_operators(dtypes)
    return single_model(*singles[(seed - (chains if chain_types else 0)) % len(singles)], seed)
