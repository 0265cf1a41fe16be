"""Arm's reference model must take each converted model, and give TFLite's outputs."""

import numpy as np
import pytest

from scripts.tflite_models.on_arm import arm_outputs, as_tosa
from tests.tflite.test_recorded_models import MODELS, assert_recorded

# Arm's model is a new process for each.
MOST_RUNS = 4


@pytest.mark.parametrize("name", MODELS)
def test_recorded_models(shared, arm, tmp_path, name):
    folder = shared / "tflite" / name
    runs = range(min(len(list(folder.glob("run*_out0.npy"))), MOST_RUNS))
    inputs, outputs = (
        [[np.load(path) for path in sorted(folder.glob(f"run{run:02}_{kind}*.npy"))] for run in runs]
        for kind in ("in", "out")
    )
    for found, expected in zip(
        arm_outputs(arm, folder / "model.tflite", inputs, tmp_path), outputs, strict=True
    ):
        for theirs, recorded in zip(found, expected, strict=True):
            assert_recorded(theirs, as_tosa(recorded))


def test_random_models(models, arm):
    """Every operator that has state or subgraphs, and a sample of the rest."""
    stateful = {"WHILE", "IF", "CALL_ONCE", "UNIDIRECTIONAL_SEQUENCE_LSTM"}
    seeds = [s for s in range(680) if s % 7 == 0 or stateful & set(models.cases.random_model(s).operators)]
    assert models.compare.faults(seeds, arm) == []
