import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tosakit
from scripts import peers
from scripts.json_case import JsonCase
from tests.python.graphs import (
    STROKES,
    X,
    accumulator,
    assert_arrays,
    binary,
    cast,
    delay,
    loop,
    one_operator,
    run_python,
)


@pytest.fixture(scope="module")
def subtract():
    return tosakit.load(one_operator("SUB", X))


def test_inputs_by_position_and_by_name(subtract):
    assert [(port.name, port.dtype, port.shape) for port in subtract.inputs] == [
        (name, np.int32, (2, 3)) for name in "ab"
    ]
    assert_arrays(subtract.run(3 * X, X), 2 * X)
    assert_arrays(subtract.run({"b": 3 * X, "a": X}), -2 * X)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, misaligned, np.ndarray.tolist, np.ravel, np.int64, lambda x: x.astype(">i4")],
)
def test_any_form_of_the_same_numbers(subtract, form):
    assert_arrays(subtract.run(form(X), np.broadcast_to(np.int32(1), X.shape)), X - 1)


def test_an_array_in_c_order_is_not_copied():
    x = np.arange(1 << 20, dtype=np.int32).reshape(1, -1)
    x.flags.writeable = False
    case = JsonCase()
    operand = case.input(x)
    case.operator(
        "CUSTOM", [], case.output("INT32", (1,), "done"), domain_name="test", operator_name="change"
    )
    case.operator(
        "ADD",
        [operand, case.operator("RESHAPE", ["done", case.shape(1, 1)], case.declare("INT32", (1, 1)))],
        case.output("INT32", x.shape),
    )

    def change(inputs, attributes):
        x.base[0] = 77  # Seen only if the run reads the caller's own elements.
        return [[0]]

    model = tosakit.load(binary(case), custom_ops={("test", "change"): change})
    assert model.run(x)[1][0, :2].tolist() == [77, 1]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ([X], "it has 2 inputs, and was given 1"),
        ([X, X.T], r"'b'.*its shape is \[3, 2\]"),
        ([X, X.astype("f4")], "'b'.*it holds float32"),
        ([X.astype("i8") << 32, X], "'a'.*which int32 cannot hold"),
        ([X, X.astype(object)], "'b' holds object"),
        ([X, X.astype(str)], "'b' holds <U"),
        ([X, X.astype(complex)], "'b' holds complex"),
        ([X, None], "'b' holds object"),
        ([X, X[:0]], r"its shape is \[0, 3\]"),
        ([{"a": X, "c": X}], r"the inputs are \['a', 'b'\]"),
    ],
)
def test_a_wrong_array_is_named(subtract, arrays, cause):
    with pytest.raises(tosakit.Error, match=cause):
        subtract.run(*arrays)
    assert_arrays(subtract.run(X, X), 0 * X)


@pytest.mark.parametrize(
    ("option", "kind", "cause"),
    [
        ({"kernels": "fast"}, tosakit.Error, "kernels: 'fast' is not one of tuned"),
        ({"level": "9K"}, tosakit.Error, "level: '9K'"),
        ({"input_shapes": [(2, 7, 7, 1)]}, tosakit.Error, r"can only be \[\(1, 7, 7, 1\)\]"),
        ({"custom_ops": {"cumsum": print}}, TypeError, "not a domain and a name"),
        ({"threads": -1}, TypeError, "threads cannot be -1"),
        ({"custom_op_libraries": "/no/such.so"}, tosakit.Error, "/no/such.so"),
    ],
)
def test_a_wrong_option_is_named(option, kind, cause):
    with pytest.raises(kind, match=cause):
        tosakit.load(STROKES / "model.tosa", **option)


def test_verdicts_are_exceptions(subtract):
    with pytest.raises(tosakit.UnpredictableError, match=r"SUB.*element \[0, 0\]") as raised:
        subtract.run(np.full_like(X, -(2**31)), X)
    assert raised.value.rule == "integer_overflow"
    with pytest.raises(tosakit.IllegalGraphError, match="ERROR_IF"):
        tosakit.load(one_operator("ADD", X, output_shape=(2, 4)))
    with pytest.raises(tosakit.UnpredictableError, match="LEVEL_CHECK"):
        tosakit.load(one_operator("ADD", np.ones((1,) * 7, "i4")), level="EIGHTK")
    with pytest.raises(FileNotFoundError, match="absent"):
        tosakit.load("absent.tosa")
    with pytest.raises(TypeError, match="a path or bytes"):
        tosakit.load(5)


@pytest.mark.parametrize("form", ["tosa", "json", "raw"])
def test_damaged_bytes_never_end_the_process(form, tmp_path):
    source = STROKES / "model.tosa"
    whole = tosakit.convert(source, tmp_path / f"model.{form}") if form != "raw" else None
    whole = whole or tosakit.compile(source, output_format="raw").data
    image, draw, refused = np.load(STROKES / "image.npy"), random.Random(1), 0
    for trial in range(150):
        data = bytearray(whole[: draw.randrange(len(whole))] if trial % 5 == 0 else whole)
        for _ in range(3 if data else 0):
            data[draw.randrange(len(data))] = draw.randrange(256)
        try:
            tosakit.load(data).run(image)
        except tosakit.Error as error:
            assert str(error)
            refused += 1
    assert refused > 75


def test_state_is_kept_set_and_reset():
    model = tosakit.load(accumulator())
    assert_arrays(model.run(X) + model.trace(X).outputs + model.run(X), 10 + X, 10 + 2 * X, 10 + 3 * X)
    with pytest.raises(tosakit.UnpredictableError):
        model.run(np.full_like(X, 2**31 - 1))
    assert_arrays([model.variables["total"]], 10 + 3 * X)
    model.set_variable("total", -X)
    assert_arrays(model.trace(X).outputs, 0 * X)
    model.reset()
    assert_arrays(model.run(X), 10 + X)
    with pytest.raises(tosakit.Error, match="no variable 'sum'"):
        model.set_variable("sum", X)
    assert tosakit.load(accumulator(None)).variables == {"total": None}


def test_no_array_shares_elements_with_the_model():
    model, x = tosakit.load(delay()), X.copy()
    model.run(x)[0][:] = 9
    x[:] = 9
    model.variables["last"][:] = 9
    assert_arrays(model.run(x), X)
    model.reset()
    assert_arrays(model.run(x), 0 * X)
    assert not np.shares_memory(tosakit.load(one_operator("IDENTITY", X, 1)).run(x)[0], x)


def test_a_file_may_change_while_its_model_is_in_use(tmp_path):
    file = tmp_path / "model.tosa"
    file.write_bytes((STROKES / "model.tosa").read_bytes())
    model = tosakit.load(file)
    file.write_bytes(b"")
    assert model.run(np.load(STROKES / "image.npy"))[1] == 0


def test_layers_and_random_inputs_are_the_programs(tmp_path):
    tosakit.command("run", STROKES / "model.tosa", "--seed", 7, "--dump", tmp_path)
    dumped = {file.stem.removeprefix("run00_"): np.load(file) for file in tmp_path.iterdir()}
    model = tosakit.load(STROKES / "model.tosa")
    assert_arrays(model.random_inputs(7), dumped["in0"])
    layers = model.trace(dumped["in0"]).layers
    operators = [layer.operator.split()[0] for layer in layers.values()]
    assert operators == ["CONV2D", "RESCALE", "CLAMP", "MAX_POOL2D", "RESHAPE", "ARGMAX"]
    assert_arrays([layer.value for layer in layers.values()], *(dumped[key] for key in layers))


@pytest.mark.parametrize(
    ("tosa_type", "name"), [("BF16", "bfloat16"), ("FP8E4M3", "float8_e4m3fn"), ("FP8E5M2", "float8_e5m2")]
)
def test_ml_dtypes(need_module, tosa_type, name):
    ml_dtypes = need_module("ml_dtypes")
    x = np.float32([0.1, -1.7, 33, 0.004])
    narrow = x.astype(getattr(ml_dtypes, name))
    assert_arrays(tosakit.load(cast("FP32", tosa_type, 4)).run(x), narrow)
    widen = tosakit.load(cast(tosa_type, "FP32", 4))
    for form in (narrow, narrow.view(f"u{narrow.itemsize}"), x.tolist()):
        assert_arrays(widen.run(form), narrow.astype("f4"))
    with pytest.raises(tosakit.Error, match="holds float8_e4m3fnuz"):
        widen.run(x.astype(ml_dtypes.float8_e4m3fnuz))


def test_without_ml_dtypes_narrow_floats_are_bits(tmp_path):
    (tmp_path / "cast.tosa").write_bytes(cast("FP32", "BF16", 1))
    source = """
        import sys
        sys.modules["ml_dtypes"] = None
        import tosakit
        (y,) = tosakit.load(sys.argv[1]).run([1.0])
        print(y.dtype, hex(y.view("u2")[0]))
    """
    assert run_python(source, tmp_path / "cast.tosa") == "|V2 0x3f80\n"


def test_integers_are_never_taken_as_the_bits_of_a_float_that_numpy_has():
    with pytest.raises(tosakit.Error, match="holds uint32, and the tensor is fp32"):
        tosakit.load(cast("FP32", "FP16", 1)).run(np.uint32([1]))


def test_precise_mode():
    a, b = np.float32([1]), np.float32([2**-30])
    model = tosakit.load(one_operator("ADD", a), precise=True)
    assert model.outputs[0].dtype == np.float64
    assert_arrays(model.run(a, b), np.float64([1 + 2**-30]))


def test_custom_operators():
    names = {"domain_name": "org.tosakit.example", "operator_name": "cumsum", "implementation_attrs": [1]}
    graph, key = one_operator("CUSTOM", X[0], 1, **names), ("org.tosakit.example", "cumsum")

    def run(function):
        return tosakit.load(graph, custom_ops={key: function}).run(X[0])

    assert_arrays(run(lambda inputs, attributes: inputs[0] + attributes[0]), X[0] + 1)
    library = peers.build_dir() / "lib" / "libcustom_cumsum.so"
    assert_arrays(tosakit.load(graph, custom_op_libraries=library).run(X[0]), np.int32([6, 5, 3]))
    with pytest.raises(ZeroDivisionError):
        run(lambda *_: 1 // 0)
    with pytest.raises(tosakit.Error, match=r"CUSTOM.*its shape is"):
        run(lambda *_: X)
    with pytest.raises(tosakit.Error, match="no kernel for 'cumsum'"):
        tosakit.load(graph)
    model = tosakit.load(graph, custom_ops={key: lambda inputs, _: model.run(*inputs)})
    with pytest.raises(tosakit.Error, match="within its own run"):
        model.run(X[0])


def test_threads_may_share_a_model():
    model = tosakit.load(accumulator(0))
    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda _: int(model.run(X)[0][0, 0]), range(200)))
    assert sorted(totals) == list(range(1, 201))


@pytest.mark.parametrize(
    "call", ["tosakit.load(graph).run", "lambda flag: tosakit.reference_model.run(graph, [flag])[0]"]
)
def test_other_threads_run_during_a_loop_and_ctrl_c_ends_it(tmp_path, call):
    (tmp_path / "loop.tosa").write_bytes(loop())
    source = f"""
        import os, signal, sys, threading, numpy as np, tosakit
        signal.signal(signal.SIGINT, signal.default_int_handler)
        graph = open(sys.argv[1], "rb").read()
        run = {call}
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            run(np.array([True]))
        except KeyboardInterrupt:
            print(run(np.array([False]))[0])
        threading.Thread(target=run, args=[np.array([True])], daemon=True).start()
    """
    assert run_python(source, tmp_path / "loop.tosa") == "[False]\n"


def test_a_limit_on_loops():
    with pytest.raises(tosakit.Error, match="more than the 50 iterations"):
        tosakit.load(loop(), max_loop_iterations=50).run([True])


def test_a_model_with_threads_outlives_a_fork(tmp_path):
    (tmp_path / "add.tosa").write_bytes(one_operator("ADD", np.ones(1 << 20, "i4")))
    source = """
        import os, sys, numpy as np, tosakit
        model, x = tosakit.load(sys.argv[1], threads=3), np.ones(1 << 20, "i4")
        model.run(x, x)
        if os.fork():
            sys.exit(os.wait()[1] != 0)
        print(model.run(x, x)[0].sum())
        del model
    """
    assert run_python(source, tmp_path / "add.tosa") == f"{2 << 20}\n"


@pytest.mark.parametrize("name", ["kws_int8", "split_concat_uint8", "okay_nabu_streaming", "while_conv"])
def test_recorded_tflite_models(shared, name):
    folder = shared / "tflite" / name
    model = tosakit.load(folder / "model.tflite")
    for run in range(len(list(folder.glob("run*_in0.npy")))):
        inputs = [np.load(folder / f"run{run:02}_in{k}.npy") for k in range(len(model.inputs))]
        outputs = model.trace(*inputs).outputs if run % 2 else model.run(*inputs)
        assert_arrays(outputs, *(np.load(folder / f"run{run:02}_out{k}.npy") for k in range(len(outputs))))


def test_a_dynamic_batch_and_quantization(shared):
    folder = shared / "tflite" / "kws_int8"
    x, y = (np.load(folder / f"run00_{port}0.npy").repeat(3, 0) for port in ("in", "out"))
    model = tosakit.load(folder / "model.tflite", input_shapes=[x.shape])
    assert_arrays(model.run(x), y)
    assert (model.outputs[0].scales, model.outputs[0].zero_points) == ((1 / 256,), (-128,))
    assert_arrays(tosakit.load(tosakit.convert(folder / "model.tflite", batch=3)).run(x), y)


def test_inspect_and_convert_are_the_programs(tmp_path):
    source = STROKES / "model.tosa"
    assert tosakit.inspect(source) == json.loads(tosakit.command("inspect", source, "--json"))
    assert tosakit.describe(source, "dot") == tosakit.command("inspect", source, "--dot")
    tosakit.command("convert", source, "-o", tmp_path / "a.json")
    assert tosakit.convert(source, tmp_path / "b.json") == (tmp_path / "a.json").read_bytes()
    assert (tmp_path / "b.json").read_bytes() == (tmp_path / "a.json").read_bytes()
    assert not tosakit.inspect(one_operator("ADD", X, output_shape=(2, 4)))["valid"]
    with pytest.raises(tosakit.Error, match=r"must be named \.tosa or \.json"):
        tosakit.convert(source, tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("tosa_type", "name", "emax"),
    [("FP4E2M1", "float4_e2m1fn", 2), ("FP6E2M3", "float6_e2m3fn", 2), ("FP6E3M2", "float6_e3m2fn", 4)],
)
def test_mx_types(need_module, tosa_type, name, emax):
    ml_dtypes = need_module("ml_dtypes")
    x = np.linspace(-5, 5, 32, dtype="f4").reshape(1, 32)
    values = (x * 2.0 ** (emax - 2)).astype(getattr(ml_dtypes, name))
    scales = np.float32([[2.0 ** (2 - emax)]]).astype(ml_dtypes.float8_e8m0fnu)
    real = values.astype("f4") * scales.astype("f4")

    to, back = JsonCase(), JsonCase()
    parts = to.output(tosa_type, x.shape), to.output("FP8UE8M0", (1, 1), "scales")
    to.operator("CAST_TO_BLOCK_SCALED", [to.input(x)], *parts, block_size="BLOCK_SIZE_32")
    parts = back.input(values, "values", tosa_type), back.input(scales, "scales", "FP8UE8M0")
    back.operator("CAST_FROM_BLOCK_SCALED", parts, back.output("FP32", x.shape), block_size="BLOCK_SIZE_32")
    to, back = binary(to, minor=1), binary(back, minor=1)

    assert_arrays(tosakit.load(to).run(x), values, scales)
    assert_arrays(tosakit.load(back).run(values, scales), real)
    raw, _ = tosakit.reference_model.run(to, [x])
    assert_arrays(raw, values.view("V1"), scales.view("V1"))
    assert_arrays(tosakit.reference_model.run(back, [part.view("u1") for part in raw])[0], real)


def test_int64():
    x = np.int64([2**40, -3])
    case = JsonCase()
    case.operator("ADD", [case.input(x, "x", "INT64")] * 2, case.output("INT64", x.shape))
    assert_arrays(tosakit.load(binary(case, minor=1)).run(x), 2 * x)
    assert_arrays(tosakit.reference_model.run(binary(case, minor=1), [x])[0], 2 * x)


def test_dynamic_shapes():
    case = JsonCase()
    case.operator("ADD", [case.input(X, "x")] * 2, case.output("INT32", (-1, 3)))
    case.tensors[0]["shape"] = (-1, 3)
    graph = binary(case, minor=1)
    assert_arrays(tosakit.load(graph, input_shapes=[(2, 3)]).run(X), 2 * X)
    with pytest.raises(tosakit.Error, match=r"\[2, 4\]"):
        tosakit.load(graph, input_shapes=[(2, 4)])
    with pytest.raises(tosakit.Error, match="shape"):
        tosakit.load(graph)
