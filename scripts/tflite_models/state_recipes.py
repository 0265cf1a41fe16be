"""Operators with state or with subgraphs."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from scripts.tflite_models.builder import Quant, Subgraph, Tensor
from scripts.tflite_models.draft import ALL, FLOAT, NUMBERS, Draft, recipe

TANH = 4


@recipe("UNIDIRECTIONAL_SEQUENCE_LSTM", (*FLOAT, "int8"))
def lstm(d: Draft, name: str, plain: bool = False) -> Tensor:
    """A plain one has none of the variants that TFLite Micro lacks."""
    batch, steps, depth, cells = d.between(1, 3), d.between(1, 5), d.between(1, 20), d.between(1, 20)
    coupled, peepholes, projects = (d.chance(0.25) and not plain for _ in range(3))
    normalised, time_major = not d.quantized and cells > 3 and d.chance(0.3), d.chance()
    # With peepholes, LiteRT's integer kernel takes the number of outputs for the number of cells.
    width = d.between(1, 12) if projects and not (peepholes and d.quantized) else cells

    def weights(*shape: int, dtype: str = "int8") -> Tensor:
        if not d.quantized:
            return d.graph.constant(d.values("float32", shape, -0.5, 0.5), "float32")
        top = np.iinfo(dtype).max
        return d.graph.constant(d.values(dtype, shape, -top), dtype, Quant(d.random.uniform(0.2, 0.6) / top))

    def bias(length: int) -> Tensor:
        if d.dtype == "int16":
            return d.graph.constant(d.values("int64", [length], -800000, 800000), "int64")
        return d.ints(d.values("int32", [length], -3000, 3000)) if d.quantized else weights(length)

    gates = [not coupled, True, True, True]
    x = d.operand([steps, batch, depth] if time_major else [batch, steps, depth])
    quant = Quant(d.random.uniform(0.8, 2) / 128, d.between(-20, 20)) if d.quantized else None
    if quant and d.dtype == "int16":
        quant = Quant(d.random.uniform(0.8, 2) / 32768)
    cell_quant = Quant(2.0 ** d.between(-15, -9)) if d.quantized else None
    inputs = [
        x,
        *(weights(cells, depth) if used else None for used in gates),
        *(weights(cells, width) if used else None for used in gates),
        *(weights(cells, dtype="int16") if used and peepholes else None for used in gates[:3]),
        *(bias(cells) if used else None for used in gates),
        weights(width, cells) if projects else None,
        bias(width) if projects and d.chance() else None,
        d.graph.tensor(d.dtype, [batch, width], quant, isVariable=True),
        d.graph.tensor("int16" if d.quantized else d.dtype, [batch, cells], cell_quant, isVariable=True),
        *(weights(cells) if used and normalised else None for used in gates),
    ]
    y = d.graph.tensor(d.dtype, [*x.shape[:2], width], quant)
    # With no activation, LiteRT reads scratch memory in place of the cell.
    activation = TANH if d.quantized else d.pick(TANH, TANH, d.activation() or TANH)
    options = {"cellClip": d.pick(0, 0.8, 10), "projClip": d.pick(0, 0.5), "timeMajor": time_major}
    op = d.graph.op(
        name, inputs, [y], "UnidirectionalSequenceLSTM", fusedActivationFunction=activation, **options
    )
    if d.quantized:
        op.intermediates = [d.graph.tensor("int8", [0], quant).index for _ in range(5)]
    return y


@contextmanager
def nested(d: Draft) -> Iterator[Subgraph]:
    outer, d.graph = d.graph, d.model.subgraph()
    yield d.graph
    d.graph = outer


def parameter(graph: Subgraph, like: Tensor) -> Tensor:
    return graph.input(like.dtype, like.shape, like.quant)


def shifted(d: Draft, x: Tensor, name: str) -> Tensor:
    amount = d.graph.constant(d.values(x.dtype, x.shape[-1:]), x.dtype, d.quant(1))
    return d.op(name, [x, amount], d.like(x), name.title(), potScaleInt16=False)


@recipe("WHILE", NUMBERS)
def while_(d: Draft, name: str) -> list[Tensor]:
    state = [d.input("int32", (), low=0, high=5), d.operand()]
    with nested(d) as condition:
        count, _ = (parameter(condition, x) for x in state)
        condition.output(d.op("LESS", [count, d.ints(4)], condition.tensor("bool", ())))
    with nested(d) as body:
        count, x = (parameter(body, x) for x in state)
        body.output(d.op("ADD", [count, d.ints(1)], d.like(count), "Add"), d.pick(x, shifted(d, x, "ADD")))
    results = [d.like(x) for x in state]
    d.graph.op(name, state, results, "While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    return results


@recipe("IF", NUMBERS)
def if_(d: Draft, name: str) -> Tensor:
    x, branches = d.operand(), []
    for operator in ("ADD", "SUB"):
        with nested(d) as branch:
            branch.output(shifted(d, parameter(branch, x), operator))
            branches.append(branch.index)
    options = {"thenSubgraphIndex": branches[0], "elseSubgraphIndex": branches[1]}
    return d.op(name, [d.input("bool", d.pick((), (1,))), x], d.like(x), "If", **options)


def handle(d: Draft, container: str) -> Tensor:
    resource = d.graph.tensor("resource", ())
    return d.op("VAR_HANDLE", [], resource, "VarHandle", container=container, sharedName="state")


@recipe("READ_VARIABLE", ALL)
def delay_line(d: Draft, name: str) -> Tensor:
    """Two variables of one name in different containers, which delay the input by two runs."""
    x = d.operand()
    with nested(d) as start:
        for container in "ab":
            first = start.constant(d.values(x.dtype, x.shape), x.dtype, x.quant)
            if d.chance(0.25):
                first = d.op("REVERSE_V2", [first, d.ints([0])], d.like(first))
            start.op("ASSIGN_VARIABLE", [handle(d, container), first], [])
    d.graph.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=start.index)
    for container in "ab":
        variable = handle(d, container)
        earlier = d.op(name, [variable], d.like(x))
        d.graph.op("ASSIGN_VARIABLE", [variable, x], [])
        x = earlier
    return x


@recipe("ASSIGN_VARIABLE", NUMBERS)
def variable_in_a_loop(d: Draft, name: str) -> Tensor:
    """The body changes a variable, through a handle of its own or one that it is given."""
    x = d.operand()
    with nested(d) as start:
        start.op(name, [handle(d, ""), start.constant(d.values(x.dtype, x.shape), x.dtype, x.quant)], [])
    d.graph.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=start.index)
    state = [d.input("int32", (), low=0, high=5), handle(d, "")]
    with nested(d) as condition:
        count, _ = (parameter(condition, like) for like in state)
        condition.output(d.op("LESS", [count, d.ints(4)], condition.tensor("bool", ())))
    with nested(d) as body:
        count, given = (parameter(body, like) for like in state)
        variable = given if d.chance() else handle(d, "")
        body.op(name, [variable, shifted(d, d.op("READ_VARIABLE", [variable], d.like(x)), "ADD")], [])
        body.output(d.op("ADD", [count, d.ints(1)], d.like(count), "Add"), given)
    results = [d.like(like) for like in state]
    d.graph.op(
        "WHILE", state, results, "While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index
    )
    return d.op(
        "SUB", [d.op("READ_VARIABLE", [results[1]], d.like(x)), x], d.like(x), "Sub", potScaleInt16=False
    )
