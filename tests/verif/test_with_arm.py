"""Our suites under Arm's tools, and Arm's suites under ours."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from scripts import arm_conformance, peers

POSITIVE = ["--test-type", "positive", "--test-selection-criteria", "default", "--maximum-tests", "1"]
SMALL = ["--tensor-dim-range", "5,7", "--target-rank", "3"]
OPERATORS = "add cast const exp gather intdiv logical_left_shift mul pow"
OPERATORS += " reduce_product reduce_sum rescale scatter sin table"


@pytest.fixture(scope="module")
def arm_suites(arm, tmp_path_factory):
    """The same cases of Arm's, with their data and with only its metadata."""
    folders = [tmp_path_factory.mktemp(name) for name in ("eager", "lazy")]
    for folder, lazy in zip(folders, [[], ["--lazy-data-generation"]], strict=True):
        for operators, options in [
            (OPERATORS.split(), [*POSITIVE, *SMALL]),
            (
                ["exp", "abs", "table"],
                ["--target-shape", "16,64,65", "--target-dtype", "fp16", "int8", *POSITIVE],
            ),
            (["reduce_sum"], ["--target-shape", "32,34,33", "--target-dtype", "fp32"]),
            (
                ["conv2d", "depthwise_conv2d", "avg_pool2d"],
                [
                    "--target-shape",
                    "1,28,28,5",
                    "--target-dtype",
                    "fp32",
                    "--conv-kernel",
                    "2,2",
                    *POSITIVE[:-1],
                    "12",
                ],
            ),
            (["rfft2d", "fft2d"], ["--target-shape", "8,16,16"]),
            (["clamp"], ["--test-type", "negative", "--target-dtype", "int8"]),
        ]:
            subprocess.run(
                arm_conformance.generator_command(arm, folder, operators, *options, *lazy),
                capture_output=True,
                check=True,
            )
        for case in [
            *folder.glob("gather/*_b_*"),
            *folder.glob("scatter/*_b_*"),
        ]:  # TOSA 1.0 has no such row.
            shutil.rmtree(case)
    return folders


def sample(suite, step, folder):
    for descriptor in sorted(suite.rglob("desc.json"))[::step]:
        shutil.copytree(descriptor.parent, folder / descriptor.parent.name)
    return folder


def test_arms_model_passes_our_suite_but_for_the_listed_cases(arm, suite):
    count, unexpected = arm_conformance.surprises(arm, suite, "--shard", "1/7", "--exclude", "size_limit")
    assert count > 1000
    assert unexpected == []


def test_arms_runner_takes_our_cases(arm, suite, tmp_path):
    passed, failed = arm_conformance.run_with_arm_runner(
        arm, sample(suite, 67, tmp_path), arm.model, arm.verify, 2
    )
    assert passed > 100
    assert [name for name in failed if not arm_conformance.is_known_failure(name)] == []


def test_our_model_and_checker_pass_under_arms_runner(arm, arm_suites, tmp_path):
    ours = [peers.our_program(name) for name in ("tosa_reference_model", "tosa_verify")]
    passed, failed = arm_conformance.run_with_arm_runner(arm, sample(arm_suites[1], 2, tmp_path), *ours, 2)
    assert passed > 50
    assert failed == []


def test_arms_suites_run_with_or_without_their_data(conform, arm_suites, model):
    eager, lazy = arm_suites
    assert not list(lazy.rglob("*.npy"))
    generators = {
        tensor["generator"]
        for path in lazy.rglob("desc.json")
        for tensor in json.loads(path.read_text())["meta"]["data_gen"]["tensors"].values()
    }
    assert generators == {"PSEUDO_RANDOM", "FIXED_DATA", "DOT_PRODUCT", "FULL_RANGE", "SPECIAL"}
    for arguments in ([eager], [lazy], [lazy, "--sut-command", model]):
        result = conform(*arguments)
        assert result.summary == f"{len(list(lazy.rglob('desc.json')))} passed, 0 failed, 0 skipped", (
            result.stdout
        )


def test_data_from_metadata_meets_it(conform, arm_suites, tmp_path):
    eager, lazy = arm_suites
    conform(lazy, "--type", "fp32,int8,int16,int32", "--sut-command", "false", "--keep", tmp_path / "kept")
    checked = set()
    for kept in (tmp_path / "kept").iterdir():
        (original,) = eager.glob(f"*/{kept.name.rsplit('-', 1)[0]}")
        for name, recipe in json.loads((kept / "desc.json").read_text())["meta"]["data_gen"][
            "tensors"
        ].items():
            if not (original / f"{name}.npy").exists() or recipe["data_type"] not in ("FP32", "INT32"):
                continue
            ours = np.load(kept / f"{name}.npy")
            if recipe["generator"] == "DOT_PRODUCT":  # The specification fixes these values.
                number, size = (recipe["dot_product_info"][key] for key in ("s", "ks"))
                # In set 5 it divides by the root of KS, and Arm's library by that of KS + 1.
                theirs = np.load(original / f"{name}.npy") * ((1 + 1 / size) ** 0.5 if number == 5 else 1)
                np.testing.assert_allclose(ours, theirs, rtol=1e-6, err_msg=kept.name)
                checked.add((recipe["op"], number))
            elif recipe["generator"] == "PSEUDO_RANDOM":
                low, high = np.array(recipe["pseudo_random_info"]["range"], float)
                assert low <= ours.min() <= ours.max() <= high
                checked.add("range")
    assert checked >= {
        "range",
        *((op, number) for op in ("REDUCE_SUM", "FFT2D", "RFFT2D") for number in range(6)),
    }
    assert {op for op, *_ in checked} >= {"CONV2D", "DEPTHWISE_CONV2D", "AVG_POOL2D"}


def test_a_graph_in_arms_json_reaches_a_command_as_binary(arm, conform, few):
    for case in few.iterdir():
        subprocess.run(
            [
                arm.flatc,
                "--json",
                "--strict-json",
                "--defaults-json",
                "--raw-binary",
                "-o",
                case,
                arm.schema,
                "--",
                case / "test.tosa",
            ],
            check=True,
            capture_output=True,
        )
        (case / "test.tosa").unlink()
        (case / "desc.json").write_text((case / "desc.json").read_text().replace("test.tosa", "test.json"))
    result = conform(few, "--sut-command", f"{arm.model} --test_desc {{desc}}", env=arm_conformance.QUIET)
    assert result.summary == "6 passed, 0 failed, 0 skipped"
