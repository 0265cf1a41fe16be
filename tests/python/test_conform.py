import json
import shlex

import pytest

import tosakit
from scripts import peers
from tests.python.graphs import run_python


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "suite"
    tosakit.command("generate", "-o", folder, "--op", "abs,variable_write")
    return folder


def reference(case):
    model = tosakit.load(case.graph, level="EIGHTK")
    results = dict(zip([port.name for port in model.outputs], model.run(case.inputs), strict=True))
    return [(model.variables | results)[name] for name in case.outputs]


def test_every_kind_of_system_gives_the_programs_counts(suite, tmp_path):
    line = tosakit.command("conform", suite).splitlines()[-1]
    model = shlex.quote(str(peers.our_program("tosa_reference_model")))
    for system in ({}, {"system": reference}, {"command": model + " --tosa_level EIGHTK --test_desc {desc}"}):
        results = tosakit.conform(suite, **system, json=tmp_path / "r.json", html=tmp_path / "r.html")
        assert results, results.report
        assert f"{results.passed} passed, 0 failed, {results.skipped} skipped" == line
        assert json.loads((tmp_path / "r.json").read_text())["passed"] == results.passed == len(results.cases)
    assert "<html" in (tmp_path / "r.html").read_text()


def test_a_function_takes_and_gives_every_type_of_the_draft(tmp_path):
    flags = ["--tosa-version=1.1", "--op=cast", "--test-type=positive"]
    tosakit.command("generate", "-o", tmp_path / "suite", *flags)
    results = tosakit.conform(tmp_path / "suite", reference)
    assert results and results.skipped == 0, results.report
    assert {"bs32_fp8ue8m0_fp4e2m1", "int64", "bs32_fp8ue8m0_fp6e2m3", "bs32_fp8ue8m0_mxint8"} <= {
        case.type for case in results.cases
    }


def unsupported(case):
    raise NotImplementedError("not yet")


@pytest.mark.parametrize(
    ("system", "test_type", "outcome", "cause", "detail"),
    [
        (lambda case: reference(case)[0] + 1, "positive", "failed", "wrong result", ""),
        (lambda case: reference(case)[0].astype("f8"), "positive", "failed", "no result", "float64"),
        (lambda case: [], "positive", "failed", "no result", "0 arrays for 1 outputs"),
        (lambda case: 1 // 0, "positive", "failed", "error", "ZeroDivisionError"),
        (lambda case: 1 // 0, "negative", "failed", "error", "should report an illegal graph"),
        (lambda case: [], "negative", "failed", "accepted", ""),
        (unsupported, "both", "skipped", "", "not yet"),
    ],
)
def test_a_wrong_function_never_passes(suite, system, test_type, outcome, cause, detail):
    types = "int32" if test_type == "positive" else ()
    results = tosakit.conform(suite, system, ops="abs", types=types, test_type=test_type)
    assert results.cases and not results
    for case in results.cases:
        assert (case.outcome, case.cause) == (outcome, cause) and detail in case.detail


def test_claims_skip_cases(suite):
    results = tosakit.conform(suite, ops=["abs"], profiles="pro-int", extensions=[], test_type="positive")
    assert {case.type for case in results.cases if case.outcome == "passed"} == {"int32"}
    assert results.skipped > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"system": "rtl"}, "'rtl' is not one of"),
        ({"ops": "abz"}, "'abz' is not known"),
        ({"timeout": 0}, "timeout"),
        ({"html": "/no/such/report.html"}, "/no/such"),
        ({"system": "literal", "command": "true"}, "not both"),
    ],
)
def test_a_wrong_option_is_named(suite, options, cause):
    with pytest.raises(tosakit.Error, match=cause):
        tosakit.conform(suite, **options)


@pytest.mark.parametrize("system", ["command='sleep 600'", "system=lambda case: time.sleep(600)"])
def test_ctrl_c_ends_a_sweep(suite, system):
    source = f"""
        import os, signal, sys, threading, time, tosakit
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            tosakit.conform(sys.argv[1], timeout=600, {system})
        except KeyboardInterrupt:
            print("stopped")
    """
    assert run_python(source, suite) == "stopped\n"
