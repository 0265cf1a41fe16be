"""Runs LiteRT's reference kernels."""

from collections.abc import Sequence
from importlib import metadata
from typing import Any

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from scripts.tflite_models.builder import Array


def release_flags() -> list[str]:
    """What makes tosakit round as the installed release does. Release 1.2 has TFLite 2.19's kernels."""
    return ["--match", "tflite" if metadata.version("ai-edge-litert").startswith("1.") else "litert"]


def reference_interpreter(model: bytes, keep_tensors: bool = False) -> Any:
    interpreter = Interpreter(
        model_content=model,
        num_threads=1,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=keep_tensors,
    )
    interpreter.allocate_tensors()
    return interpreter


def invoke(interpreter: Any, inputs: Sequence[Array]) -> list[Array]:
    details = interpreter.get_input_details()
    if any(tuple(detail["shape"]) != value.shape for detail, value in zip(details, inputs, strict=True)):
        for detail, value in zip(details, inputs, strict=True):
            interpreter.resize_tensor_input(detail["index"], value.shape)
        interpreter.allocate_tensors()
    for detail, value in zip(details, inputs, strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def reference_outputs(model: bytes, runs: Sequence[Sequence[Array]]) -> list[list[Array]]:
    """The outputs of consecutive runs, which keep state."""
    interpreter = reference_interpreter(model)
    return [invoke(interpreter, inputs) for inputs in runs]
