"""The recorded networks, examples and edge cases, with both kinds of kernel and on one thread and two."""

import csv
import json

import numpy as np
import pytest

SETTINGS = [(kernels, threads) for kernels in ("tuned", "literal") for threads in (1, 2)]
EXIT_CODES = {"ok": {0}, "unpredictable": {1}, "error": {2}, "refuse": {2, 3}}


def check_results(case, output, tolerance=0):
    descriptor = json.loads((case / "desc.json").read_text())
    for index, file in enumerate(descriptor["ofm_file"] + descriptor.get("variable_file", [])):
        found, expected = np.load(output / file), np.load(case / f"expected_{index}.npy")
        np.testing.assert_allclose(
            found, expected, rtol=tolerance, atol=tolerance, strict=True, err_msg=case.name
        )


@pytest.mark.parametrize(("kernels", "threads"), SETTINGS)
@pytest.mark.parametrize(
    ("pattern", "count", "tolerance"), [("networks-1.0/*", 7, 0), ("examples/1.0-*", 4, 1e-5)]
)
def test_networks_and_examples(shared, model, tmp_path, kernels, threads, pattern, count, tolerance):
    cases = sorted((shared / "tosa").glob(pattern))
    assert len(cases) == count
    for case in cases:
        output = tmp_path / case.name
        output.mkdir()
        result = model(case / "desc.json", "--output_dir", output, "--kernels", kernels, "--threads", threads)
        assert result.returncode == 0, result.stderr
        check_results(case, output, tolerance)


@pytest.mark.parametrize(("kernels", "threads"), SETTINGS)
def test_edge_cases(shared, model, tmp_path, kernels, threads):
    folder = shared / "tosa" / "edge-cases"
    rows = list(csv.DictReader((folder / "cases.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) > 50
    for row in rows:
        case, output = folder / row["name"], tmp_path / row["name"]
        output.mkdir()
        before = sorted(case.iterdir())
        flags = ["--output_dir", output, "--kernels", kernels, "--threads", threads, *row["flags"].split()]
        result = model(case / "desc.json", *flags)
        assert result.returncode in EXIT_CODES[row["right_outcome"]], (row["name"], result.stderr)
        assert sorted(case.iterdir()) == before
        if row["right_outcome"] == "ok":
            check_results(case, output)
        else:
            assert result.stderr
            assert not list(output.iterdir())
