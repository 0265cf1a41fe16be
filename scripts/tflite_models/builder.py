"""Writes .tflite files in code."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = Sequence[int]


@dataclass(frozen=True)
class Quant:
    """One scale, or one for each position along `axis`."""

    scale: float | Sequence[float]
    zero_point: int = 0
    axis: int = 0


@dataclass
class Tensor:
    index: int
    dtype: str
    shape: tuple[int, ...]
    quant: Quant | None

    @property
    def scale(self) -> float:
        return float(np.float32(np.max(self.quant.scale))) if self.quant else 1.0

    @property
    def zero_point(self) -> int:
        return self.quant.zero_point if self.quant else 0


@dataclass
class Subgraph:
    model: "Model"
    index: int
    table: Any = field(default_factory=schema.SubGraphT)

    def __post_init__(self) -> None:
        self.table.tensors, self.table.operators, self.table.inputs, self.table.outputs = [], [], [], []

    def tensor(self, dtype: str, shape: Shape, quant: Quant | None = None, **fields: Any) -> Tensor:
        """`fields` are those of the schema's Tensor, such as name, isVariable and shapeSignature."""
        table = schema.TensorT()
        table.shape = [int(length) for length in shape]
        table.type = getattr(schema.TensorType, dtype.upper())
        table.name = f"s{self.index}/tensor{len(self.table.tensors)}"
        if quant:
            scales = [float(scale) for scale in np.atleast_1d(quant.scale)]
            table.quantization = schema.QuantizationParametersT()
            table.quantization.scale = scales
            table.quantization.zeroPoint = [int(quant.zero_point)] * len(scales)
            table.quantization.quantizedDimension = quant.axis
        vars(table).update(fields)
        self.table.tensors.append(table)
        return Tensor(len(self.table.tensors) - 1, dtype, tuple(table.shape), quant)

    def input(self, dtype: str, shape: Shape, quant: Quant | None = None, **fields: Any) -> Tensor:
        tensor = self.tensor(dtype, shape, quant, **fields)
        self.table.inputs.append(tensor.index)
        return tensor

    def constant(self, values: Any, dtype: str = "int32", quant: Quant | None = None) -> Tensor:
        array = np.asarray(values, dtype)
        return self.tensor(dtype, array.shape, quant, buffer=self.model.add_buffer(array.tobytes()))

    def output(self, *tensors: Tensor) -> None:
        self.table.outputs += [tensor.index for tensor in tensors]

    def op(
        self,
        name: str,
        inputs: Sequence[Tensor | None],
        outputs: Sequence[Tensor],
        options: str = "",
        **fields: Any,
    ) -> Any:
        """A name that is no builtin's is a custom code. `options` is such as "Conv2D", with its `fields`."""
        table = schema.OperatorT()
        table.opcodeIndex = self.model.code_index(name)
        table.inputs = [tensor.index if tensor else -1 for tensor in inputs]
        table.outputs = [tensor.index for tensor in outputs]
        if options:
            table.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            table.builtinOptions = getattr(schema, f"{options}OptionsT")()
            assert fields.keys() <= vars(table.builtinOptions).keys(), fields
            vars(table.builtinOptions).update(fields)
        self.table.operators.append(table)
        return table


class Model:
    def __init__(self) -> None:
        self.table = schema.ModelT()
        self.table.version = 3
        self.table.subgraphs, self.table.operatorCodes, self.table.buffers = [], [], [schema.BufferT()]
        self.operator_names: list[str] = []
        self.main = self.subgraph()

    def subgraph(self) -> Subgraph:
        subgraph = Subgraph(self, len(self.table.subgraphs))
        self.table.subgraphs.append(subgraph.table)
        return subgraph

    def add_buffer(self, data: bytes) -> int:
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(data, np.uint8)
        self.table.buffers.append(buffer)
        return len(self.table.buffers) - 1

    def code_index(self, name: str) -> int:
        if name not in self.operator_names:
            code = schema.OperatorCodeT()
            code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
            code.deprecatedBuiltinCode = min(code.builtinCode, 127)
            code.customCode = name if code.builtinCode == schema.BuiltinOperator.CUSTOM else None
            code.version = 2 if name == "BROADCAST_TO" else 1
            self.table.operatorCodes.append(code)
            self.operator_names.append(name)
        return self.operator_names.index(name)

    def to_bytes(self) -> bytes:
        return pack(self.table)


def unpack(data: bytes) -> Any:
    """A file as the schema's classes, for changing and packing again."""
    return schema.ModelT.InitFromPackedBuf(bytearray(data), 0)


def pack(table: Any) -> bytes:
    builder = flatbuffers.Builder(1024)
    builder.Finish(table.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
