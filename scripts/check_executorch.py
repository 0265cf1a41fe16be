"""Checks the stand-ins with ExecuTorch as their client, beside Arm's reference model and Vela.

It needs an environment with `pip install 'executorch[ethos-u]' .`, and takes a few minutes.
"""

import argparse
import copy
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from ethosu.vela import vela
from executorch.backends.arm.ao_ext import MXFPOpConfig, to_mxfp
from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import (
    EthosUQuantizer,
    TOSAQuantizer,
    get_symmetric_quantization_config,
)
from executorch.backends.arm.test.runner_utils import TosaReferenceModelDispatch
from executorch.backends.arm.tosa.compile_spec import TosaCompileSpec
from executorch.backends.arm.tosa.partitioner import TOSAPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir.lowered_backend_module import get_lowered_backend_modules
from torch import nn

import tosakit
from tosakit._delegate import read_blocks
from tosakit.executorch import SimulatedEthosU, load_delegate

Module: Any = nn.Module
RUNS = 4


class Cnn(Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.ReLU())
        self.block = nn.Sequential(
            nn.Conv2d(16, 48, 1),
            nn.ReLU6(),
            nn.Conv2d(48, 48, 3, 1, 1, groups=48),
            nn.ReLU6(),
            nn.Conv2d(48, 16, 1),
        )
        self.head = nn.Sequential(nn.MaxPool2d(2), nn.AvgPool2d(4), nn.Flatten(), nn.Linear(64, 10))

    def forward(self, x: Any) -> Any:
        x = self.stem(x)
        return self.head(x + self.block(x))


class TransformerBlock(Module):  # type: ignore[misc]
    def __init__(self, width: int = 32, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.join = nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x: Any) -> Any:
        normal = self.norms[0](x)
        q, k, v = (
            project(normal).unflatten(-1, (self.heads, -1)).transpose(1, 2) for project in self.projections
        )
        weights = torch.softmax(q @ k.transpose(-1, -2) * q.shape[-1] ** -0.5, -1)
        x = x + self.join((weights @ v).transpose(1, 2).flatten(2))
        return x + self.mlp(self.norms[1](x))


class Branch(Module):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return torch.cond(x.sum() > 0, lambda y: torch.relu(y) * y, lambda y: y.abs() - y, [x])


class StreamingFilter(Module):  # type: ignore[misc]
    """Each call sees the last frames of the calls before it."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("history", torch.zeros(1, 8, 6))
        self.filter = nn.Conv1d(8, 4, 7)

    def forward(self, x: Any) -> Any:
        frames = torch.cat([self.history, x], 2)
        self.history.copy_(frames[:, :, -6:])
        return self.filter(frames)


def mx_perceptron() -> Any:
    model = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 8))
    to_mxfp(model, MXFPOpConfig())
    return model


class Gate(Module):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return (torch.relu(x) * x + x).reshape(-1, 4)


@dataclass(frozen=True)
class Subject:
    make: Callable[[], Any]
    shape: tuple[int, ...]
    tosa: str
    dtype: Any = torch.float32
    tolerance: float = 0  # As a share of the largest output.
    has_dynamic_batch: bool = False

    @property
    def is_quantized(self) -> bool:
        return "+INT" in self.tosa

    def inputs(self) -> list[Any]:
        """Their sums alternate in sign, so that both of a condition's branches run."""
        draws = [torch.randn(self.shape, generator=torch.Generator().manual_seed(run)) for run in range(RUNS)]
        return [(x * x.sum().sign() * (-1) ** run).to(self.dtype) for run, x in enumerate(draws)]

    def lower(self, quantizer: Any, partitioner: Any) -> Any:
        torch.manual_seed(0)
        example = (self.inputs()[0],)
        dynamic = ({0: torch.export.Dim("batch", min=2, max=16)},) if self.has_dynamic_batch else None
        program = torch.export.export(self.make().eval(), example, dynamic_shapes=dynamic, strict=True)
        if self.is_quantized:
            quantizer.set_global(get_symmetric_quantization_config(is_per_channel=True))
            quantized = quantizer._quantize_with_submodules(program.module(), [(x,) for x in self.inputs()])
            program = torch.export.export(quantized, example, strict=True)
        config = EdgeCompileConfig(_check_ir_validity=False)
        return to_edge_transform_and_lower(
            program, partitioner=[partitioner], compile_config=config
        ).exported_program()

    def run(self, program: Any, mode: Any) -> list[Any]:
        """Consecutive calls, from the initial state."""
        module = program.module()
        state = copy.deepcopy(dict(module.named_buffers()))
        with torch.no_grad():
            with mode:
                outputs = [module(x).float().numpy().copy() for x in self.inputs()]
            for name, buffer in module.named_buffers():
                buffer.copy_(state[name])
        return outputs


SUBJECTS = {
    "cnn_int8": Subject(Cnn, (1, 3, 32, 32), "TOSA-1.0+INT"),
    # tosa-tools 2026.5 rounds a bf16 convolution in another way than 2026.11, whose bits are ours.
    "cnn_bf16": Subject(lambda: Cnn().bfloat16(), (1, 3, 32, 32), "TOSA-1.0+FP+bf16", torch.bfloat16, 2**-7),
    "transformer_int8": Subject(TransformerBlock, (1, 16, 32), "TOSA-1.0+INT"),
    # The last bits of Arm's float MATMUL and transcendental functions depend on its host.
    "transformer_fp32": Subject(TransformerBlock, (1, 16, 32), "TOSA-1.0+FP", tolerance=1e-6),
    "cond_fp32": Subject(Branch, (2, 8), "TOSA-1.0+FP+cf"),
    "cond_int8": Subject(Branch, (2, 8), "TOSA-1.0+INT+cf"),
    "state_int8": Subject(StreamingFilter, (1, 8, 4), "TOSA-1.0+INT"),
    "mxfp8": Subject(mx_perceptron, (4, 64), "TOSA-1.1+FP+mxfp"),
    "dynamic_fp32": Subject(Gate, (3, 8), "TOSA-1.1+FP+shape", has_dynamic_batch=True),
}


def expect(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


def check_reference_model(subject: Subject) -> str:
    spec = TosaCompileSpec(subject.tosa)
    program = subject.lower(TOSAQuantizer(spec), TOSAPartitioner(spec))
    theirs = np.stack(subject.run(program, TosaReferenceModelDispatch()))
    spy = mock.Mock(wraps=tosakit.reference_model.run)
    with mock.patch.object(tosakit.reference_model, "run", spy), tosakit.use_stand_ins():
        ours = np.stack(subject.run(program, TosaReferenceModelDispatch()))
    expect(spy.call_count >= RUNS, "the stand-in was not called")
    expect(not np.array_equal(theirs[0], theirs[1]), "the outputs do not depend on the inputs")

    graphs = {call.args[0] for call in spy.call_args_list}
    counts = [tosakit.inspect(graph)["operator_counts"] for graph in graphs]
    if subject.make is Branch:
        expect(any("COND_IF" in count for count in counts), "the condition was not delegated")
    if subject.make is StreamingFilter:
        expect(
            all(len(call.args[1]) == 2 for call in spy.call_args_list), "the state is no input of the graph"
        )
    size = f"{sum(sum(count.values()) for count in counts)} operators"
    if np.array_equal(ours, theirs):
        return f"{size}: equal"
    error = np.abs(ours - theirs).max() / np.abs(theirs).max()
    expect(error <= subject.tolerance, f"the outputs differ by {error:.1e}")
    return f"{size}: within {error:.0e}"


@contextmanager
def recorded_sources() -> Iterator[dict[bytes, bytes]]:
    """The TOSA graph from which each command stream and its weights are compiled."""
    sources = {}
    main = vela.main

    def record(arguments: list[str]) -> Any:
        code = main(arguments)
        (graph,) = [Path(word) for word in arguments if word.endswith(".tosa")]
        with np.load(graph.parent / "output" / "out_vela.npz") as raw:
            sources[raw["cmd_data"].tobytes() + raw["weight_data"].tobytes()] = graph.read_bytes()
        return code

    with mock.patch.object(vela, "main", record):
        yield sources


def simulate_on_u55(subject: Subject) -> tuple[list[Any], int]:
    """The program's outputs and estimated cycles. Each delegate must give the interpreter's outputs."""
    spec = EthosUCompileSpec("ethos-u55-128")
    with recorded_sources() as sources:
        program = subject.lower(EthosUQuantizer(spec), EthosUPartitioner(spec))
    cycles = 0
    for delegate in get_lowered_backend_modules(program.graph_module):
        blocks = read_blocks(delegate.processed_bytes)
        interpreter = tosakit.load(sources[blocks["cmd_data"] + blocks["weight_data"]], kernels="literal")
        npu = load_delegate(delegate.processed_bytes)
        for seed in range(RUNS):
            inputs = [x.ravel() for x in interpreter.random_inputs(seed)]
            for found, expected in zip(npu.run(*inputs), interpreter.run(*inputs), strict=True):
                wrong = np.count_nonzero(found.ravel() != expected.ravel())
                expect(wrong == 0, f"{wrong} of {expected.size} elements differ from the interpreter's")
        cycles += tosakit.inspect(npu)["cycles"]
    return subject.run(program, SimulatedEthosU()), cycles


def check_u55(subject: Subject) -> str:
    if not subject.is_quantized:
        return "not for the U55"
    theirs, their_cycles = simulate_on_u55(subject)
    with tosakit.use_stand_ins():
        ours, our_cycles = simulate_on_u55(subject)
    expect(np.array_equal(ours, theirs), "the two programs' outputs differ")
    return f"both equal the interpreter; {our_cycles:,} cycles, and Vela's {their_cycles:,}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"of {', '.join(SUBJECTS)} (default: all)")
    names = parser.parse_args().models or list(SUBJECTS)
    if unknown := set(names) - SUBJECTS.keys():
        parser.error(f"there is no model {', '.join(sorted(unknown))}")
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore", FutureWarning)
    torch.set_num_threads(1)
    rows, failures = [], 0
    for name in names:
        cells = [name]
        for check in (check_reference_model, check_u55):
            try:
                cells.append(check(SUBJECTS[name]))
            except Exception as error:
                logging.exception("%s failed", name)
                cells.append(f"FAILED: {str(error).partition(chr(10))[0]}")
                failures += 1
        rows.append(f"| {' | '.join(cells)} |")
    print(", ".join(f"{name} {version(name)}" for name in ("executorch", "tosa-tools", "ethos-u-vela")))
    print(
        "| Model | Our run beside Arm's | Our stand-in and Vela, simulated |\n|---|---|---|", *rows, sep="\n"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
