"""Vela's per-layer CSV and debug database."""

import csv
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from scripts.json_case import JsonCase


@pytest.fixture
def reports(compile_model, tmp_path):
    def make(model):
        flags = ("--verbose-performance", "--enable-debug-db", "--output-dir", tmp_path)
        compiled, _ = compile_model(model, *flags)
        tables = {
            table.get("name"): list(csv.DictReader(io.StringIO(table.text.strip())))
            for table in ElementTree.parse(tmp_path / f"{model.stem}_debug.xml").getroot()
        }
        with (tmp_path / f"{model.stem}_per-layer.csv").open(newline="") as file:
            return compiled, list(csv.DictReader(file)), tables

    return make


def test_a_networks_commands_lead_to_its_operators(shared, reports, program, measure):
    compiled, layers, tables = reports(shared / "tflite" / "resnet8_int8" / "model.tflite")
    assert sum(int(row["Op Cycles"]) for row in layers) == measure(compiled)["cycles"]
    # The second is 3x3, from 16 channels to 16, on 32x32.
    assert (layers[1]["Original Operator"], int(layers[1]["MAC Count"])) == ("CONV_2D", 9 * 16 * 16 * 32 * 32)
    listing = program("tosakit", "inspect", compiled, "--commands").stdout
    kicks = re.findall(r"0x(\w+) +(CONV|DEPTHWISE|POOL|ELEMENTWISE)\b", listing)
    assert [int(row["offset"]) for row in tables["queue"]] == [int(offset, 16) for offset, _ in kicks]
    source_of = {row["id"]: row["source_id"] for row in tables["perf"]}
    sources = {row["id"]: row for row in tables["source"]}
    last = sources[source_of[tables["queue"][-1]["scheduled_id"]]]
    assert (last["operator"], int(last["ext_key"])) == ("SOFTMAX", len(layers) - 1)


def test_names_stay_text_and_cpu_operators_have_rows(reports, tmp_path):
    name = '=a,"b"]]><c>'
    case = JsonCase()
    flipped = case.operator(
        "BITWISE_NOT", [case.input(np.zeros(9, "i1"), "x")], case.declare("INT8", (9,), name)
    )
    case.operator("CAST", [flipped], case.output("FP32", (9,)))
    case.write(tmp_path)
    _, layers, tables = reports(tmp_path / "graph.json")
    assert [(row["Original Operator"], row["Target"], row["Op Cycles"] != "0") for row in layers] == [
        ("BITWISE_NOT", "NPU", True),
        ("CAST", "CPU", False),
    ]
    assert name in layers[0]["Name"]
    assert name in tables["source"][0]["name"]
