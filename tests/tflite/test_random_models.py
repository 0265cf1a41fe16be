"""Seeded models against LiteRT's reference kernels. scripts/tflite_models/compare.py runs any number."""

import re

import numpy as np
import pytest

from scripts import peers

# Enough to meet every operator in each of its types.
SAMPLE = 680
PARTS = 8


@pytest.mark.parametrize("part", range(PARTS))
def test_models_agree_with_litert(models, part):
    assert models.compare.faults(range(part, SAMPLE, PARTS)) == []


def test_the_sample_covers_every_documented_operator(models):
    cases = [models.cases.random_model(seed) for seed in range(SAMPLE)]
    assert {case.label for case in cases} >= {
        f"{r.name} {dtype}" for r, dtype in models.cases.single_operators()
    }
    section = (peers.ROOT / "docs" / "tflite.md").read_text().split("## Operators")[1].split("\n## ")[0]
    rows = [line.split("|")[1] for line in section.splitlines() if line.startswith("|")]
    assert set(re.findall(r"\b[A-Z][A-Z_0-9]+\b", " ".join(rows))) == {
        name for case in cases for name in case.operators
    }


def test_a_wrong_output_is_noticed(models):
    ones = np.ones(3, "int8")
    assert models.compare.mismatch(ones, ones) is None
    assert models.compare.mismatch(ones, ones + np.int8([0, 1, 0]))
    assert models.compare.mismatch(ones, ones.astype("uint8"))
    assert models.compare.mismatch(np.float32([1.0001]), np.float32([1]))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("seed", range(6))
def test_fully_connected_rounds_like_a_convolution_by_default(models, quant, infer, dtype, seed):
    """It did in TFLite 2.19. LiteRT's CONV_2D still rounds that way, so it is the judge."""
    random = np.random.default_rng(seed)
    limits, narrow = np.iinfo(dtype), "uint8" if dtype == "uint8" else "int8"
    x = random.integers(limits.min, limits.max + 1, (500, 9)).astype(dtype)
    weights = random.integers(np.iinfo(narrow).min + 1, np.iinfo(narrow).max, (8, 9))
    # Per tensor, the two operators multiply the scales in different precisions, so one is a power of two.
    scales = list(random.uniform(0.001, 0.004, 8 if seed % 2 and dtype != "uint8" else 1))
    zero_point = {"int8": -5, "uint8": 120, "int16": 0}[dtype]
    bias, output_scale = random.integers(-5000, 5000, 8), random.uniform(0.1, 0.2)

    def build(name, ones, **options):
        graph = models.builder.Model().main
        inputs = [
            graph.input(dtype, [500, *ones, 9], quant(0.125, zero_point)),
            graph.constant(weights.reshape(8, *ones, 9), narrow, quant(scales, 128 * (dtype == "uint8"))),
            graph.constant(bias, "int64" if dtype == "int16" else "int32", quant([s / 8 for s in scales])),
        ]
        y = graph.tensor(dtype, [500, *ones, 8], quant(output_scale, zero_point))
        graph.op(name, inputs, [y], **options)
        graph.output(y)
        return graph

    twin = build("CONV_2D", [1, 1], options="Conv2D", strideW=1, strideH=1)
    ((expected,),) = models.litert.reference_outputs(twin.model.to_bytes(), [[x.reshape(500, 1, 1, 9)]])
    (found,) = infer(build("FULLY_CONNECTED", [], options="FullyConnected"), x)
    np.testing.assert_array_equal(found, expected.reshape(500, 8))
