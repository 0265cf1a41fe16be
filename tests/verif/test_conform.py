"""`tosakit conform` on good and bad systems, and on good and bad suites."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

from scripts import peers

CASE = "add_int32_rank2"


def snapshot(folder):
    return {
        path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")
    }


def edit(case, **fields):
    descriptor = json.loads((case / "desc.json").read_text())
    (case / "desc.json").write_text(json.dumps(descriptor | fields))


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def running(pid_file):
    return [pid for pid in pid_file.read_text().split() if Path("/proc", pid).exists()]


def test_the_built_in_model_passes_the_default_suite(conform, suite):
    result = conform(suite)
    assert (result.returncode, result.summary) == (
        0,
        f"{len(list(suite.rglob('desc.json')))} passed, 0 failed, 0 skipped",
    )


def test_the_model_passes_as_a_command_and_as_literal_kernels(conform, suite, model):
    for system in (["--sut-command", model], ["--sut", "literal"]):
        result = conform(suite, "--shard", "1/17", *system)
        assert result.returncode == 0, result.stdout
        assert len(result.rows) > 500


def test_cases_without_metadata_are_judged_too(conform, shared, model):
    result = conform(shared / "tosa" / "examples", "--sut-command", model)
    assert result.returncode == 0, result.stdout
    assert "approximate" in result.rows["1.0-lstm_stateful_f32"]["detail"]
    assert "detail" not in result.rows["1.0-add_f32"]


@pytest.mark.parametrize(
    ("command", "cause", "detail"),
    [
        ("ulimit -c 0; kill -SEGV $$", "crash", "SIGSEGV"),
        ("sleep 100", "timeout", "after 0.5 s"),
        ("trap '' TERM; while :; do sleep 1; done", "timeout", "after 0.5 s"),
        ("true", "no result", "did not write result-0.npy"),
        ("mkfifo {dir}/result-0.npy", "no result", "did not write"),
        ("echo junk > {dir}/result-0.npy", "no result", "result-0.npy"),
        ("truncate -s 50G {dir}/result-0.npy", "no result", "too many"),
        ("cp {dir}/input-0.npy {dir}/result-0.npy", "wrong result", "expected exactly"),
        ("echo out of licences; exit 5", "exit code", "exited with 5"),
        ("no-such-simulator {desc}", "exit code", "exited with 127"),
        ("exit 2", "rejected", "legal graph"),
    ],
)
def test_a_bad_system_fails_its_case_and_the_sweep_goes_on(conform, few, model, command, cause, detail):
    script = f"if [ {{name}} = {CASE} ]; then {command}; else {model}; fi"
    result = conform(
        few, "--sut-command", script, "--timeout", "0.5" if cause == "timeout" else "30", "-j", "2"
    )
    assert (result.returncode, result.summary) == (1, "5 passed, 1 failed, 0 skipped")
    assert result.rows[CASE]["cause"] == cause
    assert detail in result.rows[CASE]["detail"]


def test_a_flood_of_output_is_cut_off(conform, few):
    row = conform(few / CASE, "--sut-command", "yes").rows[CASE]
    assert row["cause"] == "output flood"
    assert len(row["log"]) <= 2000


def test_only_exit_code_2_passes_a_negative_case(conform, few):
    for code, outcome in [(0, "failed"), (1, "failed"), (2, "passed"), (3, "failed"), (77, "skipped")]:
        (row,) = conform(few, "--test-type", "negative", "--sut-command", f"exit {code}").rows.values()
        assert row["outcome"] == outcome
    assert "cannot parse" in conform(few, "--sut-command", "model 'unclosed {desc}").stderr


@pytest.mark.parametrize("ending", ["exit 1", "sleep 100"])
def test_no_process_outlives_its_case(conform, few, tmp_path, ending):
    pids = tmp_path / "pids"
    daemon = f"setsid sh -c 'sleep 100 & echo $$ $! >> {pids}; wait' &"
    command = f"{daemon} until [ -s {pids} ]; do sleep 0.01; done; sleep 100 & echo $! >> {pids}; {ending}"
    conform(few / CASE, "--sut-command", command, "--timeout", "1.5")
    assert len(pids.read_text().split()) == 3
    assert running(pids) == []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_sweep_leaves_no_process_and_resumes(conform, few, model, tmp_path, how):
    ran, pids, gate = tmp_path / "ran", tmp_path / "pids", tmp_path / "gate"
    command = f"if [ {{name}} = add_int32_rank3 -a ! -e {gate} ]; then echo $$ > {pids}; exec sleep 100; fi"
    command += f"; echo {{name}} >> {ran}; {model}"
    options = [few, "--sut-command", command, "-j", "1"]
    line = [peers.our_program("tosakit"), "conform", *options, "--json", tmp_path / "report.json"]
    with subprocess.Popen(line, env=os.environ | {"TMPDIR": str(tmp_path)}) as sweep:
        wait_for(lambda: pids.exists() and pids.read_text())
        sweep.send_signal(how)
    wait_for(lambda: not running(pids))
    assert how == signal.SIGKILL or not list(tmp_path.glob("tosakit-*"))
    with (tmp_path / "report.json.partial").open("a") as journal:
        journal.write('{"index": 3, "outc')

    gate.touch()
    assert "--resume" in conform(*options).stderr
    assert "another system" in conform(few, "--resume").stderr
    assert conform(*options, "--resume").summary == "6 passed, 0 failed, 0 skipped"
    assert sorted(ran.read_text().split()) == sorted(path.name for path in few.iterdir())
    assert not (tmp_path / "report.json.partial").exists()


def test_a_stale_result_never_passes_and_the_suite_is_untouched(conform, program, few, model):
    assert program("tosa_reference_model", "--test_desc", few / CASE / "desc.json").returncode == 0
    edit(few / "add_int32_rank3", ofm_file=[str(few / "escaped.npy")])
    edit(few / "add_int32_rank4", ofm_file=["input-0.npy"])
    before = snapshot(few)
    assert conform(few, "--sut-command", "true").summary == "0 passed, 6 failed, 0 skipped"
    assert (
        conform(
            few, "--sut-command", model + "; code=$?; rm {dir}/*; exit $code", "--test-type", "negative"
        ).returncode
        == 0
    )
    assert conform(few, "--sut-command", model).returncode == 0
    assert snapshot(few) == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda case: (case / "desc.json").write_text("{"), "not valid JSON"),
        (lambda case: (case / "desc.json").write_text("[" * 100000), "nests"),
        (lambda case: (case / "test.tosa").write_bytes(b"TOSA"), "test.tosa"),
        (lambda case: (case / "input-0.npy").unlink(), "input-0.npy"),
        (lambda case: ((case / "input-0.npy").unlink(), os.mkfifo(case / "input-0.npy")), "not a plain file"),
        (lambda case: np.save(case / "input-0.npy", np.zeros(999, "i4")), "input_mismatch"),
        (lambda case: edit(case, expected_failure=True), "its graph is legal"),
        (lambda case: edit(case, expected_failure="no"), "expected_failure"),
        (lambda case: edit(case, ofm_name=[], ofm_file=[]), "no output"),
        (lambda case: edit(case, meta={"compliance": {"tensors": {}}}), "lacks the output"),
    ],
)
def test_a_broken_case_is_reported_as_broken(conform, few, spoil, message):
    spoil(few / CASE)
    result = conform(few)
    assert (result.returncode, result.summary) == (3, "5 passed, 1 failed, 0 skipped")
    assert result.rows[CASE]["outcome"] == "broken"
    assert message in result.rows[CASE]["detail"]


def test_an_unpredictable_case_is_skipped(conform, few):
    for name in ("input-0.npy", "input-1.npy"):
        np.save(few / CASE / name, np.full_like(np.load(few / CASE / name), 2**31 - 1))
    result = conform(few)
    assert (result.returncode, result.summary) == (0, "5 passed, 0 failed, 1 skipped")
    assert "integer_overflow" in result.rows[CASE]["detail"]


def test_a_sweep_that_ran_nothing_fails(conform, few, tmp_path):
    (tmp_path / "empty").mkdir()
    for arguments, skipped in [
        ([tmp_path / "empty"], 0),
        ([few, "--op", "sub"], 0),
        ([few, "--sut-command", "exit 77"], 6),
    ]:
        result = conform(*arguments)
        assert (result.returncode, result.summary) == (3, f"0 passed, 0 failed, {skipped} skipped")
    assert conform(tmp_path / "absent").returncode == 3


def test_filters(conform, suite):
    def rows(*options):
        return conform(suite / "add", suite / "abs", *options).rows.values()

    assert {
        (row["op"], row["type"])
        for row in rows("--op", "abs", "--type", "fp16,int32", "--test-type", "positive")
    } == {
        ("ABS", "fp16"),
        ("ABS", "int32"),
    }
    assert [Path(row["name"]).name for row in rows("--filter", "add_*rank2", "--exclude", "fp,bf")] == [CASE]
    assert len(rows("--tag", "special")) == 8
    outcomes = {
        (row["type"], row["outcome"])
        for row in rows("--profile", "fp", "--extension", "none", "--op", "abs", "--tag", "rank")
    }
    assert outcomes == {("int32", "skipped"), ("bf16", "skipped"), ("fp16", "passed"), ("fp32", "passed")}


def test_rerunning_only_the_failures(conform, few, model, tmp_path):
    conform(few, "--sut-command", f"[ {{name}} != {CASE} ] && {model}")
    result = conform(few, "--rerun-failed", tmp_path / "report.json", report=tmp_path / "second.json")
    assert (result.returncode, list(result.rows)) == (0, [CASE])


def test_the_progress_bar_goes_to_standard_error(conform, few):
    assert "] 1/6  1 passed, 0 failed" in conform(few, "--progress", "-j", "1").stderr
    assert conform(few).stderr == ""


@pytest.mark.parametrize("quote", ["", "'", '"'])
def test_odd_paths_reach_the_command_intact(conform, few, model, tmp_path, quote):
    name = "a b'c\"d $(touch hit) `touch hit` \\ {desc} <i>&\x1b;"
    (few / CASE).rename(few / name)
    scratch = tmp_path / "scratch 'dir\" $x"
    scratch.mkdir()
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(scratch)}}
    command = model.replace("{desc}", f"{quote}{{desc}}{quote}")
    assert conform(few, "--sut-command", command, **options).returncode == 0
    assert list(scratch.iterdir()) == []

    result = conform(
        few, "--sut-command", "printf '\\377\\1]]>'; false", "--junit", tmp_path / "junit.xml", **options
    )
    shown = name.replace("\x1b", "\\x1b")
    assert "\x1b" not in result.stdout
    assert shown in [case.get("name") for case in ET.parse(tmp_path / "junit.xml").iter("testcase")]
    again = subprocess.run(
        result.rows[shown]["reproduce"], shell=True, capture_output=True, text=True, check=False, **options
    )
    assert again.stdout.endswith("0 passed, 1 failed, 0 skipped\n")
    assert not (tmp_path / "hit").exists()


def test_junit_has_each_outcome(conform, few, model, tmp_path):
    (few / "add_int32_rank1" / "test.tosa").unlink()
    command = f"case {{name}} in *rank2) exit 1;; *rank3) exit 77;; esac; {model}"
    conform(few, "--sut-command", command, "--junit", tmp_path / "junit.xml")
    report = ET.parse(tmp_path / "junit.xml").find("testsuite")
    assert [report.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["6", "1", "1", "1"]
    assert [case[0].tag if len(case) else "" for case in report] == [
        "",
        "error",
        "failure",
        "skipped",
        "",
        "",
    ]


def test_a_report_that_cannot_be_written_is_refused_before_the_sweep(conform, few, tmp_path):
    result = conform(
        few, "--sut-command", f"touch {tmp_path}/ran", "--html", tmp_path / "absent" / "page.html"
    )
    assert (result.returncode, (tmp_path / "ran").exists()) == (3, False)


def test_a_failing_case_is_kept_with_both_results(conform, few, tmp_path):
    conform(
        few / CASE, "--sut-command", "cp {dir}/input-0.npy {dir}/result-0.npy", "--keep", tmp_path / "kept"
    )
    (kept,) = (tmp_path / "kept").iterdir()
    one, other, result, expected = (
        np.load(kept / f"{name}.npy") for name in ["input-0", "input-1", "result-0", "expected_result-0"]
    )
    assert np.array_equal(result, one)
    assert np.array_equal(expected, one + other)


def test_a_failing_graph_is_shrunk_to_a_case_that_still_fails(conform, suite, model, tmp_path):
    tosakit = shlex.quote(str(peers.our_program("tosakit")))
    command = f"{tosakit} convert {{dir}}/test.tosa -o {{dir}}/graph.json"
    command += f" && ! grep -q TRANSPOSE'\"' {{dir}}/graph.json && {model}"
    result = conform(
        suite / "graph", "--filter", "int_000", "--sut-command", command, "--shrink", tmp_path / "small"
    )
    assert result.returncode == 1
    small = conform(tmp_path / "small", "--sut-command", command)
    assert sorted(small.rows) == sorted(
        Path(row["shrunk"]).name for row in result.rows.values() if "shrunk" in row
    )
    assert {(row["op"], row["outcome"]) for row in small.rows.values()} == {("TRANSPOSE", "failed")}
    assert conform(tmp_path / "small").returncode == 0


def test_a_suite_in_json_runs_with_its_recorded_results(conform, suite, model, tmp_path):
    def as_json(path, array):
        path.with_suffix(".json").write_text(json.dumps({"type": array.dtype.name, "data": array.tolist()}))
        path.unlink(missing_ok=True)

    names = [
        "add/add_fp16_special0",
        "add/add_int32_rank0",
        "cast/cast_fp8e5m2_fp32_exhaustive",
        f"add/{CASE}",
    ]
    for name in names:
        for path in shutil.copytree(suite / name, tmp_path / "json" / name).glob("*.npy"):
            as_json(path, np.load(path))
    case = tmp_path / "json" / "add" / CASE
    edit(case, meta={}, expected_result_file=["sum.npy"])
    total = np.load(suite / "add" / CASE / "input-0.npy") + np.load(suite / "add" / CASE / "input-1.npy")
    for recorded, summary in [(total, "4 passed, 0 failed"), (total + 1, "3 passed, 1 failed")]:
        as_json(case / "sum.npy", recorded)
        assert conform(tmp_path / "json", "--sut-command", model).summary.startswith(summary)
