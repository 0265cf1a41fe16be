"""The time of a call of `run`, in our stand-in and in Arm's module, with the keywords that ExecuTorch passes.

Both are held to one CPU, and their batches alternate.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from scripts import peers
from scripts.json_case import JsonCase

NETWORKS = peers.ROOT.parent / "shared" / "data" / "tosa" / "networks-1.0"
BATCH_SECONDS = 0.02


@contextmanager
def quiet() -> Iterator[None]:
    """Arm's module prints warnings about versions from C++, at each call."""
    sys.stdout.flush()
    saved = os.dup(1)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            import_module("ctypes").CDLL(None).fflush(None)
            os.dup2(saved, 1)
            os.close(saved)


def add_graph(convert: Callable[[Path], bytes], x: Any) -> bytes:
    case = JsonCase()
    case.operator("ADD", [case.input(x), case.input(x)], case.output("INT32", x.shape))
    with tempfile.TemporaryDirectory() as folder:
        return convert(case.write(Path(folder)).with_name("graph.json"))


def seconds_per_call(module: Any, graph: bytes, inputs: list[Any], calls: int, is_new: bool) -> float:
    """Each call gets its own copy of the bytes, as from a serializer. New ones differ past the end."""
    suffixes = [os.urandom(8) if is_new else bytes(8) for _ in range(calls)]
    graphs = [graph + suffix for suffix in suffixes]
    run = module.run
    start = time.process_time()
    for binary in graphs:
        run(binary, inputs, verbosity="MED", initialize_variable_tensor_from_numpy=True, debug_mode=None)
    return (time.process_time() - start) / calls


def compare(modules: list[Any], graph: bytes, inputs: list[Any], is_new: bool, rounds: int) -> list[float]:
    with quiet():
        theirs, ours = (module.run(graph, inputs)[0] for module in modules)
        np.testing.assert_array_equal(ours[0], theirs[0], strict=True)
        first = [seconds_per_call(module, graph, inputs, 2, is_new) for module in modules]
        counts = [max(1, int(BATCH_SECONDS / seconds)) for seconds in first]
        times = [
            [
                seconds_per_call(module, graph, inputs, calls, is_new)
                for module, calls in zip(modules, counts, strict=True)
            ]
            for _ in range(rounds)
        ]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    arm = peers.require_arm_tools()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    peers.use_built_package()
    modules = [import_module("tosa_tools.tosa_reference_model"), import_module("tosakit.reference_model")]
    convert = import_module("tosakit").convert

    subjects = {}
    for shape in ((2, 3), (1, 16, 16, 8)):
        x = np.ones(shape, np.int32)
        subjects[f"ADD, int32 {list(shape)}"] = add_graph(convert, x), [x, x]
    mobilenet = NETWORKS / "mobilenet_v2_int8"
    subjects["MobileNetV2, int8"] = (
        (mobilenet / "model.tosa").read_bytes(),
        [np.load(mobilenet / "input.npy")],
    )

    print(f"| Graph | Bytes | Arm {arm.version} | tosakit | Speed-up |\n|---|---|--:|--:|--:|")
    for name, (graph, inputs) in subjects.items():
        for is_new in (False, True):
            times = compare(modules, graph, inputs, is_new, rounds)
            cells = [f"{1e3 * t:.1f} ms" if t >= 1e-3 else f"{1e6 * t:.1f} µs" for t in times]
            cells = [name, "New" if is_new else "Seen before", *cells, f"{times[0] / times[1]:.1f}x"]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
