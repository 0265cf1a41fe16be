"""Shards, merging, and job arrays on a real Slurm."""

import json
import re
import socket
from pathlib import Path

import pytest

from scripts import local_slurm


@pytest.fixture
def shards(conform, few, model, tmp_path):
    reports = [tmp_path / f"shard{index}.json" for index in (1, 2, 3)]
    for index, report in enumerate(reports, 1):
        result = conform(
            few,
            "--shard",
            f"{index}/3",
            "--sut-command",
            f"[ {{name}} != add_int32_rank4 ] && {model}",
            report=report,
        )
        assert len(result.rows) == 2
    return reports


def test_merged_shards_hold_each_case_once(program, shards, few, tmp_path):
    result = program(
        "tosakit",
        "merge",
        *reversed(shards),
        "--json",
        tmp_path / "all.json",
        "--html",
        tmp_path / "all.html",
    )
    assert (result.returncode, result.stdout.splitlines()[-1]) == (1, "5 passed, 1 failed, 0 skipped")
    names = [row["name"] for row in json.loads((tmp_path / "all.json").read_text())["cases"]]
    assert names == sorted(path.name for path in few.iterdir())
    assert "add_int32_rank4" in (tmp_path / "all.html").read_text()


def test_merging_notices_a_shard_that_is_missing_repeated_unfinished_or_foreign(
    program, conform, shards, few, tmp_path
):
    def refusal(*reports):
        result = program("tosakit", "merge", *reports, "--junit", tmp_path / "all.xml")
        assert (result.returncode, (tmp_path / "all.xml").exists()) == (3, False)
        return result.stderr

    assert "1 of 3 shards are missing: shard 2" in refusal(shards[0], shards[2])
    assert "both shard 1" in refusal(*shards, shards[0])
    Path(f"{shards[1]}.partial").touch()
    assert "has not finished" in refusal(*shards)
    Path(f"{shards[1]}.partial").unlink()

    system = json.loads(shards[0].read_text())["system"]
    descriptor = few / "add_int32_rank1" / "desc.json"
    descriptor.write_text(descriptor.read_text().replace("seed-0", "seed-1"))
    conform(few, "--shard", "2/3", "--sut-command", system, report=shards[1])
    assert "different sweeps" in refusal(*shards)
    shards[1].write_text(shards[1].read_text().replace('"version": 1', '"version": 2'))
    assert "version 2" in refusal(*shards)
    assert "not a JSON report" in refusal(descriptor)


@pytest.mark.parametrize("shard", ["0/3", "4/3", "1", "1/0", "a/b"])
def test_a_shard_counts_from_one(conform, few, shard):
    result = conform(few, "--shard", shard)
    assert (result.returncode, "from 1 to N" in result.stderr) == (3, True)


@pytest.fixture(scope="module")
def slurm():
    if lacking := local_slurm.obstacle():
        pytest.skip(f"needs {lacking}")
    with local_slurm.cluster() as environment:
        yield environment


def test_the_cluster_listens_on_loopback_only(slurm):
    ports = {f"{int(port):04X}" for port in re.findall(r"Port=(\d+)", Path(slurm["SLURM_CONF"]).read_text())}
    sockets = [
        line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()
    ]
    listening = [
        fields[1].split(":")[0] for fields in sockets if fields[3] == "0A" and fields[1][-4:] in ports
    ]
    assert [socket.inet_ntoa(bytes.fromhex(address)[::-1])[:4] for address in listening] == ["127."] * 2


def test_a_job_array_runs_each_shard_and_resumes_a_lost_one(conform, few, model, slurm, tmp_path):
    ran, gate = tmp_path / "ran", tmp_path / "gate"
    # Slurm may signal a child before its shell, which must then not go on to the case.
    lose_task = (
        f'if [ "$SLURM_ARRAY_TASK_ID" = 2 -a ! -e {gate} ]; then scancel "${{SLURM_ARRAY_JOB_ID}}_2"; '
        "for _ in 1 2 3 4 5; do sleep 20; done; fi"
    )
    command = f'{lose_task}; echo "$SLURM_ARRAY_TASK_ID" >> {ran}; [ {{name}} != add_int32_rank5 ] && {model}'
    options = [
        "few",
        "--sut-command",
        command,
        "--exclude",
        "rank3",
        "--slurm",
        "3",
        "--slurm-dir",
        "it's 100%a",
        "--sbatch=--time=5",
    ]
    result = conform(*options, env=slurm, cwd=tmp_path)
    assert result.returncode == 3
    assert re.search(r"shard-2\.json: that shard has not finished", result.stderr), result.stderr

    gate.touch()
    result = conform(*options, "--resume", env=slurm, cwd=tmp_path)
    assert (result.returncode, result.summary) == (1, "4 passed, 1 failed, 0 skipped")
    assert sorted(ran.read_text().split()) == ["1", "1", "2", "2", "3"]


def test_a_refused_job_is_reported(conform, few, slurm, tmp_path):
    result = conform(few, "--slurm", "2", "--sbatch=--partition=absent", env=slurm, cwd=tmp_path)
    assert (result.returncode, "invalid partition" in result.stderr) == (3, True), result.stderr
