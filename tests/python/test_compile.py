import struct

import numpy as np
import pytest

import tosakit
from tests.python.graphs import STROKES, assert_arrays, one_operator
from tosakit._delegate import load_delegate

MODEL = STROKES / "model.tosa"


@pytest.mark.parametrize("suffix", [".tosa", ".npz"])
def test_compiling_gives_the_programs_bytes_and_the_interpreters_outputs(tmp_path, suffix):
    ours, theirs = tmp_path / f"ours{suffix}", tmp_path / f"theirs{suffix}"
    compiled = tosakit.compile(
        MODEL, ours, accelerator="ethos-u65-256", optimise="Size", memory_mode="Sram_Only"
    )
    flags = ["--accelerator-config=ethos-u65-256", "--optimise=Size", "--memory-mode=Sram_Only"]
    assert tosakit.command("compile", MODEL, "-o", theirs, *flags).startswith(compiled.report)
    assert compiled.data == ours.read_bytes() == theirs.read_bytes()
    assert compiled.summary["memory_mode"] == "Sram_Only" and compiled.summary["cycles"] > 0
    assert "  CONV" in tosakit.describe(compiled, "commands")

    model = tosakit.load(MODEL)
    inputs = model.random_inputs(3)
    found = [output.ravel() for output in tosakit.simulate(compiled, *inputs)]
    assert_arrays(found, *(output.ravel() for output in model.run(*inputs)))


def test_the_web_page_is_the_programs(tmp_path):
    tosakit.command("compile", MODEL, "-o", tmp_path / "out.tosa", "--html", tmp_path / "page.html")
    assert tosakit.compile(MODEL, html=True).html == (tmp_path / "page.html").read_text()


def test_cpu_operators_have_reasons():
    compiled = tosakit.compile(MODEL, ignore_ops="ARGMAX")
    assert [(op.name, op.cpu_reason) for op in compiled.cpu_operators] == [
        ("ARGMAX", "the options keep it on the CPU")
    ]


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (MODEL, {"accelerator": "ethos-u99"}, "ethos-u99"),
        (MODEL, {"optimise": "Fast"}, "optimise: 'Fast' is not one of Performance, Size"),
        (MODEL, {"sram_budget": 16}, "SRAM"),
        (MODEL, {"sram_budget": -1}, "sram_budget"),
        (MODEL, {"output_format": "tosa"}, "no name for that output format"),
        (MODEL, {"separate_io_regions": True}, "COP2"),
        (one_operator("ADD", np.ones(4, "f4")), {}, "the raw format has no CPU operators"),
        (b"junk" * 9, {}, "<bytes>"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_a_failed_compile_names_its_cause_and_writes_nothing(tmp_path, model, options, cause):
    with pytest.raises(tosakit.Error, match=cause):
        tosakit.compile(model, tmp_path / "out.npz", **options)
    assert not list(tmp_path.iterdir())


def test_the_model_is_never_replaced(tmp_path):
    file = tmp_path / "model.tosa"
    file.write_bytes(MODEL.read_bytes())
    for model in (file, tosakit.load(file)):
        with pytest.raises(tosakit.Error, match="would replace the model"):
            tosakit.compile(model, file)
    assert file.read_bytes() == MODEL.read_bytes()


def test_only_a_compiled_model_is_simulated():
    with pytest.raises(tosakit.Error, match="compile it first"):
        tosakit.simulate(MODEL, np.load(STROKES / "image.npy"))


def test_velas_own_output(shared):
    folder = shared / "tflite" / "kws_int8"
    outputs = tosakit.simulate(shared / "vela" / "kws_int8.u65-512.tflite", np.load(folder / "run00_in0.npy"))
    assert_arrays(outputs, np.load(folder / "run00_out0.npy"))


def test_an_executorch_delegate(tmp_path):
    tosakit.compile(MODEL, tmp_path / "raw.npz")
    raw = np.load(tmp_path / "raw.npz")
    blocks = {"vela_bin_stream": b"", "scratch_size": struct.pack("<I", raw["scratch_shape"][0])}
    blocks |= {name: raw[name].tobytes() for name in ("cmd_data", "weight_data")}
    for role in ("input", "output"):
        rows = np.column_stack([raw[f"{role}_{name}"] for name in ("shape", "elem_size", "offset", "region")])
        blocks[f"{role}s"] = struct.pack("<i", len(rows)) + rows.astype("<i4").tobytes()
    stream = b"".join(
        struct.pack("<16sI12x", name.encode(), len(data)) + data + bytes(-len(data) % 16)
        for name, data in (blocks | {"vela_end_stream": b""}).items()
    )
    vertical = np.load(STROKES / "image.npy").transpose(0, 2, 1, 3)
    assert load_delegate(stream).run(vertical)[1].item() == 1
    for damaged in (stream[:-40], stream[32:], b""):
        with pytest.raises(tosakit.Error, match="delegate cannot be read"):
            load_delegate(damaged)
