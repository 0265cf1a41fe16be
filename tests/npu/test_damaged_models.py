"""Vela's own files, damaged. hazard_test.cpp has each hazard in many more forms."""

import json
import re

import numpy as np
import pytest

from scripts.vela_peer import Setting, compile_model

DMA_START, DMA_WAIT, KERNEL_WAIT = 0x010, 0x011, 0x012
IFM_REGION, OFM_BLK_HEIGHT, OFM_REGION, BLOCKDEP = 0x10F, 0x116, 0x11F, 0x12F
IFM_BASE0, OFM_BASE0, WEIGHT_BASE = 0x4000, 0x4010, 0x4020


def remove(*codes):
    def change(commands):
        commands[:] = [command for command in commands if command[0] not in codes]

    return change


def set_all(code, value):
    def change(commands):
        for command in commands:
            if command[0] == code:
                command[-1] = value(command[-1]) if callable(value) else value

    return change


def first_output_on_input(commands):
    first = {command[0]: command for command in reversed(commands)}
    first[OFM_BASE0][-1] = first[IFM_BASE0][-1]


@pytest.fixture
def kws(shared):
    return shared / "vela" / "kws_int8.u65-512.tflite"


@pytest.fixture
def refused(program, tmp_path):
    """Checks that `run` and `inspect` refuse a file, naming it, and that nothing is written."""

    def check(path, code, cause):
        result = program("tosakit", "run", path, "--seed", 0, "-o", tmp_path / "out")
        assert result.returncode == code, result.stderr
        assert re.search(cause, result.stderr), result.stderr
        assert path.name in result.stderr
        assert not list(tmp_path.glob("out/*"))
        assert program("tosakit", "inspect", path).returncode == code

    return check


@pytest.mark.parametrize(
    ("hazard", "change"),
    [
        ("outside_region", set_all(OFM_BASE0, lambda base: base + (1 << 20))),
        ("unwritten_read", set_all(IFM_REGION, 2)),
        ("constant_write", set_all(OFM_REGION, 0)),
        ("missing_dma_wait", remove(DMA_WAIT)),
        ("missing_kernel_wait", remove(KERNEL_WAIT)),
        ("blockdep", set_all(BLOCKDEP, 3)),
        ("block_layout", set_all(OFM_BLK_HEIGHT, 63)),
        ("misaligned", set_all(WEIGHT_BASE, lambda base: base + 8)),
    ],
)
def test_a_hazard_names_its_command(kws, damage, refused, program, tmp_path, hazard, change):
    path = damage(kws, tmp_path / "damaged.tflite", change)
    refused(path, 1, rf"command 0x[0-9a-f]{{4}} \([A-Z_a-z ]+\): hazard {hazard}: ")
    assert hazard in json.loads(program("tosakit", "inspect", path, "--json").stdout)["hazard"]
    assert "STOP" in program("tosakit", "inspect", path, "--commands").stdout


def test_an_output_on_top_of_its_input(shared, damage, refused, tmp_path):
    source = shared / "vela" / "resnet8_int8.u55-128-size.tflite"
    refused(damage(source, tmp_path / "m.tflite", first_output_on_input), 1, "hazard unsafe_overlap")


def test_a_table_that_is_not_loaded_again(shared, vela, damage, refused, tmp_path):
    def skip_the_second_load(commands):
        # A depthwise convolution has overwritten the first table by then.
        del commands[[i for i, command in enumerate(commands) if command[0] == DMA_START][1]]

    compiled = compile_model(
        shared / "tflite/mixed_ops_int8/model.tflite", Setting("u55-64", "Size", "Sram_Only")
    )
    refused(damage(compiled.file, tmp_path / "m.tflite", skip_the_second_load), 1, "hazard table_overwritten")


def test_a_cpu_operator_that_writes_over_its_input(shared, rewrite, program, tmp_path):
    def move_tensor_6_onto_5(model):
        plan = next(entry for entry in model.metadata if entry.name == b"OfflineMemoryAllocation")
        words = np.frombuffer(bytes(model.buffers[plan.buffer].data), "<i4").copy()
        words[3 + 6] = words[3 + 5] + 16
        model.buffers[plan.buffer].data = list(words.tobytes())

    path = rewrite(
        shared / "vela/while_conv.u55-128-size.tflite", tmp_path / "m.tflite", move_tensor_6_onto_5
    )
    result = program("tosakit", "run", path, "--seed", 0)
    assert result.returncode == 1
    assert re.search(r"m.tflite: .*DEQUANTIZE.*arena_overlap: tensor 6 .* while tensor 5 ", result.stderr)


def test_a_stream_that_writes_over_a_live_tensor(shared, rewrite, program, tmp_path):
    def return_the_input_too(model):
        model.subgraphs[0].outputs = [*model.subgraphs[0].outputs, *model.subgraphs[0].inputs]

    path = rewrite(shared / "vela/kws_int8.u65-512.tflite", tmp_path / "m.tflite", return_the_input_too)
    for command in (
        ["run", path, "--seed", 0],
        ["inspect", path],
        ["diff", path, path],
        ["golden", path, "--seed", 0, "-o", tmp_path / "g"],
    ):
        result = program("tosakit", *command)
        assert result.returncode == 1, result.stderr
        assert re.search(r"command 0x.*hazard arena_overlap: the OFM overwrites .* tensor 4 ", result.stderr)


def test_a_loop_body_that_overwrites_its_callers_tensor(shared, program):
    result = program("tosakit", "inspect", shared / "vela" / "while_conv.u55-128-size.tflite")
    assert result.returncode == 1
    assert re.search(
        r"arena_overlap: tensor 1 .* of subgraph 2 .* while tensor 5 .* of subgraph 0", result.stderr
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (list.clear, "the command stream is empty"),
        (list.pop, "end without a STOP"),
        (lambda commands: commands.insert(9, [0x3FF, 0]), "is no Ethos-U55 or U65 command"),
        (lambda commands: commands.insert(0, [0, 0xFFFF]), "never writes output tensor"),
        (lambda commands: commands.pop(-2), "never writes output tensor"),
    ],
)
def test_a_bad_stream(kws, damage, refused, tmp_path, change, cause):
    refused(damage(kws, tmp_path / "m.tflite", change), 3, cause)


def test_a_missing_arena_plan(kws, rewrite, refused, tmp_path):
    refused(
        rewrite(kws, tmp_path / "m.tflite", lambda model: model.metadata.clear()),
        3,
        "no OfflineMemoryAllocation",
    )


@pytest.mark.parametrize("flags", [(), ("--output-format", "raw")])
def test_a_u85_stream_is_refused_by_name(shared, vela, refused, flags):
    setting = Setting("u85-256", extra=flags, system="Ethos_U85_SYS_DRAM_Mid")
    refused(
        compile_model(shared / "tflite/kws_int8/model.tflite", setting).file,
        3,
        r"Ethos-U85 \(ethos-u85-256\)",
    )


def test_a_bad_archive(shared, vela, refused, tmp_path):
    good = compile_model(
        shared / "tflite/kws_int8/model.tflite", Setting(extra=("--output-format", "raw"))
    ).file
    whole, path = good.read_bytes(), tmp_path / "bad.npz"
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for contents, cause in [
        (b"", "cut short"),
        (whole[: len(whole) // 2], "cut short"),
        (flipped, "checksum"),
    ]:
        path.write_bytes(contents)
        refused(path, 3, cause)

    archive = np.load(good)
    arrays = {name: archive[name] for name in archive if "quantization" not in name}
    stream = arrays["cmd_data"].tobytes()
    for change, cause in [
        ({"cmd_data": np.frombuffer(stream[:-40], "u1")}, "cut short"),
        ({"cmd_data": np.zeros(0, "u1")}, "is empty"),
        ({"output_offset": [1 << 30]}, "but region 1 has only"),
        ({"input_region": [9]}, "is in region 9"),
        ({"input_offset": [-1]}, "input_offset is negative"),
        ({"input_elem_size": [1, 1]}, "differ in length"),
        ({"scratch_shape": [1 << 46]}, "memory"),
    ]:
        np.savez(path, **{**arrays, **change})
        refused(path, 3, cause)
    np.savez(path, x=np.zeros(3))
    refused(path, 3, "not Vela's raw output")


def test_flags_for_compiled_models(shared, kws, program):
    source = program("tosakit", "inspect", shared / "tflite/kws_int8/model.tflite", "--commands")
    assert (source.returncode, "no Ethos-U command stream" in source.stderr) == (3, True)
    unknown = program("tosakit", "inspect", kws, "--system-config", "Board")
    assert (unknown.returncode, "Ethos_U65_High_End" in unknown.stderr) == (3, True)
