"""Operators that move elements, or make shapes."""

from typing import Any

import numpy as np

from scripts.tflite_models.builder import Array, Tensor
from scripts.tflite_models.draft import ALL, BYTES, FLOAT, NUMBERS, WIDE, Draft, recipe


def blank(x: Tensor) -> Array:
    """For NumPy to work out a shape on."""
    return np.zeros(x.shape, bool)


@recipe("RESHAPE", ALL, chains=True)
def reshape(d: Draft, name: str) -> Tensor:
    x = d.operand()
    shape = d.random.permutation(x.shape).tolist()
    given = [-1, *shape[1:]] if d.chance() else shape
    if d.chance():
        return d.op(name, [x, d.ints(given)], d.like(x, shape))
    return d.op(name, [x], d.like(x, shape), "Reshape", newShape=given)


@recipe("EXPAND_DIMS", ALL)
def expand_dims(d: Draft, name: str) -> Tensor:
    x = d.operand()
    axis = d.axis(len(x.shape) + 1)
    return d.op(name, [x, d.ints(axis)], d.like(x, np.expand_dims(blank(x), axis).shape))


@recipe("SQUEEZE", ALL)
def squeeze(d: Draft, name: str) -> Tensor:
    x = d.operand(d.shape(1, 5, 2))
    axes = [
        axis - d.pick(0, len(x.shape)) for axis, length in enumerate(x.shape) if length == 1 and d.chance()
    ]
    return d.op(
        name, [x], d.like(x, blank(x).squeeze(tuple(axes) or None).shape), "Squeeze", squeezeDims=axes
    )


@recipe("TRANSPOSE", ALL, chains=True)
def transpose(d: Draft, name: str) -> Tensor:
    x = d.operand(d.shape(1, 5, 5))
    order = d.random.permutation(len(x.shape))
    return d.op(name, [x, d.ints(order)], d.like(x, blank(x).transpose(order).shape))


@recipe("REVERSE_V2", ALL, chains=True)
def reverse(d: Draft, name: str) -> Tensor:
    x = d.operand()
    return d.op(name, [x, d.ints([d.axis(len(x.shape))])], d.like(x))


@recipe("CONCATENATION", ALL, chains=True)
def concatenation(d: Draft, name: str) -> Tensor:
    x = d.operand()
    axis, parts = d.axis(len(x.shape)), [x]
    for _ in range(d.between(0, 3)):
        shape = list(x.shape)
        shape[axis] = d.between(1, 5)
        parts.append(
            x if d.chance(0.2) else d.other(d.dtype, shape, d.quant() if d.dtype == "uint8" else x.quant)
        )
    y = d.like(x, np.concatenate([blank(part) for part in parts], axis).shape)
    return d.op(name, parts, y, "Concatenation", axis=axis)


@recipe("PACK", NUMBERS)
def pack(d: Draft, name: str) -> Tensor:
    x = d.operand(d.shape(0, 3))
    axis, parts = (
        d.axis(len(x.shape) + 1),
        [x, *(d.other(d.dtype, x.shape, x.quant) for _ in range(d.between(0, 3)))],
    )
    y = d.like(x, np.stack([blank(x)] * len(parts), axis).shape)
    return d.op(name, parts, y, "Pack", axis=axis, valuesCount=len(parts))


@recipe("UNPACK", [dtype for dtype in ALL if dtype != "int64"])
def unpack(d: Draft, name: str) -> list[Tensor]:
    x = d.operand()
    axis = d.axis(len(x.shape))
    parts = [d.like(x, np.delete(x.shape, axis).tolist()) for _ in range(x.shape[axis])]
    d.graph.op(name, [x], parts, "Unpack", axis=axis, num=len(parts))
    return parts


@recipe("SPLIT SPLIT_V", NUMBERS)
def split(d: Draft, name: str) -> list[Tensor]:
    shape, count = d.shape(), d.between(1, 4)
    axis = d.axis(len(shape))
    sizes = [d.between(1, 4)] * count if name == "SPLIT" else d.shape(count, count, 4)
    shape[axis] = sum(sizes)
    x = d.operand(shape)
    parts = [d.like(x, part.shape) for part in np.split(blank(x), np.cumsum(sizes)[:-1], axis)]
    if name == "SPLIT":
        d.graph.op(name, [d.ints(axis), x], parts, "Split", numSplits=count)
    else:
        sizes[0] = d.pick(sizes[0], -1)
        d.graph.op(name, [x, d.ints(sizes), d.ints(axis)], parts, "SplitV", numSplits=count)
    return parts


@recipe("PAD PADV2", ALL, chains=True)
def pad(d: Draft, name: str) -> Tensor:
    x = d.operand()
    padding = d.random.integers(0, 3, (len(x.shape), 2))
    if d.carried:
        padding[0] = 0
    fill = [d.other(d.dtype, d.pick((), (1,)), x.quant)] if name == "PADV2" else []
    return d.op(name, [x, d.ints(padding, d.pick(*WIDE)), *fill], d.like(x, np.pad(blank(x), padding).shape))


@recipe("MIRROR_PAD", ALL, chains=True)
def mirror_pad(d: Draft, name: str) -> Tensor:
    x, mode = d.operand(), d.pick(0, 1)
    padding = [[d.between(0, min(length - 1 + mode, 2)) for _ in "ab"] for length in x.shape]
    return d.op(
        name, [x, d.ints(padding)], d.like(x, np.pad(blank(x), padding).shape), "MirrorPad", mode=mode
    )


@recipe("TILE", ALL)
def tile(d: Draft, name: str) -> Tensor:
    x = d.operand()
    multiples = d.shape(len(x.shape), len(x.shape), 3)
    return d.op(name, [x, d.ints(multiples, d.pick(*WIDE))], d.like(x, np.tile(blank(x), multiples).shape))


@recipe("BROADCAST_TO", ALL)
def broadcast_to(d: Draft, name: str) -> Tensor:
    shape = d.shape()
    x = d.operand(d.broadcastable(shape))
    return d.op(name, [x, d.ints(shape)], d.like(x, shape))


@recipe("SPACE_TO_DEPTH DEPTH_TO_SPACE", (*FLOAT, *BYTES, *WIDE))
def space_and_depth(d: Draft, name: str) -> Tensor:
    (batch, height, width, depth), block = d.shape(4, 4, 4), d.between(1, 3)
    shapes = [[batch, height * block, width * block, depth], [batch, height, width, depth * block**2]]
    before, after = shapes if name == "SPACE_TO_DEPTH" else shapes[::-1]
    x = d.operand(before)
    return d.op(name, [x], d.like(x, after), name.title().replace("_", ""), blockSize=block)


@recipe("SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", ALL)
def space_and_batch(d: Draft, name: str) -> Tensor:
    blocks, (batch, depth) = d.shape(1, 2, 3), d.shape(2, 2, 3)
    lengths, edges = [d.between(3, 5) for _ in blocks], d.random.integers(0, 2, (len(blocks), 2))
    spatial = np.multiply(lengths, blocks) - edges.sum(1)
    shapes = [[batch, *spatial, depth], [batch * int(np.prod(blocks)), *lengths, depth]]
    before, after = shapes if name == "SPACE_TO_BATCH_ND" else shapes[::-1]
    x = d.operand(before)
    return d.op(name, [x, d.ints(blocks), d.ints(edges)], d.like(x, after))


@recipe("SLICE", ALL, chains=True)
def slice_(d: Draft, name: str) -> Tensor:
    x = d.operand()
    size = [d.between(1, length) for length in x.shape]

    def starts() -> Array:
        return np.array(
            [d.between(0, length - part) for length, part in zip(x.shape, size, strict=True)], "int32"
        )

    if not d.carried and d.chance(0.3):
        return d.op(name, [x, d.drawn("int32", [len(size)], None, starts), d.ints(size)], d.like(x, size))
    start = starts()
    given = np.where((start + size == x.shape) & d.chance(), -1, size)
    return d.op(name, [x, d.ints(start), d.ints(given)], d.like(x, size))


@recipe("STRIDED_SLICE", ALL)
def strided_slice(d: Draft, name: str) -> Tensor:
    x = d.operand()
    subscript: list[Any] = []
    for length in x.shape:
        step = d.pick(1, 1, 2, 3, -1, -2)
        ends = sorted(d.axis(length) % length for _ in "ab")[:: 1 if step > 0 else -1]
        begin = d.pick(None, ends[0], ends[0] - length)
        end = d.pick(None, ends[1] + 1, 99) if step > 0 else d.pick(None, ends[1] - length - 1)
        subscript.append(d.axis(length) if d.chance(0.2) else slice(begin, end, step))
    if d.chance(0.2):
        first = d.between(0, len(subscript) - 1)
        subscript[first : first + d.between(1, 2)] = [...]
    elif d.chance(0.2):
        subscript.insert(d.between(0, len(subscript)), None)

    parts = [
        item if isinstance(item, slice) else slice(item, item + 1) if isinstance(item, int) else slice(0, 0)
        for item in subscript
    ]
    flags = {
        "beginMask": [part.start is None for part in parts],
        "endMask": [part.stop is None for part in parts],
        "ellipsisMask": [item is ... for item in subscript],
        "newAxisMask": [item is None for item in subscript],
        "shrinkAxisMask": [isinstance(item, int) for item in subscript],
    }
    masks = {key: sum(flag << bit for bit, flag in enumerate(bits)) for key, bits in flags.items()}
    lists = [
        [part.start or 0 for part in parts],
        [part.stop or 0 for part in parts],
        [part.step or 1 for part in parts],
    ]
    y = d.like(x, np.shape(blank(x)[tuple(subscript)]))
    return d.op(name, [x, *map(d.ints, lists)], y, "StridedSlice", **masks)


@recipe("GATHER", ALL)
def gather(d: Draft, name: str) -> Tensor:
    x = d.operand()
    axis = d.between(0, len(x.shape) - 1)
    shared = d.pick(0, d.between(0, axis))
    indices = d.other(d.pick(*WIDE), [*x.shape[:shared], *d.shape(0, 2, 4)], low=0, high=x.shape[axis] - 1)
    y = d.like(x, [*x.shape[:axis], *indices.shape[shared:], *x.shape[axis + 1 :]])
    return d.op(name, [x, indices], y, "Gather", axis=axis - d.pick(0, len(x.shape)), batchDims=shared)


@recipe("EMBEDDING_LOOKUP", ALL)
def embedding_lookup(d: Draft, name: str) -> Tensor:
    x = d.operand(d.shape(2, 3))
    indices = d.input("int32", d.shape(1, 1), low=0, high=x.shape[0] - 1)
    return d.op(name, [indices, x], d.like(x, [*indices.shape, *x.shape[1:]]))


def coordinates(d: Draft, shape: tuple[int, ...]) -> tuple[Tensor, list[int]]:
    """Indices into the first axes of `shape`, and the shape of what they select."""
    depth, outer = d.between(1, len(shape)), d.shape(1, 2, 4)

    def draw() -> Array:
        return d.random.integers(0, shape[:depth], [*outer, depth]).astype("int32")

    indices = d.ints(draw()) if d.chance() else d.drawn("int32", [*outer, depth], None, draw)
    return indices, [*outer, *shape[depth:]]


@recipe("GATHER_ND", ALL)
def gather_nd(d: Draft, name: str) -> Tensor:
    x = d.operand()
    indices, shape = coordinates(d, x.shape)
    return d.op(name, [x, indices], d.like(x, shape))


@recipe("SCATTER_ND", (*FLOAT, *BYTES, *WIDE, "bool"))
def scatter_nd(d: Draft, name: str) -> Tensor:
    shape = d.shape()
    indices, updates_shape = coordinates(d, tuple(shape))
    updates = d.operand(updates_shape)
    return d.op(name, [indices, updates, d.ints(shape)], d.like(updates, shape))


@recipe("ONE_HOT", (*FLOAT, *BYTES, *WIDE, "bool"))
def one_hot(d: Draft, name: str) -> Tensor:
    depth = d.between(1, 6)
    indices = d.input(d.pick(*WIDE), d.shape(1, 3), low=-1, high=depth)
    axis = d.between(-1, len(indices.shape))
    y = d.graph.tensor(d.dtype, np.stack([blank(indices)] * depth, axis).shape)
    return d.op(
        name, [indices, d.ints(depth), d.other(d.dtype, ()), d.other(d.dtype, ())], y, "OneHot", axis=axis
    )


@recipe("SHAPE", ALL)
def shape_of(d: Draft, name: str) -> Tensor:
    x, dtype = d.operand(), d.pick(*WIDE)
    return d.op(
        name, [x], d.graph.tensor(dtype, [len(x.shape)]), "Shape", outType=2 if dtype == "int32" else 4
    )


@recipe("RANK", ALL)
def rank_of(d: Draft, name: str) -> Tensor:
    return d.op(name, [d.operand()], d.graph.tensor("int32", ()))


@recipe("BROADCAST_ARGS", WIDE)
def broadcast_args(d: Draft, name: str) -> Tensor:
    shape = d.shape()
    pair = [d.ints(d.broadcastable(shape) or [1], d.dtype) for _ in "ab"]
    return d.op(name, pair, d.graph.tensor(d.dtype, max(x.shape for x in pair)))


@recipe("FILL", ALL)
def fill(d: Draft, name: str) -> Tensor:
    shape, x = d.shape(), d.operand(())
    return d.op(name, [d.ints(shape), x], d.like(x, shape))


@recipe("ZEROS_LIKE", (*FLOAT, *WIDE))
def zeros_like(d: Draft, name: str) -> Tensor:
    x = d.operand()
    return d.op(name, [x], d.like(x))


@recipe("RANGE", (*FLOAT, *WIDE))
def range_(d: Draft, name: str) -> Tensor:
    start, step = (
        d.between(-9, 9),
        d.pick(1, -1) * (d.random.uniform(0.1, 2) if d.dtype in FLOAT else d.between(2, 4)),
    )
    count = d.between(1, 20)
    numbers = [start, start + step * (count - 0.5), step]
    return d.op(name, [d.ints(number, d.dtype) for number in numbers], d.graph.tensor(d.dtype, [count]))
