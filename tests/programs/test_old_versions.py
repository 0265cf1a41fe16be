"""Files of TOSA 0.60 to 0.80, against what the tools of their own time gave."""

import json
import subprocess

import numpy as np
import pytest

# Sums and the like are judged by the size of the whole tensor, since their terms may cancel.
INEXACT = ("fft2d", "rfft2d", "matmul", "reduce_sum", "reduce_product", "resize", "avg_pool2d")


def agrees(name, found, expected, inexact=INEXACT):
    if expected.dtype.kind != "f":
        return np.array_equal(found, expected)
    if not name.startswith("operators"):
        return np.allclose(found, expected, rtol=1e-5, atol=1e-5)
    name = name.rpartition("/")[2]
    magnitude = np.abs(expected).max() if name.startswith(inexact) else np.abs(expected)
    ulp = np.spacing(magnitude).astype("f8") * (2**16 if "bf16" in name else 1)
    with np.errstate(invalid="ignore"):
        near = np.abs(found.astype("f8") - expected) <= (64 if "fft" in name else 2) * ulp
    return np.all(near | (found == expected) | (np.isnan(found) & np.isnan(expected)))


@pytest.fixture(scope="module")
def old_cases(shared, tmp_path_factory):
    """The folder of each recorded case, by name."""
    unpacked = tmp_path_factory.mktemp("old")
    subprocess.run(["tar", "-xf", shared / "tosa" / "operators-0.80.tar.xz", "-C", unpacked], check=True)
    cases = {f"operators/{path.parent.name}": path.parent for path in sorted(unpacked.glob("*/*/desc.json"))}
    assert len(cases) == 902
    for pattern in ("examples/0.*", "networks-0.80/*"):
        cases |= {f"{path.parent.name}/{path.name}": path for path in sorted((shared / "tosa").glob(pattern))}
    assert len(cases) == 913
    return cases


def results(case, output):
    """Each output that was found, beside the recorded one."""
    for index, file in enumerate(json.loads((case / "desc.json").read_text())["ofm_file"]):
        yield np.load(output / file), np.load(case / f"expected_{index}.npy")


def test_recorded_cases(old_cases, model, tmp_path):
    for name, case in old_cases.items():
        result = model(case / "desc.json", "--output_dir", tmp_path)
        assert result.returncode == 0, (name, result.stderr)
        for found, expected in results(case, tmp_path):
            assert (found.dtype, found.shape) == (expected.dtype, expected.shape), name
            assert agrees(name, found, expected), name


def save_as_in_1_0(path, value, tosa_type):
    if tosa_type != "bf16":
        stored = {"int4": "i1", "int48": "i8", "fp16": "f2", "fp32": "f4"}.get(tosa_type, tosa_type)
        return np.save(path, value.astype(stored))
    np.save(path, (value.view("u4") >> 16).astype("u2"))
    path.write_bytes(path.read_bytes().replace(b"<u2", b"<V2", 1))


def as_recorded(value, like):
    if value.dtype.kind == "V":
        return (value.view("u2").astype("u4") << 16).view("f4")
    return value.astype(like.dtype)


def test_arms_model_gives_the_same_results_on_converted_files(arm, old_cases, program, tmp_path):
    failures = {}
    for name, case in old_cases.items():
        if name.startswith("operators/dim_"):
            continue
        descriptor = json.loads((case / "desc.json").read_text())
        converted = tmp_path / "converted.tosa"
        result = program("tosakit", "convert", case / descriptor["tosa_file"], "-o", converted)
        if result.returncode != 0:
            failures[name] = result.stderr
            continue
        inputs = json.loads(program("tosakit", "inspect", converted, "--json").stdout)["inputs"]
        types = {port["name"]: port["type"] for port in inputs}
        for tensor, file in zip(descriptor["ifm_name"], descriptor["ifm_file"], strict=True):
            save_as_in_1_0(tmp_path / file, np.load(case / file), types[tensor])
        (tmp_path / "desc.json").write_text(json.dumps(descriptor | {"tosa_file": converted.name}))
        run = subprocess.run(
            [arm.model, "--test_desc", tmp_path / "desc.json"],
            capture_output=True,
            text=True,
            env={"TOSA_MODEL_NO_BACKTRACE": "1", "OMP_NUM_THREADS": "1"},
        )
        inexact = (
            *INEXACT,
            "tanh",
        )  # Near zero, Arm's current TANH has only the absolute accuracy that TOSA asks.
        if run.returncode != 0:
            failures[name] = run.stderr + run.stdout
        elif not all(
            agrees(name, as_recorded(found, old), old, inexact) for found, old in results(case, tmp_path)
        ):
            failures[name] = "another result"
    assert not failures, "\n".join(f"{name}: {cause[:300]}" for name, cause in failures.items())


def test_a_loop_and_a_branch_inside_it_read_the_main_blocks_tensors(arm, model, program, tmp_path):
    """y = x + 3 * step, where only the innermost block names `step`, and the other branch hides it."""

    def block(name, tensors, operators, inputs, outputs):
        declared = [
            {"name": n, "type": "BOOL" if n[0] == "b" else "INT32", "shape": []} for n in tensors.split()
        ]
        listed = [
            {"op": op, "inputs": reads.split(), "outputs": writes.split()}
            | ({"attribute_type": f"{rest[0]}Attribute", "attribute": rest[1]} if rest else {})
            for op, reads, writes, *rest in operators
        ]
        return {"name": name, "tensors": declared, "operators": listed, "inputs": inputs, "outputs": outputs}

    loop = ("WHILE_LOOP", "x", "y", "WhileLoop", {"cond_branch": "cond", "body_branch": "body"})
    branch = ("COND_IF", "b1 i", "o", "CondIf", {"then_branch": "then", "else_branch": "else"})
    blocks = [
        block("main", "x step limit y", [loop], ["x", "step", "limit"], ["y"]),
        block("cond", "c b0", [("GREATER", "limit c", "b0")], ["c"], ["b0"]),
        block("body", "i b1 o", [("GREATER", "limit i", "b1"), branch], ["i"], ["o"]),
        block("then", "t u", [("ADD", "t step", "u")], ["t"], ["u"]),
        block("else", "step v", [("IDENTITY", "step", "v")], ["step"], ["v"]),
    ]
    version = {"_major": 0, "_minor": 80, "_patch": 0, "_draft": False}
    (tmp_path / "old.json").write_text(
        json.dumps({"version": version, "regions": [{"name": "main", "blocks": blocks}]})
    )
    for name, value in {"x": 2, "step": 5, "limit": 13}.items():
        np.save(tmp_path / f"{name}.npy", np.int32(value))
    ports = {"ifm_name": ["x", "step", "limit"], "ifm_file": ["x.npy", "step.npy", "limit.npy"]}
    (tmp_path / "desc.json").write_text(
        json.dumps({"tosa_file": "new.tosa", "ofm_name": ["y"], "ofm_file": ["y.npy"], **ports})
    )
    assert model(tmp_path / "desc.json", "--tosa_file", "old.json").returncode == 0
    assert np.load(tmp_path / "y.npy") == 17
    (tmp_path / "y.npy").unlink()
    assert program("tosakit", "convert", tmp_path / "old.json", "-o", tmp_path / "new.tosa").returncode == 0
    subprocess.run([arm.model, "--test_desc", tmp_path / "desc.json"], check=True, capture_output=True)
    assert np.load(tmp_path / "y.npy") == 17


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
