import json
import subprocess

import numpy as np
import pytest


@pytest.fixture(scope="session")
def models(need_module):
    """The package that writes .tflite files, and runs them on LiteRT."""
    need_module("ai_edge_litert")
    for module in ("builder", "cases", "compare", "litert"):
        need_module(f"scripts.tflite_models.{module}")
    return need_module("scripts.tflite_models")
