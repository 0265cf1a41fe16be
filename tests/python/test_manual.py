"""Runs the manual's task pages as they are written.

The `sh` and `python` blocks of a page run in turn, in a copy of examples/strokes. Each line of a `text`
block must be a line that the block before it printed, where ... stands for anything. A block after
<!-- file: NAME --> is saved under that name, and one after <!-- installs --> is not run.
"""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import peers
from tests.python.graphs import STROKES

ROOT = peers.ROOT
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
BLOCK = re.compile(r"^(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<body>.*?)^```$", re.M | re.S)


def run_page(page, folder, programs):
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "TOSAKIT": str(ROOT)}
    printed, checks = "", 0
    for block in BLOCK.finditer(page.read_text()):
        note, language, body = block["note"] or "", block["language"], block["body"]
        if note.startswith("file: "):
            (folder / note.removeprefix("file: ")).write_text(body)
        elif language == "text":
            for line in body.splitlines():
                pattern = ".*".join(map(re.escape, line.split("...")))
                assert re.search(f"^{pattern}$", printed, re.M), f"{line!r} is not in:\n{printed}"
                checks += 1
        elif language in ("sh", "python") and note != "installs":
            command = ["bash", "-eo", "pipefail", "-c"] if language == "sh" else [sys.executable, "-c"]
            result = subprocess.run(
                [*command, body], cwd=folder, env=environment, capture_output=True, text=True, check=False
            )
            assert result.returncode == 0, body + result.stdout + result.stderr
            printed = result.stdout
    assert checks > 0


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "docs" / "python.md", *GUIDES], ids=lambda page: page.stem
)
def test_a_page_runs_as_written(page, tmp_path):
    if page.stem == "executorch" and not importlib.util.find_spec("executorch"):
        pytest.skip("needs an environment with executorch and the tosakit wheel")
    shutil.copytree(
        STROKES, tmp_path / "examples" / "strokes" if page.stem == "README" else tmp_path, dirs_exist_ok=True
    )
    run_page(page, tmp_path, peers.build_dir() / "bin")


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for file, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())
        ):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name}: {file}#{anchor}"


def test_a_project_builds_against_the_installed_library(tmp_path):
    def run(*command):
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == 0, shlex.join(map(str, command)) + result.stdout + result.stderr
        return result.stdout

    run("cmake", "--install", peers.build_dir(), "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    client = prefix / "share" / "doc" / "tosakit" / "examples" / "client"
    run("cmake", "-S", client, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    assert "gives the interpreter's outputs" in run(
        tmp_path / "build" / "compile_and_compare", STROKES / "model.tosa"
    )
    assert "75, 0, 0, 0" in run(
        prefix / "bin" / "tosakit", "run", STROKES / "model.tosa", "-i", STROKES / "image.npy"
    )
