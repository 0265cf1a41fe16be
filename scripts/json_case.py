"""Writes small cases, with the graph in FlatBuffers JSON, for tests and benchmarks."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TYPE_NAMES = {
    "b1": "BOOL",
    "i1": "INT8",
    "i2": "INT16",
    "i4": "INT32",
    "i8": "INT64",
    "f2": "FP16",
    "f4": "FP32",
}
IRREGULAR_TABLES = {
    "ARGMAX": "ArgMax",
    "FFT2D": "FFT2d",
    "RFFT2D": "RFFT2d",
    "MATMUL": "MatMul",
    "MATMUL_T": "MatMulT",
    "ARGMIN": "ArgMin",
    "INTDIV": "IntDiv",
}


def type_name(array: NDArray[Any]) -> str:
    return TYPE_NAMES[array.dtype.str[1:]]


@dataclass
class JsonCase:
    """A graph of one block, and the values of its inputs. Each method returns the name that it declares."""

    operators: list[dict[str, Any]] = field(default_factory=list)
    tensors: list[dict[str, Any]] = field(default_factory=list)
    shapes: list[dict[str, Any]] = field(default_factory=list)
    inputs: dict[str, NDArray[Any]] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    minor: int = 0  # Of the TOSA version that it is stamped with.

    def declare(self, tosa_type: str, shape: tuple[int, ...], name: str = "", **fields: Any) -> str:
        name = name or f"t{len(self.tensors)}"
        self.tensors.append({"name": name, "shape": shape, "type": tosa_type, **fields})
        return name

    def input(self, value: NDArray[Any], name: str = "", tosa_type: str = "") -> str:
        name = self.declare(tosa_type or type_name(value), value.shape, name)
        self.inputs[name] = value
        return name

    def constant(self, value: NDArray[Any], tosa_type: str = "") -> str:
        name = self.declare(tosa_type or type_name(value), value.shape, data=list(value.tobytes()))
        return self.operator("CONST", [], name)

    def shape(self, *values: int) -> str:
        name = f"s{len(self.shapes)}"
        self.shapes.append(
            {"name": name, "rank": len(values), "data": list(np.array(values, "<i8").tobytes())}
        )
        return self.operator("CONST_SHAPE", [], name)

    def variable(self, value: NDArray[Any], name: str) -> str:
        self.variables.append(name)
        return self.declare(
            type_name(value), value.shape, name, data=list(value.tobytes()), variable=True, variable_name=name
        )

    def operator(self, op: str, inputs: list[str], *outputs: str, **attributes: Any) -> str:
        table = IRREGULAR_TABLES.get(op, "".join(word.capitalize() for word in op.split("_")))
        self.operators.append(
            {
                "op": op,
                "attribute_type": f"{table}Attribute",
                "attribute": attributes,
                "inputs": inputs,
                "outputs": outputs,
            }
        )
        return outputs[0] if outputs else ""

    def output(self, tosa_type: str, shape: tuple[int, ...], name: str = "y") -> str:
        self.outputs.append(name)
        return self.declare(tosa_type, shape, name)

    def write(self, folder: Path, **descriptor: Any) -> Path:
        """Returns the descriptor's path. Each tensor's file is its name with .npy."""
        folder.mkdir(parents=True, exist_ok=True)
        block = {"name": "main", "operators": self.operators, "tensors": self.tensors, "shapes": self.shapes}
        block |= {"inputs": list(self.inputs), "outputs": self.outputs}
        version = {"_major": 1, "_minor": self.minor, "_patch": 0, "_draft": self.minor > 0}
        (folder / "graph.json").write_text(
            json.dumps({"version": version, "regions": [{"name": "main", "blocks": [block]}]})
        )
        for name, value in self.inputs.items():
            np.save(folder / f"{name}.npy", value)
        fields: dict[str, Any] = {"tosa_file": "graph.json"}
        for kind, names in (("ifm", list(self.inputs)), ("ofm", self.outputs), ("variable", self.variables)):
            fields |= {f"{kind}_name": names, f"{kind}_file": [f"{name}.npy" for name in names]}
        (folder / "desc.json").write_text(json.dumps(fields | descriptor, indent=1))
        return folder / "desc.json"
