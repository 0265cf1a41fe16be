"""Runs converted models on Arm's reference model."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scripts import peers

Array = NDArray[Any]


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, cwd=cwd)
    if result.returncode != 0:
        raise RuntimeError(
            f"{Path(command[0]).name} gave {result.returncode}: {result.stdout}{result.stderr}"
        )
    return result.stdout


def as_tosa(value: Array) -> Array:
    """A converted model takes the bits of a uint8 as int8, and an int64 as int32."""
    return (
        value.view("int8")
        if value.dtype == "uint8"
        else value.astype("int32")
        if value.dtype == "int64"
        else value
    )


def arm_outputs(
    arm: peers.ArmTools, model: Path, runs: Sequence[Sequence[Array]], folder: Path, *flags: str
) -> list[list[Array]]:
    """Converts the model and runs it. Variables go from one run to the next through their files."""
    tosakit = peers.our_program("tosakit")
    output_of(tosakit, "convert", model, "-o", folder / "model.tosa", *flags)
    summary = json.loads(output_of(tosakit, "inspect", folder / "model.tosa", "--json"))
    case: dict[str, Any] = {"tosa_file": "model.tosa"}
    names = {
        "ifm": [port["name"] for port in summary["inputs"]],
        "ofm": [port["name"] for port in summary["outputs"]],
        "variable": summary["variables"],
    }
    for kind, listed in names.items():
        case[f"{kind}_name"] = listed
        case[f"{kind}_file"] = [f"{kind}{index}.npy" for index in range(len(listed))]
    (folder / "desc.json").write_text(json.dumps(case))

    outputs = []
    for run, inputs in enumerate(runs):
        for file, value in zip(case["ifm_file"], inputs, strict=True):
            np.save(folder / file, as_tosa(value))
        output_of(
            arm.model,
            "--test_desc",
            "desc.json",
            f"--initialize_variable_tensor_from_numpy={min(run, 1)}",
            cwd=folder,
        )
        outputs.append([np.load(folder / file) for file in case["ofm_file"]])
    return outputs
