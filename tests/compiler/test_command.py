"""The files that `tosakit compile` writes, as their readers see them, and its errors."""

import csv
import math
import struct

import numpy as np
import pytest

from scripts.json_case import JsonCase
from scripts.peers import ROOT


def add_conv(builder, graph, x, channels, dtype="int8", kernel=3, weights=None):
    quant = builder.Quant(0.05, -3) if dtype == "int8" else None
    shape = (channels, kernel, kernel, x.shape[3])
    weights = (
        np.random.default_rng(channels).integers(-127, 128, shape)
        if weights is None
        else weights.reshape(shape)
    )
    w = graph.constant(weights, dtype, quant and builder.Quant(0.001))
    bias = graph.constant(np.arange(channels), "int32" if quant else dtype, quant and builder.Quant(0.00005))
    y = graph.tensor(dtype, (*x.shape[:3], channels), quant)
    graph.op("CONV_2D", [x, w, bias], [y], "Conv2D", strideH=1, strideW=1)
    return y


def save(model, folder):
    (folder / "model.tflite").write_bytes(model.to_bytes())
    return folder / "model.tflite"


@pytest.fixture
def two_convolutions(builder, tmp_path):
    model = builder.Model()
    x = model.main.input("int8", (1, 32, 32, 4), builder.Quant(0.05, -3), name="image")
    model.main.output(add_conv(builder, model.main, add_conv(builder, model.main, x, 32), 4))
    return save(model, tmp_path)


@pytest.fixture
def rank5_sub(tmp_path):
    """Its inputs are declared in the opposite order to their use, and it has no constants."""
    case, random = JsonCase(), np.random.default_rng(1)
    b = case.input(random.integers(-999, 999, (2, 1, 4, 1, 6), "i4"), "b")
    a = case.input(random.integers(-999, 999, (2, 3, 4, 5, 6), "i4"), "a")
    case.operator("SUB", [a, b], case.output("INT32", (2, 3, 4, 5, 6)))
    return case.write(tmp_path / "case").parent


@pytest.mark.parametrize("extra", [[], ["--separate-io-regions", "--cop-format=COP2"]])
def test_executorchs_command_line(extra, rank5_sub, program, tmp_path):
    flags = [
        "--accelerator-config=ethos-u55-128",
        "--system-config=Ethos_U55_High_End_Embedded",
        "--memory-mode=Shared_Sram",
    ]
    flags += [
        "--output-format=raw",
        "--output-format=raw",
        "--verbose-all",
        "--verbose-operators",
        "--enable-debug-db",
        *extra,
    ]
    result = program(
        "tosakit",
        "compile",
        *flags,
        f"--output-dir={tmp_path}/output",
        "--config",
        "Arm/vela.ini",
        rank5_sub / "graph.json",
    )
    assert result.returncode == 0, result.stderr
    archive = tmp_path / "output" / "graph_vela.npz"
    data = np.load(archive, allow_pickle=False)
    assert data["cmd_data"].tobytes()[:4] == (b"COP2" if extra else b"COP1")
    assert len(data["weight_data"].tobytes()) == 1
    assert isinstance(data["scratch_shape"][0], np.int64)
    assert data["input_shape"].tolist() == [[1, 2, 1, 4, 1, 6], [1, 2, 3, 4, 5, 6]]
    assert data["input_elem_size"].tolist() == [4, 4]
    assert data["output_region"].tolist() == [4 if extra else 1]
    ran = program(
        "tosakit", "run", archive, "-i", rank5_sub / "b.npy", rank5_sub / "a.npy", "-o", tmp_path / "out"
    )
    assert ran.returncode == 0, ran.stderr
    assert np.array_equal(
        np.load(tmp_path / "out" / "run00_out0.npy")[0],
        np.load(rank5_sub / "a.npy") - np.load(rank5_sub / "b.npy"),
    )


def test_velas_file_names_and_summary(two_convolutions, program, measure, tmp_path):
    model = two_convolutions.rename(tmp_path / '=a,"b".tflite')
    assert (
        program(
            "tosakit", "compile", model, "--system-config", "Ethos_U55_Deep_Embedded", cwd=tmp_path
        ).returncode
        == 0
    )
    with (tmp_path / "output" / f"{model.stem}_summary_Ethos_U55_Deep_Embedded.csv").open() as file:
        (row,) = csv.DictReader(file)
    measured = measure(
        tmp_path / "output" / f"{model.stem}_vela.tflite", "--system-config", "Ethos_U55_Deep_Embedded"
    )
    assert (row["network"], row["accelerator_configuration"], row["memory_mode"]) == (
        "'" + model.stem,
        "Ethos_U55_256",
        "Shared_Sram",
    )
    assert float(row["sram_memory_used"]) * 1024 == measured["sram_bytes"]
    assert (
        float(row["off_chip_flash_memory_used"]) * 1024 == measured["flash_bytes"] + measured["command_bytes"]
    )
    assert float(row["inference_time"]) * float(row["core_clock"]) == pytest.approx(measured["cycles"])


@pytest.mark.parametrize("name", ["a.tflite", "a.npz", "a.tosa"])
def test_each_format_is_repeatable_and_runs(name, two_convolutions, compile_model, program, tmp_path):
    first = compile_model(two_convolutions, name=name)[0].read_bytes()
    compiled, _ = compile_model(two_convolutions, name=name)
    assert compiled.read_bytes() == first
    assert program("tosakit", "run", two_convolutions, "--seed", 1, "-o", tmp_path / "want").returncode == 0
    assert (
        program("tosakit", "run", compiled, "--inputs", tmp_path / "want", "-o", tmp_path / "got").returncode
        == 0
    )
    assert (
        np.load(tmp_path / "got" / "run00_out0.npy").tobytes()
        == np.load(tmp_path / "want" / "run00_out0.npy").tobytes()
    )


def test_the_budget_is_a_limit_and_the_cache_size_a_target(two_convolutions, compile_model, measure):
    assert measure(compile_model(two_convolutions)[0])["sram_bytes"] > 32768
    assert measure(compile_model(two_convolutions, "--sram-budget", 20000)[0])["sram_bytes"] <= 20000
    assert 4096 < measure(compile_model(two_convolutions, "--arena-cache-size", 100)[0])["sram_bytes"] < 8192


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--sram-budget", "4000"], ["bytes of SRAM", "budget is 4000", "tensor 0 'image'"]),
        (["--accelerator-config", "ethos-u55-100"], ["ethos-u55-100", "ethos-u55-128"]),
        (["--config", "bad.ini"], ["bad.ini", "line 2"]),
        (["--config", "absent.ini"], ["absent.ini"]),
        (["--memory-mode", "Nowhere"], ["Nowhere", "Shared_Sram"]),
        (["--optimise", "Speed"], ["Speed", "Performance, Size"]),
        (["--arena-cache-size", "-1"], ["not a number of bytes"]),
        (["--output-format", "raw", "--ignore-ops", "CONV_2D"], ["no CPU operators", "operator 0 CONV_2D"]),
        (["-o", "model.tflite"], ["would replace the model"]),
    ],
)
def test_an_error_leaves_no_file(flags, words, two_convolutions, program, tmp_path):
    (tmp_path / "bad.ini").write_text("[System_Config.A]\nnonsense\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = program("tosakit", "compile", two_convolutions, *flags, cwd=tmp_path)
    assert result.returncode == 3
    assert all(word in result.stderr for word in words), result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["a.tflite", "a.tosa"])
def test_a_compiled_model_is_refused(name, two_convolutions, compile_model, program, tmp_path):
    result = program("tosakit", "compile", compile_model(two_convolutions, name=name)[0], cwd=tmp_path)
    assert result.returncode == 3
    assert "already compiled" in result.stderr


def test_an_empty_tflite_is_named_as_one(program, tmp_path):
    (tmp_path / "empty.tflite").touch()
    result = program("tosakit", "compile", "empty.tflite", cwd=tmp_path)
    assert result.returncode == 3
    assert "empty.tflite: the file is empty, so it is not a TFLite model" in result.stderr


def rounded_twice(sums, factor):
    """TFLite's fixed-point scaling, for positive sums and a factor below a half."""
    fraction, exponent = math.frexp(factor)
    high = (sums * round(fraction * 2**31) + 2**30) >> 31
    return ((high + 2 ** (-exponent - 1)) >> -exponent).tolist()


def test_a_rewritten_operator_keeps_its_own_scale_precision(builder, compile_model, program, tmp_path):
    """Both are convolutions on the NPU, but TFLite 2.19 multiplies FULLY_CONNECTED's scales in float."""
    model, scale, weight_scale = builder.Model(), float(np.float32(0.00031)), float(np.float32(0.00077))
    graph = model.main
    x = graph.input("int8", (1, 1, 1, 1), builder.Quant(scale))
    sums = round(120.5 / (scale * weight_scale)) + np.arange(-64, 64)  # About a rounding threshold.
    for name, options, shape, fields in [
        ("FULLY_CONNECTED", "FullyConnected", (128, 1), {"keepNumDims": True}),
        ("CONV_2D", "Conv2D", (128, 1, 1, 1), {"strideH": 1, "strideW": 1}),
    ]:
        weights = graph.constant(np.ones(shape), "int8", builder.Quant(weight_scale))
        bias = graph.constant(sums, "int32", builder.Quant(scale * weight_scale))
        y = graph.tensor("int8", (1, 1, 1, 128), builder.Quant(1))
        graph.op(name, [x, weights, bias], [y], options, **fields)
        graph.output(y)
    source, zero = save(model, tmp_path), np.zeros((1, 1, 1, 1), "i1")
    expected = [
        rounded_twice(sums, factor) for factor in (np.float32(scale * weight_scale), scale * weight_scale)
    ]
    assert expected[0] != expected[1]

    compiled, report = compile_model(source)
    assert "2 of 2 operators run on the NPU" in report
    np.save(tmp_path / "x.npy", zero)
    assert (
        program("tosakit", "run", compiled, "-i", tmp_path / "x.npy", "-o", tmp_path / "out").returncode == 0
    )
    assert [
        np.load(tmp_path / "out" / f"run00_out{index}.npy").ravel().tolist() for index in (0, 1)
    ] == expected


def test_the_payload_names_its_accelerator(two_convolutions, compile_model):
    compiled, _ = compile_model(two_convolutions, "--accelerator-config", "ethos-u55-64", name="a.npz")
    assert struct.unpack_from("<I", np.load(compiled)["cmd_data"].tobytes(), 8) == (0x1006,)


def test_cpu_operators_are_preserved_and_their_kernels_listed(builder, compile_model, tmp_path):
    model = builder.Model()
    graph, quant = model.main, builder.Quant(0.05, -3)
    x = add_conv(builder, graph, graph.input("int8", (1, 4, 4, 4), quant), 4)
    y, z = graph.tensor("int8", x.shape, quant), graph.tensor("int8", (1, 6, 4, 4), quant)
    graph.op("Mystery", [x], [y]).customOptions = [1, 2, 3]
    graph.op("PADV2", [y, graph.input("int32", (4, 2)), graph.constant([0], "int8", quant)], [z])
    model.table.operatorCodes[-1].version = 2
    graph.output(z)
    compiled, report = compile_model(save(model, tmp_path))
    assert (
        "Kernels that the firmware needs: PADV2 version 2, custom Mystery version 1, custom ethos-u" in report
    )
    written = builder.unpack(compiled.read_bytes())
    (main,) = written.subgraphs
    assert [list(op.customOptions) for op in main.operators[:2]] == [[1, 4, 1], [1, 2, 3]]
    assert [main.tensors[i].name for i in main.inputs] == [
        graph.table.tensors[i].name.encode() for i in graph.table.inputs
    ]
    assert len({tensor.buffer for tensor in main.tensors} - {0}) == len(main.tensors)


def test_float_operators_have_one_root_cause(builder, program, tmp_path):
    model = builder.Model()
    graph, quant = model.main, builder.Quant(0.05, -3)
    real, y = graph.tensor("float32", (1, 4, 4, 4)), graph.tensor("int8", (1, 4, 4, 4), quant)
    graph.op("DEQUANTIZE", [graph.input("int8", real.shape, quant)], [real])
    graph.op(
        "QUANTIZE",
        [add_conv(builder, graph, add_conv(builder, graph, real, 4, "float32"), 4, "float32")],
        [y],
    )
    graph.output(y)
    result = program("tosakit", "compile", save(model, tmp_path), "--check", cwd=tmp_path)
    assert result.returncode == 1
    assert "Nothing runs on the NPU\n  4 on the CPU because it computes in floating point" in result.stdout
    assert result.stdout.count("because") == 1
    assert not (tmp_path / "output").exists()


def test_the_docs_list_what_the_code_lowers(program):
    assert (
        program("tosakit", "compile", "--supported-ops-report").stdout
        in (ROOT / "docs" / "compiler.md").read_text()
    )


@pytest.mark.parametrize("kind", ["zero", "sparse", "clustered", "dense", "narrow"])
def test_velas_decoder_reads_our_weights(kind, builder, need_module, compile_model, tmp_path):
    codec, random, count = need_module("ethosu.mlw_codec"), np.random.default_rng(3), 8 * 8192
    dense = random.integers(-127, 128, count)
    weights = {
        "zero": 0 * dense,
        "sparse": dense * (random.random(count) < 0.05),
        "clustered": random.choice([-90, -7, 0, 31, 127], count),
        "dense": dense,
        "narrow": np.round(random.normal(0, 6, count)),
    }[kind].astype("i1")
    model = builder.Model()
    x = model.main.input("int8", (1, 1, 1, 8192), builder.Quant(0.05, -3))
    model.main.output(add_conv(builder, model.main, x, 8, kernel=1, weights=weights))
    compiled, _ = compile_model(save(model, tmp_path), "--optimise", "Size", name="a.npz")
    # Eight scale records come first. The stream takes eight inputs of each channel in turn.
    decoded = codec.decode(bytearray(np.load(compiled)["weight_data"].tobytes()[80:]))
    assert decoded == weights.reshape(8, -1, 8).transpose(1, 0, 2).ravel().tolist()


@pytest.mark.parametrize("name", ["kws_int8", "okay_nabu_streaming", "while_conv", "mnist_lstm_int8"])
def test_litert_loads_our_files(name, shared, builder, need_module, compile_model):
    litert, source = need_module("ai_edge_litert.interpreter"), shared / "tflite" / name / "model.tflite"
    compiled, _ = compile_model(source)
    before, after = (litert.Interpreter(model_path=str(path)) for path in (source, compiled))
    assert after.get_signature_list() == before.get_signature_list()
    for ports in ("get_input_details", "get_output_details"):
        described = [
            [(p["name"], list(p["shape"]), p["quantization"]) for p in getattr(i, ports)()]
            for i in (before, after)
        ]
        assert described[0] == described[1]

    def kept(path):
        model = builder.unpack(path.read_bytes())
        names = [
            getattr(op.builtinOptions, "sharedName", None)
            for graph in model.subgraphs
            for op in graph.operators or []
        ]
        return {m.name: bytes(model.buffers[m.buffer].data) for m in model.metadata or []}, list(
            filter(None, names)
        )

    (metadata, variables), (our_metadata, our_variables) = kept(source), kept(compiled)
    assert our_metadata.pop(b"OfflineMemoryAllocation")
    assert (our_metadata, our_variables) == (metadata, variables)


@pytest.mark.parametrize("name", ["while_conv", "okay_nabu_streaming", "vad_streaming", "mnist_lstm_int8"])
def test_tflite_micro_runs_with_our_arena_plan(name, shared, need_module, compile_model):
    runtime, case = need_module("tflite_micro.python.tflite_micro.runtime"), shared / "tflite" / name
    compiled, _ = compile_model(case / "model.tflite", "--cpu-only")
    micros = [
        runtime.Interpreter.from_file(str(path), arena_size=1 << 20)
        for path in (case / "model.tflite", compiled)
    ]
    for file in sorted(case.glob("run*_in0.npy")):
        for micro in micros:
            micro.set_input(np.load(file), 0)
            micro.invoke()
        assert np.array_equal(micros[0].get_output(0), micros[1].get_output(0))


@pytest.mark.parametrize("name", ["a.tflite", "a.npz", "a.tosa"])
def test_golden_has_the_commands_and_the_memory_images(
    name, two_convolutions, compile_model, program, tmp_path
):
    compiled, _ = compile_model(two_convolutions, name=name)
    result = program("tosakit", "golden", compiled, "--seed", 1, "-o", tmp_path / "pack")
    assert result.returncode == 0, result.stderr
    files = {path.stem: path.read_bytes() for path in (tmp_path / "pack").glob("*.bin")}
    assert files["npu0_commands"].endswith(b"\0\0\xff\xff")
    assert all(
        files[part] and files[part] in compiled.read_bytes() for part in ("npu0_commands", "npu0_region0")
    )
    assert files["run00_in0"] in files["run00_call0_region1_before"]
    assert files["run00_out0"] not in files["run00_call0_region1_before"]
    assert files["run00_out0"] in files["run00_call0_region1_after"]
