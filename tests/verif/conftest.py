import json
import shlex
import shutil

import pytest

from scripts import peers


@pytest.fixture(scope="session")
def suite(program, tmp_path_factory):
    """The default suite. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("suite")
    assert program("tosakit", "generate", "-o", folder).returncode == 0
    return folder


@pytest.fixture
def few(suite, tmp_path):
    """A suite of one's own: five positive cases and a negative one."""
    names = [f"add_int32_rank{rank}" for rank in range(1, 6)] + ["add_ERRORIF_output_rank_int32_output_rank0"]
    for name in names:
        shutil.copytree(suite / "add" / name, tmp_path / "few" / name)
    return tmp_path / "few"


@pytest.fixture(scope="session")
def model():
    """Our model as a --sut-command."""
    return shlex.quote(str(peers.our_program("tosa_reference_model"))) + " --test_desc {desc}"


@pytest.fixture
def conform(program, tmp_path):
    """Sweeps, and adds the last line and the rows by name to the result."""

    def run(*arguments, report=tmp_path / "report.json", **options):
        result = program("tosakit", "conform", *arguments, "--json", report, **options)
        result.summary = (result.stdout.splitlines() or [result.stderr])[-1]
        rows = json.loads(report.read_text())["cases"] if report.exists() else []
        result.rows = {row["name"]: row for row in rows}
        return result

    return run
