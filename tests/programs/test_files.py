"""The files that tosa_reference_model reads and writes, sound and unsound."""

import json
import os
import resource

import numpy as np
import pytest

from scripts.json_case import JsonCase


def identity(tmp_path, tosa_type, shape):
    case = JsonCase()
    case.operator("IDENTITY", [case.input(np.zeros(shape), "x", tosa_type)], case.output(tosa_type, shape))
    return case.write(tmp_path)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("tosa_type", "stored", "written"),
    [
        ("FP32", ">f4", "<f4"),
        ("FP16", "<f2", "<f2"),
        ("INT16", ">i2", "<i2"),
        ("INT8", ">i8", "i1"),
        ("INT48", "<u4", "<i8"),
        ("INT4", "<i4", "i1"),
    ],
)
def test_any_layout_that_numpy_writes(model, tmp_path, version, order, tosa_type, stored, written):
    values = np.arange(24).reshape(2, 3, 4) % 7
    descriptor = identity(tmp_path, tosa_type, values.shape)
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, values.astype(stored, order=order), version)
    assert model(descriptor).returncode == 0
    np.save(tmp_path / "expected.npy", values.astype(written))
    assert (tmp_path / "y.npy").read_bytes() == (tmp_path / "expected.npy").read_bytes()


@pytest.mark.parametrize(
    ("tosa_type", "values", "expected"),
    [
        ("INT8", np.array([255, 128], "u1"), b"\xff\x80"),
        ("INT16", np.array([1, 65535], "u2"), b"\x01\x00\xff\xff"),
        ("BF16", np.array([0x3F80, 0xFFC1], "u2"), b"\x80\x3f\xc1\xff"),
        ("FP8E4M3", np.array([1, 0xFF], "u1").view("V1"), b"\x01\xff"),
        ("BOOL", np.array([0, 7], "u1").view("?"), b"\x00\x01"),
        ("INT8", np.array([[[5], [6]]], "i1"), b"\x05\x06"),
    ],
)
def test_bits_and_axes_of_length_one(model, tmp_path, tosa_type, values, expected):
    descriptor = identity(tmp_path, tosa_type, (2,))
    np.save(tmp_path / "x.npy", values)
    assert model(descriptor).returncode == 0
    assert np.load(tmp_path / "y.npy").tobytes() == expected


@pytest.mark.parametrize(
    ("tosa_type", "values", "code", "cause"),
    [
        ("INT8", np.array([0, 200], "i4"), 3, "element [1] is 200"),
        ("INT4", np.array([8, 0], "i1"), 3, "int4 cannot hold"),
        ("INT48", np.array([2**47, 0], "i8"), 3, "int48 cannot hold"),
        ("INT32", np.array([2**64 - 1, 0], "u8"), 3, "int32 cannot hold"),
        ("BOOL", np.array([0, 2], "i1"), 3, "bool cannot hold"),
        ("INT32", np.zeros(2, "f4"), 3, "holds float32"),
        ("BF16", np.zeros(2, "f2"), 3, "holds float16"),
        ("INT8", np.array(b"ab"), 3, "holds text"),
        ("FP32", np.zeros(2, "c8"), 3, "'c8'"),
        ("FP32", np.zeros(2, [("a", "f4")]), 3, "records"),
        ("FP32", np.zeros(0, "f4"), 2, "was given fp32 [0]"),
    ],
)
def test_an_input_that_does_not_fit(model, tmp_path, tosa_type, values, code, cause):
    descriptor = identity(tmp_path, tosa_type, (2,))
    np.save(tmp_path / "x.npy", values)
    result = model(descriptor)
    assert result.returncode == code
    assert "x.npy" in result.stderr
    assert cause in result.stderr


def test_a_wider_file_may_hold_the_unsigned_range_for_an_unsigned_rescale(model, tmp_path):
    case = JsonCase()
    operands = [case.input(np.array([0, 200, 255], "i4"), "x", "INT8")]
    operands += [
        case.constant(np.array([value], dtype))
        for value, dtype in ((2**30, "i4"), (30, "i1"), (0, "i1"), (0, "i2"))
    ]
    case.operator(
        "RESCALE",
        operands,
        case.output("INT16", (3,)),
        scale32=True,
        rounding_mode="SINGLE_ROUND",
        input_unsigned=True,
    )
    assert model(case.write(tmp_path)).returncode == 0
    assert np.load(tmp_path / "y.npy").tolist() == [0, 200, 255]


@pytest.mark.parametrize("name", ["a.npy", "graph.json", "desc.json"])
def test_truncated_and_foreign_files(model, halves, name):
    file = halves.with_name(name)
    sound = file.read_bytes()
    for damaged in [sound[:size] for size in range(0, len(sound), len(sound) // 12)] + [
        b"\x89PNG\r\n\x1a\n\0\0\0\r",
        b"[]",
    ]:
        file.write_bytes(damaged)
        result = model(halves)
        assert result.returncode == 3, damaged
        assert name in result.stderr
    assert not halves.with_name("y.npy").exists()


@pytest.mark.parametrize("name", ["graph.json", "desc.json"])
def test_json_as_windows_saves_it(model, halves, name):
    file = halves.with_name(name)
    file.write_text(
        json.dumps(json.loads(file.read_text()), indent="\t"), encoding="utf-8-sig", newline="\r\n"
    )
    assert model(halves).returncode == 0
    assert np.load(halves.with_name("y.npy")).tolist() == [0.5, 2.5]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"ofm_name": ["z"]}, "no output 'z'; its outputs are [y]"),
        ({"ifm_name": ["a", "c"]}, "no input 'c'"),
        ({"ifm_name": ["a"], "ifm_file": ["a.npy"]}, "lacks the graph's input 'b'"),
        ({"ifm_name": ["a", "a"]}, "two files for the input 'a'"),
        ({"ifm_file": ["a.npy"]}, "ifm_name has 2 entries, and ifm_file has 1"),
        ({"ifm_file": "a.npy"}, '"ifm_file" must be a list of strings'),
        ({"variable_name": ["v"], "variable_file": ["v.npy"]}, "no variable 'v'"),
        ({"tosa_file": "."}, "Is a directory"),
    ],
)
def test_a_descriptor_that_does_not_fit_the_graph(model, halves_case, tmp_path, fields, cause):
    result = model(halves_case.write(tmp_path, **fields))
    assert result.returncode == 3
    assert cause in result.stderr


@pytest.mark.parametrize("second", ["absent/sum.npy", "y.npy", "."])
def test_no_output_is_written_unless_all_can_be(model, halves_case, tmp_path, second):
    halves_case.outputs.append("sum")
    descriptor = halves_case.write(tmp_path, ofm_file=["y.npy", second])
    (tmp_path / "y.npy").write_text("earlier")
    before = sorted(tmp_path.iterdir())
    assert model(descriptor).returncode == 3
    assert sorted(tmp_path.iterdir()) == before
    assert (tmp_path / "y.npy").read_text() == "earlier"


def test_a_full_disk_leaves_no_partial_file(model, halves):
    before = sorted(halves.parent.iterdir())
    result = model(halves, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (130, 130)))
    assert result.returncode == 3
    assert "y.npy" in result.stderr
    assert sorted(halves.parent.iterdir()) == before


def test_links_and_pipes_are_written_through(model, halves, tmp_path):
    (tmp_path / "real.npy").touch()
    (tmp_path / "y.npy").symlink_to("real.npy")
    assert model(halves).returncode == 0
    assert np.load(tmp_path / "real.npy").tolist() == [0.5, 2.5]
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert model(halves, "--ofm_file", "pipe").returncode == 0
    assert os.read(reader, 1000) == (tmp_path / "real.npy").read_bytes()
    os.close(reader)


def test_a_tensor_that_nothing_uses_is_harmless(model, halves_case, tmp_path):
    halves_case.declare("FP32", (65536, 65536, 65536), "huge")
    halves_case.declare("FP32", (6,), "short", data=[1, 2])
    halves_case.declare("UNKNOWN", (-1,), "unranked", is_unranked=True)
    assert model(halves_case.write(tmp_path)).returncode == 0
