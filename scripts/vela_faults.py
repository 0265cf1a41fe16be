"""The forms of operator that Vela 5.2.0 compiles inexactly. docs/vela-faults.md gives the cause of each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

SAME = 0


@dataclass(frozen=True)
class Operator:
    """One operator of a .tflite file."""

    name: str
    options: Any
    inputs: list[Any]
    constants: list[Any]  # The values of each input that is a constant int32 or int64, and otherwise None.
    output: Any  # The first.
    dtype: str  # Its type.

    @property
    def shape(self) -> list[int]:
        """Of the input with the most axes."""
        return max((list(tensor.shape) for tensor in self.inputs if tensor), key=len)


def operators_of(model_bytes: bytes) -> Iterator[Operator]:
    from ai_edge_litert import schema_py_generated as schema

    names = {code: name for name, code in vars(schema.BuiltinOperator).items()}
    types = {code: name.lower() for name, code in vars(schema.TensorType).items()}
    model = schema.ModelT.InitFromPackedBuf(model_bytes, 0)

    def values(tensor: Any) -> Any:
        data = model.buffers[tensor.buffer].data if tensor else None
        if data is None or types[tensor.type] not in ("int32", "int64"):
            return None
        return np.frombuffer(bytes(data), types[tensor.type])

    for graph in model.subgraphs:
        for op in graph.operators:
            if op.inputs is None or op.outputs is None or len(op.outputs) == 0:
                continue
            code = model.operatorCodes[op.opcodeIndex]
            inputs = [graph.tensors[index] if index >= 0 else None for index in op.inputs]
            name = names[max(code.builtinCode, code.deprecatedBuiltinCode)]
            output, constants = graph.tensors[op.outputs[0]], [values(tensor) for tensor in inputs]
            yield Operator(name, op.builtinOptions, inputs, constants, output, types[output.type])


def pads_other_axes(op: Operator) -> bool:
    padding = op.constants[1].reshape(-1, 2)
    return len(padding) < 3 or bool(np.delete(padding, [-3, -2], axis=0).any())


def drops_axes(op: Operator) -> bool:
    return not op.options.keepDims or len(op.constants[1]) > 1


def works_on_batches(op: Operator) -> bool:
    """Whether an axis in input 1 lies outside the last three."""
    rank = len(op.inputs[0].shape)
    return bool((op.constants[1] % rank < rank - 3).any())


def only_rescales(op: Operator) -> bool:
    before, after = op.inputs[0].quantization, op.output.quantization
    keeps_scale = (before.scale[0], before.zeroPoint[0]) == (after.scale[0], after.zeroPoint[0])
    return not keeps_scale and all(op.inputs[0].shape[axis] == 1 for axis in op.constants[1])


def multiplies_depth(op: Operator) -> bool:
    return op.name == "DEPTHWISE_CONV_2D" and bool(op.inputs[1].shape[-1] > op.inputs[0].shape[-1])


def transposes_uint8(op: Operator) -> bool:
    return op.dtype == "uint8" and (op.name == "TRANSPOSE" or multiplies_depth(op))


def is_padded_and_split(op: Operator) -> bool:
    return op.options.padding == SAME and (has_batches(op) or multiplies_depth(op))


def has_groups_and_activation(op: Operator) -> bool:
    return bool(op.inputs[0].shape[-1] > op.inputs[1].shape[-1] and op.options.fusedActivationFunction)


def has_batches(op: Operator) -> bool:
    return bool(np.prod(op.shape[:-3]) > 1) or op.name in ("PACK", "UNPACK")


def broadcasts_first(op: Operator) -> bool:
    return bool(np.prod(op.inputs[0].shape) < np.prod(op.inputs[1].shape))


@dataclass(frozen=True)
class Fault:
    name: str
    operators: str
    applies: Callable[[Operator], bool] = lambda _: True
    cores: str = "regor"
    symptom: str = ""  # A part of the account of what happened.
    # Whether Vela can be told to leave the operator on the CPU, to show that all else is exact.
    separable: bool = True


BOTH = "regor python"
ONE_LSB = "differs by 1."
MOVES = "CONCATENATION PACK UNPACK SLICE SPLIT SPLIT_V STRIDED_SLICE"
RESHAPES = "RESHAPE SQUEEZE EXPAND_DIMS SPLIT MEAN RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR"

FAULTS = [
    Fault("loop-arena", "WHILE", cores=BOTH, symptom="hazard arena_overlap", separable=False),
    Fault("mirror-pad", "MIRROR_PAD", pads_other_axes),
    Fault("reduce-axes", "REDUCE_MAX REDUCE_MIN SUM", drops_axes),
    Fault("batch-axis", "MEAN", works_on_batches),
    Fault("matmul-batches", "BATCH_MATMUL", lambda op: len(op.shape) > 4),
    Fault("new-axis", "STRIDED_SLICE", lambda op: op.options.newAxisMask != 0, BOTH),
    Fault("negation", "NEG", symptom="differs"),
    Fault("transpose-table", "TRANSPOSE", symptom="of SHRAM"),
    Fault("transpose-uint8", "TRANSPOSE DEPTHWISE_CONV_2D", transposes_uint8),
    Fault("split-padding", "CONV_2D DEPTHWISE_CONV_2D", is_padded_and_split),
    Fault("prelu-int16", "PRELU", lambda op: op.dtype == "int16", BOTH),
    Fault("exp-overflow", "EXP", lambda op: op.dtype == "int8", symptom="differs by 255."),
    Fault("mean-of-one", "MEAN", only_rescales, "python"),
    Fault("identity", RESHAPES, cores="python", symptom="never writes output"),
    Fault("batches", f"{MOVES} FULLY_CONNECTED", has_batches, "python"),
    Fault("group-activation", "CONV_2D", has_groups_and_activation, "python", "differs"),
    Fault("first-broadcast", "SQUARED_DIFFERENCE", broadcasts_first, "python"),
    Fault(
        "transposed-stride",
        "TRANSPOSE_CONV",
        lambda op: op.options.strideH == op.options.strideW == 1,
        "python",
    ),
    Fault("shape", "SHAPE", cores="python", symptom="differs"),
    Fault("lstm", "UNIDIRECTIONAL_SEQUENCE_LSTM", cores=BOTH, symptom="differs", separable=False),
    Fault("sum-rounding", "SUM", symptom=ONE_LSB),
    Fault(
        "add-rounding", "ADD SUB", lambda op: op.dtype == "int16" and op.options.potScaleInt16, BOTH, ONE_LSB
    ),
    Fault("table-rounding", "LOGISTIC EXP LOG", cores=BOTH, symptom=ONE_LSB),
]


def suspects(model: bytes, core: str, account: str) -> dict[str, Fault]:
    """The operators of a model that could explain what happened, each with its fault."""
    operators = list(operators_of(model))
    found: dict[str, Fault] = {}
    for fault in FAULTS:
        # Later operators may enlarge an error of one.
        shows = fault.symptom in account or (
            fault.symptom == ONE_LSB and len(operators) > 1 and "differs" in account
        )
        for op in operators:
            if (
                shows
                and core in fault.cores.split()
                and op.name in fault.operators.split()
                and fault.applies(op)
            ):
                found.setdefault(op.name, fault)
    return found
