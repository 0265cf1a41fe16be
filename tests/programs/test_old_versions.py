"""Files of TOSA 0.60 to 0.80, against what the tools of their own time gave."""

import json
import tarfile

import numpy as np
import pytest

# Sums and the like are judged by the size of the whole tensor, since their terms may cancel.
INEXACT = ("fft2d", "rfft2d", "matmul", "reduce_sum", "reduce_product", "resize", "avg_pool2d")


def results(model, case, output):
    result = model(case / "desc.json", "--output_dir", output)
    assert result.returncode == 0, (case.name, result.stderr)
    for index, file in enumerate(json.loads((case / "desc.json").read_text())["ofm_file"]):
        found, expected = np.load(output / file), np.load(case / f"expected_{index}.npy")
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape), case.name
        yield found, expected


def test_examples_and_networks(shared, model, tmp_path):
    cases = sorted([*(shared / "tosa").glob("examples/0.*"), *(shared / "tosa").glob("networks-0.80/*")])
    assert len(cases) >= 10
    for case in cases:
        for found, expected in results(model, case, tmp_path):
            tolerance = 1e-5 if expected.dtype.kind == "f" else 0
            np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance, err_msg=case.name)


def test_every_operator_of_0_80(shared, model, tmp_path):
    with tarfile.open(shared / "tosa" / "operators-0.80.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data") if hasattr(
            tarfile, "data_filter"
        ) else archive.extractall(tmp_path)
    cases = sorted(path.parent for path in tmp_path.glob("*/*/desc.json"))
    assert len(cases) == 902
    for case in cases:
        for found, expected in results(model, case, tmp_path):
            if expected.dtype.kind != "f":
                assert np.array_equal(found, expected), case.name
                continue
            magnitude = np.abs(expected).max() if case.name.startswith(INEXACT) else np.abs(expected)
            ulp = np.spacing(magnitude).astype("f8") * (2**16 if "bf16" in case.name else 1)
            with np.errstate(invalid="ignore"):
                near = np.abs(found.astype("f8") - expected) <= (64 if "fft" in case.name else 2) * ulp
            assert np.all(near | (found == expected) | (np.isnan(found) & np.isnan(expected))), case.name


def old_case(folder, op, table, attributes, inputs, output, version=None):
    """One operator, in the JSON of 0.80. `inputs` has the type and value of each."""
    names = [f"x{index}" for index in range(len(inputs))]
    tensors = [
        {"name": name, "type": kind, "shape": value.shape}
        for name, (kind, value) in zip(names, inputs, strict=True)
    ]
    tensors.append({"name": "y", "type": output[0], "shape": output[1]})
    operator = {"op": op, "inputs": names, "outputs": ["y"]}
    if table:
        operator |= {"attribute_type": f"{table}Attribute", "attribute": attributes}
    block = {"name": "main", "operators": [operator], "tensors": tensors, "inputs": names, "outputs": ["y"]}
    version = {"_major": 0, "_minor": 80, "_patch": 0, "_draft": False} if version is None else version
    (folder / "graph.json").write_text(
        json.dumps({"version": version, "regions": [{"name": "main", "blocks": [block]}]})
    )
    for name, (_, value) in zip(names, inputs, strict=True):
        np.save(folder / f"{name}.npy", value)
    files = {
        "ifm_name": names,
        "ifm_file": [f"{name}.npy" for name in names],
        "ofm_name": ["y"],
        "ofm_file": ["y.npy"],
    }
    (folder / "desc.json").write_text(json.dumps({"tosa_file": "graph.json", **files}))
    return folder / "desc.json"


@pytest.mark.parametrize(
    ("types", "stored"),
    [
        (("INT16", "INT8", "INT48"), ("i2", "i1", "i8")),
        (("INT8", "INT4", "INT32"), ("i4", "i4", "i4")),
        (("BF16", "BF16", "FP32"), ("f4",) * 3),
        (("FP16", "FP16", "FP32"), ("f2", "f2", "f4")),
    ],
)
def test_fully_connected_with_types_that_1_0_lacks(model, tmp_path, types, stored):
    values = [np.array([[100, -3], [2, 5]]), np.array([[1, 2], [-7, 0], [3, 3]]), np.array([1000, 2001, 0])]
    inputs = [(kind, value.astype(dtype)) for kind, value, dtype in zip(types, values, stored, strict=True)]
    assert (
        model(
            old_case(tmp_path, "FULLY_CONNECTED", "FullyConnected", {}, inputs, (types[2], (2, 3)))
        ).returncode
        == 0
    )
    expected = (values[0] @ values[1].T + values[2]).astype(stored[2])
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), expected, strict=True)


def test_0_60_omits_its_version_and_keeps_uint8_in_int32_files(model, tmp_path):
    attributes = {"input_zp": 128, "multiplier": [2**30], "shift": [30], "scale32": True}
    case = old_case(
        tmp_path, "RESCALE", "Rescale", attributes, [("UINT8", np.array([0, 255], "i4"))], ("INT8", (2,)), {}
    )
    assert model(case).returncode == 0
    assert np.load(tmp_path / "y.npy").tolist() == [-128, 127]


def test_a_relu_with_the_limits_of_int32(model, tmp_path):
    case = old_case(
        tmp_path,
        "CLAMP",
        "Clamp",
        {"max_int": 2**31 - 1},
        [("INT8", np.array([-5, 127], "i1"))],
        ("INT8", (2,)),
    )
    assert model(case).returncode == 0
    assert np.load(tmp_path / "y.npy").tolist() == [0, 127]


@pytest.mark.parametrize(
    ("operator", "operand", "output", "code", "cause"),
    [
        (("CAST", "", {}), ("UINT8", np.array([200], "u1")), "INT32", 2, "'x0' is unsigned"),
        (("NEGATE", "Negate", {"input1_zp": 300}), ("INT8", np.ones(1, "i1")), "INT8", 2, "int8 cannot hold"),
        (("NEGATE", "Axis", {}), ("INT8", np.ones(1, "i1")), "INT8", 2, "no attribute 'input1_zp'"),
        (("ABS", "", {}), ("BF16", np.array([1.001], "f4")), "BF16", 3, "bf16 cannot hold"),
        (("RESERVED", "", {}), ("INT8", np.ones(1, "i1")), "INT8", 3, "no such operator"),
    ],
)
def test_what_the_upgrade_would_hide_is_refused(model, tmp_path, operator, operand, output, code, cause):
    result = model(old_case(tmp_path, *operator, [operand], (output, (1,))))
    assert result.returncode == code
    assert cause in result.stderr


@pytest.mark.parametrize(("major", "minor"), [(0, 50), (0, 90), (2, 0)])
def test_an_unknown_version_is_named_beside_ours(model, tmp_path, major, minor):
    version = {"_major": major, "_minor": minor, "_patch": 0, "_draft": False}
    result = model(old_case(tmp_path, "ABS", "", {}, [("FP32", np.ones(1, "f4"))], ("FP32", (1,)), version))
    assert result.returncode == 3
    assert f"the file is TOSA {major}.{minor}.0; this release reads TOSA 0.60 to 0.80" in result.stderr
