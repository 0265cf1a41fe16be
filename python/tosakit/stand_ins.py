"""Switches a process from Arm's reference model and Vela to ours, without touching their files."""

import os
import sys
import warnings
from contextlib import ExitStack
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from tosakit import reference_model as our_model
from tosakit import vela as our_vela
from tosakit.programs import BIN_DIR


def _replace(undo: ExitStack, module: ModuleType, name: str, value: object) -> None:
    if hasattr(module, name):
        undo.callback(setattr, module, name, getattr(module, name))
    else:
        undo.callback(delattr, module, name)
    setattr(module, name, value)


def _import_or_make(undo: ExitStack, name: str) -> ModuleType:
    """Arm's module if it can be imported, so that clients that already hold it are switched too."""
    parent_name, _, leaf = name.rpartition(".")
    parent = _import_or_make(undo, parent_name) if parent_name else None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            return import_module(name)
    except ImportError:
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
    undo.callback(sys.modules.pop, name, None)
    if parent is not None:
        _replace(undo, parent, leaf, module)
    return module


def _use_reference_model(undo: ExitStack) -> None:
    # Newer releases of tosa-tools moved the module, and keep the old name too.
    for name in ("tosa_reference_model", "tosa_tools.tosa_reference_model"):
        module = _import_or_make(undo, name)
        for member in ("run", "GraphStatus", "ThreadingPolicy"):
            _replace(undo, module, member, getattr(our_model, member))
    path = os.environ.get("PATH", os.defpath)
    undo.callback(os.environ.__setitem__, "PATH", path)
    os.environ["PATH"] = f"{BIN_DIR}{os.pathsep}{path}"


def _use_vela(undo: ExitStack) -> None:
    module = _import_or_make(undo, "ethosu.vela.vela")
    _replace(undo, module, "main", our_vela.main)
    # ExecuTorch looks for Vela once, when it is imported.
    if client := sys.modules.get("executorch.backends.arm.arm_vela"):
        _replace(undo, client, "vela", module)
        _replace(undo, client, "has_vela", True)


def use_stand_ins(*, reference_model: bool = True, vela: bool = True) -> ExitStack:
    """Makes `tosa_reference_model.run` and `ethosu.vela.vela.main` ours, whether or not Arm's are installed.

    The reference model's programs also go first on the PATH. A `with` statement undoes it all at its end.
    """
    with ExitStack() as undo:
        if reference_model:
            _use_reference_model(undo)
        if vela:
            _use_vela(undo)
        return undo.pop_all()
