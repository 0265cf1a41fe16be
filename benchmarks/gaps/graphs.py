"""Graphs of many operators: a transformer block in three types, and a loop."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.gaps.builder import Builder, Value, to_binary

TOKENS, WIDTH, HEADS = 128, 192, 3


class FloatBlock:
    """The parts of a transformer block whose form depends on the type."""

    def __init__(self, builder: Builder, kind: str) -> None:
        self.b, self.kind = builder, kind

    def weights(self, depth: int, columns: int) -> Value:
        return self.b.constant(self.kind, self.b.numbers(self.kind, (1, depth, columns), (-0.1, 0.1)))

    def product(self, a: Value, b: Value) -> Value:
        sums = self.b.matmul(a, b, "fp32")
        return sums if self.kind == "fp32" else self.b.add("CAST", [sums], self.kind)

    def times(self, a: Value, b: Value | float, shift: int = 0) -> Value:
        factor = b if isinstance(b, Value) else self.b.constant(a.type, [[[b]]])
        kind = "int32" if a.type == "int8" else a.type
        return self.b.add("MUL", [a, factor, self.b.constant("int8", [shift])], kind)

    def plus(self, a: Value, b: Value) -> Value:
        return self.b.add("ADD", [a, b])

    def normalised(self, x: Value) -> Value:
        b = self.b
        centred = b.add("SUB", [x, self.times(b.reduce("REDUCE_SUM", x, 2), 1 / WIDTH)])
        variance = self.times(b.reduce("REDUCE_SUM", self.times(centred, centred), 2), 1 / WIDTH)
        return self.times(centred, b.add("RSQRT", [variance]))

    def softmax(self, x: Value) -> Value:
        b = self.b
        powers = b.add("EXP", [b.add("SUB", [x, b.reduce("REDUCE_MAX", x, 2, nan_mode="PROPAGATE")])])
        return self.times(powers, b.add("RECIPROCAL", [b.reduce("REDUCE_SUM", powers, 2)]))

    def gelu(self, x: Value) -> Value:
        half = self.times(x, 0.5)
        return self.plus(half, self.times(half, self.b.add("ERF", [self.times(x, 0.70710678)])))


class IntegerBlock(FloatBlock):
    """The operators of a quantized block. Its scales keep values in range, and stand for no trained model."""

    def weights(self, depth: int, columns: int) -> Value:
        return self.b.constant("int8", self.b.numbers("int8", (1, depth, columns)))

    def product(self, a: Value, b: Value) -> Value:
        return self.b.rescale(self.b.matmul(a, b, "int32"), "int8", 11)

    def plus(self, a: Value, b: Value) -> Value:
        terms = [self.b.rescale(term, "int32", -10) for term in (a, b)]
        return self.b.rescale(self.b.add("ADD", terms), "int8", 11)

    def table(self, x: Value, entries: Any) -> Value:
        return self.b.add("TABLE", [x, self.b.constant("int8", entries)])

    def normalised(self, x: Value) -> Value:
        b = self.b
        wide = b.add("CAST", [x], "int32")
        centred = b.add("SUB", [wide, self.times(b.reduce("REDUCE_SUM", wide, 2), 65536 // WIDTH, 16)])
        variance = b.rescale(b.reduce("REDUCE_SUM", self.times(centred, centred), 2), "int8", 14)
        gain = self.table(variance, 127 / np.sqrt(np.maximum(np.arange(-128, 128), 1)))
        return b.rescale(self.times(centred, b.add("CAST", [gain], "int32")), "int8", 5)

    def softmax(self, x: Value) -> Value:
        b = self.b
        wide = b.add("CAST", [x], "int32")
        below = b.add("SUB", [wide, b.reduce("REDUCE_MAX", wide, 2, nan_mode="PROPAGATE")])
        entries = 127 * np.exp(np.minimum(np.arange(-128, 128), 0) / 16)
        powers = b.add("CAST", [self.table(b.rescale(below, "int8", 0), entries)], "int32")
        return b.rescale(
            b.add("INTDIV", [self.times(powers, 256), b.reduce("REDUCE_SUM", powers, 2)]), "int8", 0
        )

    def gelu(self, x: Value) -> Value:
        levels = np.arange(-128, 128)
        return self.table(x, levels / (1 + np.exp(-levels / 16)))


def transformer_block(b: Builder, kind: str) -> Value:
    parts = (IntegerBlock if kind == "int8" else FloatBlock)(b, kind)

    def dense(x: Value, columns: int) -> Value:
        return parts.product(x, parts.weights(x.shape[2], columns))

    def heads(x: Value, *perms: int) -> Value:
        return b.transpose(b.reshape(dense(x, WIDTH), TOKENS, HEADS, WIDTH // HEADS), *perms)

    x = b.input(kind, (1, TOKENS, WIDTH))
    tokens = parts.normalised(x)
    attention = parts.softmax(parts.product(heads(tokens, 1, 0, 2), heads(tokens, 1, 2, 0)))
    mixed = b.transpose(parts.product(attention, heads(tokens, 1, 0, 2)), 1, 0, 2)
    x = parts.plus(x, dense(b.reshape(mixed, 1, TOKENS, WIDTH), WIDTH))
    return parts.plus(x, dense(parts.gelu(dense(parts.normalised(x), 4 * WIDTH)), WIDTH))


def write_loop(random: np.random.Generator, folder: Path, iterations: int) -> Path:
    """A WHILE_LOOP that counts, and inverts a few numbers."""
    blocks = {name: Builder(random) for name in ("main", "cond", "body")}
    main, cond, body = blocks.values()
    state = {name: [b.given("int32", np.zeros(1)), b.input("int32", (16,))] for name, b in blocks.items()}
    more = cond.add("GREATER", [cond.constant("int32", [iterations]), state["cond"][0]], "bool")
    count = body.add("ADD", [state["body"][0], body.constant("int32", [1])])
    cond.case.outputs = [more.name]
    body.case.outputs = [count.name, body.add("BITWISE_NOT", [state["body"][1]]).name]
    main.case.outputs = [main.declare(value.type, value.shape).name for value in state["main"]]
    names = [value.name for value in state["main"]]
    main.case.operator("WHILE_LOOP", names, *main.case.outputs, cond_graph="cond", body_graph="body")

    regions: list[dict[str, Any]] = []
    for name in ("cond", "body", "main"):
        descriptor = blocks[name].case.write(folder, tosa_file="graph.tosa")
        graph = json.loads((folder / "graph.json").read_text())
        regions.insert(0, {"name": name, "blocks": [graph["regions"][0]["blocks"][0] | {"name": name}]})
    (folder / "graph.json").write_text(json.dumps(graph | {"regions": regions}))
    to_binary(folder)
    return descriptor
