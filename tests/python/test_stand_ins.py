import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tosakit
from tests.python.graphs import STROKES, X, accumulator, assert_arrays, cast, one_operator, run_python
from tosakit import reference_model, vela
from tosakit.reference_model import GraphStatus, run

ADD = one_operator("ADD", X)
EXECUTORCH_KEYWORDS = {"verbosity": "MED", "initialize_variable_tensor_from_numpy": True, "debug_mode": None}
EXECUTORCH_FLAGS = [
    "--accelerator-config=ethos-u55-128",
    "--config=Arm/vela.ini",
    "--output-format=raw",
    "--system-config=Ethos_U55_High_End_Embedded",
    "--memory-mode=Shared_Sram",
    "--verbose-all",
]
BITS = np.arange(0, 64, 4, dtype=np.uint8)
CALLS = {
    "add": (ADD, [X, X]),
    "bytearray": (bytearray(ADD), (X, X)),
    "permuted": (ADD, [X, np.ascontiguousarray(X.T).T]),
    "other_shape": (ADD, [X, X.T]),
    "other_type": (ADD, [X, X.view("u1")]),
    "bf16": (cast("BF16", "FP8E5M2", 16), [BITS.astype("u2") << 9]),
    "fp8": (cast("FP8E4M3", "BF16", 16), [BITS]),
    "fp16": (cast("INT8", "FP16", 16), [BITS]),
    "bool": (cast("INT8", "BOOL", 16), [BITS]),
    "unset_variable": (accumulator(None), [X]),
    "network": ((STROKES / "model.tosa").read_bytes(), [np.load(STROKES / "image.npy")]),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_same_results_as_arms_module(need_module, name):
    theirs, their_status = need_module("tosa_tools.tosa_reference_model").run(
        *CALLS[name], **EXECUTORCH_KEYWORDS
    )
    ours, status = run(*CALLS[name], **EXECUTORCH_KEYWORDS)
    assert (status.name, int(status)) == (their_status.name, int(their_status)) == ("TOSA_VALID", 0)
    assert_arrays(ours, *theirs)


def test_mobilenet(shared):
    folder = shared / "tosa" / "networks-1.0" / "mobilenet_v2_int8"
    for _ in range(3):
        outputs, _ = run((folder / "model.tosa").read_bytes(), [np.load(folder / "input.npy")])
        assert_arrays(outputs, np.load(folder / "expected_0.npy"))


def test_equal_bytes_are_prepared_once_and_get_fresh_variables(monkeypatch):
    prepared, native = [], reference_model.PreparedGraph
    monkeypatch.setattr(reference_model, "PreparedGraph", lambda *given: prepared.append(1) or native(*given))
    reference_model.clear_cache()
    graph = bytearray(accumulator())
    for _ in range(3):
        (y,), _ = run(graph, [X], **EXECUTORCH_KEYWORDS)
        assert_arrays([y], 10 + X)
        y[:] = 0
    assert len(prepared) == 1
    graph[:] = accumulator(20)
    assert_arrays(run(graph, [X])[0], 20 + X)


def test_the_cache_drops_the_least_recently_used(monkeypatch):
    graphs = [accumulator(start) for start in range(1, 6)]
    for limit, value in (("_MOST_GRAPHS", 3), ("_MOST_BYTES", 3 * len(graphs[0]))):
        with monkeypatch.context() as patch:
            patch.setattr(reference_model, limit, value)
            reference_model.clear_cache()
            for index in (0, 1, 2, 0, 3, 4):
                run(graphs[index], [X])
            assert [key[0] for key in reference_model._prepared] == [graphs[0], graphs[3], graphs[4]]


def test_threads_may_run_one_graph():
    graph = accumulator()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: run(graph, [X * n])[0][0][0, 0], range(300))) == list(range(10, 310))


def test_a_run_that_is_not_valid_gives_its_status(caplog):
    assert run(ADD, [X, np.full_like(X, 2**31 - 1)]) == ([], GraphStatus.TOSA_UNPREDICTABLE)
    assert "integer_overflow" in caplog.text
    assert run(accumulator(None), [X])[1] == GraphStatus.TOSA_UNPREDICTABLE
    assert_arrays(run(ADD, [X, X.astype(">i4")])[0], 2 * X)


@pytest.mark.parametrize(
    ("graph", "inputs", "keywords", "cause"),
    [
        (ADD, [X], {}, "has 2 inputs, and was given 1"),
        (ADD, [X, X.astype("i8")], {}, r"input 1, 'b', is int32 \[2, 3\], but its array is int64 \[2, 3\]"),
        (ADD, [X, X[0].astype(object)], {}, "holds Python objects"),
        (ADD[:100], [X, X], {}, "."),
        (b"", [], {}, "."),
        (one_operator("ADD", X, output_shape=(2, 4)), [X, X], {}, "ERROR_IF"),
        (one_operator("IDENTITY", BITS, 1, "INT4"), [BITS], {}, "int4 cannot hold"),
        (ADD, [X, X], {"tosa_level": "9K"}, "tosa_level"),
        (ADD, [X, X], {"verbosity": "LOUD"}, "verbosity"),
        (ADD, [X, X], {"debug_mode": "SOME"}, "debug_mode"),
    ],
    ids=lambda value: "graph" if isinstance(value, bytes) else None,
)
def test_bad_calls_raise_value_errors(graph, inputs, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        run(graph, inputs, **keywords)


def test_precise_mode_is_cached_apart():
    a, b = np.float32([1]), np.float32([2**-30])
    graph = one_operator("ADD", a)
    assert_arrays(run(graph, [a, b])[0], a)
    assert_arrays(run(graph, [a, b], precise_mode=1)[0], np.float64([1 + 2**-30]))


def test_logging(tmp_path, capsys):
    run(ADD, [X, X], verbosity="HIGH", debug_mode="ALL")
    assert "[OP]" in capsys.readouterr().err
    run(ADD, [X, 100 * X], dump_intermediates=1, debug_filename=str(tmp_path / "log"))
    assert "606" in (tmp_path / "log").read_text()


def test_velas_main(tmp_path, capsys):
    shutil.copy(STROKES / "model.tosa", tmp_path / "out.tosa")
    assert vela.main([*EXECUTORCH_FLAGS, f"--output-dir={tmp_path}/output", str(tmp_path / "out.tosa")]) == 0
    assert "run on the NPU" in capsys.readouterr().out
    falling = 100 * np.eye(7, dtype=np.int8)
    assert tosakit.simulate(tmp_path / "output" / "out_vela.npz", falling)[1].item() == 2


def test_versions(capsys):
    assert vela.main(["--version"]) == 0
    assert capsys.readouterr().out == f"tosakit {tosakit.__version__}\n"
    assert tosakit.command("--version") == f"{tosakit.__version__}\n"


@pytest.mark.parametrize(
    ("graph", "flag", "cause"),
    [
        (ADD, "--no-such-flag", "--no-such-flag"),
        (ADD, "--accelerator-config=ethos-u85-128", "ethos-u85-128"),
        (ADD[:100], "--timing", "out.tosa"),
        (cast("FP32", "FP16", 4), "--timing", "CPU"),
    ],
    ids=lambda value: "graph" if isinstance(value, bytes) else None,
)
def test_velas_main_raises_and_leaves_no_file(tmp_path, graph, flag, cause):
    (tmp_path / "out.tosa").write_bytes(graph)
    with pytest.raises(tosakit.Error, match=cause):
        vela.main([*EXECUTORCH_FLAGS, flag, f"--output-dir={tmp_path}/output", str(tmp_path / "out.tosa")])
    assert not list(tmp_path.glob("output/*"))


def test_the_switch_reaches_earlier_imports_and_is_undone(need_module):
    model, compiler = need_module("tosa_tools.tosa_reference_model"), need_module("ethosu.vela.vela")
    before = model.run, model.GraphStatus, compiler.main, os.environ["PATH"]
    with tosakit.use_stand_ins():
        assert (model.run, model.GraphStatus, compiler.main) == (run, GraphStatus, vela.main)
        assert os.path.samefile(
            shutil.which("tosa_reference_model"), tosakit.programs.BIN_DIR / "tosa_reference_model"
        )
    assert (model.run, model.GraphStatus, compiler.main, os.environ["PATH"]) == before


def test_the_switch_needs_none_of_arms_packages():
    source = """
        import sys, tosakit
        sys.path[:] = [folder for folder in sys.path if "-packages" not in folder]
        with tosakit.use_stand_ins():
            import tosa_reference_model
            from ethosu.vela import vela
            from tosa_tools.tosa_reference_model import run
            print(tosa_reference_model.run.__module__, run.__module__, vela.main.__module__)
        print([name for name in sys.modules if name.startswith(("ethosu", "tosa_"))])
    """
    assert run_python(source) == "tosakit.reference_model tosakit.reference_model tosakit.vela\n[]\n"


@pytest.mark.parametrize(
    ("option", "switched"),
    [("-q", []), ("--tosakit", ["model", "vela"]), ("--tosakit-only=reference-model", ["model"])],
)
def test_the_pytest_option(tmp_path, option, switched):
    (tmp_path / "conftest.py").write_text(
        "import json, sys\n"
        "members = {'model': ('tosa_reference_model', 'run'), 'vela': ('ethosu.vela.vela', 'main')}\n"
        "found = {key: getattr(sys.modules.get(at), name, None) for key, (at, name) in members.items()}\n"
        "ours = [key for key in found if found[key] and found[key].__module__.startswith('tosakit')]\n"
        "open('switched.json', 'w').write(json.dumps(ours))\n"
    )
    (tmp_path / "test_client.py").write_text("def test_client(): pass\n")
    source = "import sys, pytest; sys.exit(pytest.main(sys.argv[1:]))"
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run_python(source, "-p", "tosakit.pytest_plugin", option, cwd=tmp_path, env=environment)
    assert json.loads((tmp_path / "switched.json").read_text()) == switched
