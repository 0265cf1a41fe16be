"""Runs the Ethos-U delegates of an ExecuTorch program in the simulator. Importing this imports torch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from tosakit._delegate import load_delegate
from tosakit.errors import Error
from tosakit.model import Model

__all__ = ["SimulatedEthosU", "load_delegate"]


def _in_memory_order(tensor: Any) -> Any:
    """The runtime copies a tensor's bytes to the NPU as they lie."""
    return tensor.permute(tensor.dim_order())


class SimulatedEthosU(TorchFunctionMode):  # type: ignore[misc]
    """While it is entered, each call of an Ethos-U delegate runs its command stream, whoever compiled it.

    `fast_scratch_size` is the cache that the firmware would give a model in Dedicated_Sram mode.
    """

    def __init__(self, fast_scratch_size: int = 384 << 10) -> None:
        super().__init__()
        self._fast_scratch_size = fast_scratch_size
        self._models: dict[bytes, Model] = {}
        self.calls = 0

    def __exit__(self, kind: object, *rest: object) -> None:
        super().__exit__(kind, *rest)
        if kind is None and self.calls == 0:
            raise Error("nothing ran on the simulated Ethos-U: the program called no EthosUBackend delegate")

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        is_delegate = func is getattr(torch.ops.higher_order, "executorch_call_delegate", None)
        if is_delegate and args[0].backend_id == "EthosUBackend":
            return self._simulate(args[0], args[1:])
        return func(*args, **(kwargs or {}))

    def _simulate(self, delegate: Any, tensors: Sequence[Any]) -> list[Any]:
        stream = bytes(delegate.processed_bytes)
        if stream not in self._models:
            self._models[stream] = load_delegate(stream, fast_scratch_size=self._fast_scratch_size)
        arrays = [_in_memory_order(tensor.detach()).numpy().ravel() for tensor in tensors]
        outputs = self._models[stream].run(*(a.view(np.int8) if a.dtype == np.bool_ else a for a in arrays))
        self.calls += 1

        results = []
        for output, node in zip(outputs, delegate.original_module.graph.output_node().args[0], strict=True):
            like = node.meta["val"]
            result = torch.empty_permuted(like.shape, like.dim_order(), dtype=like.dtype)
            target = _in_memory_order(result).numpy()
            target[...] = output.view(target.dtype).reshape(target.shape)
            results.append(result)
        return results
