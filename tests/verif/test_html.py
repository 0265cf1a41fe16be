"""The HTML report, as headless Chromium renders it."""

import html
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

NAME = "<img src=x onerror=\"document.title='hit'\">&amp;"

# Spoils the first row of each image, as a fault in the top padding would.
SPOIL = "import sys, numpy; a = numpy.load(sys.argv[1]); a[:, 0] ^= 1; numpy.save(sys.argv[1], a)"

# Acts as a reader would, and reports what is then on the screen.
READER = """<script>
(async () => {
  const shown = () => [...document.querySelectorAll('.failure')].filter(item => item.checkVisibility());
  const names = () => shown().map(item => item.querySelector('summary').textContent);
  const seen = {title: document.title, images: document.images.length, all: names()};
  seen.verdict = document.getElementById('verdict').innerText;
  const rows = [...document.getElementById('matrix').rows];
  seen.matrix = rows.map(row => [...row.cells].map(cell => cell.innerText));
  const moved = new Promise(resolve => addEventListener('hashchange', resolve));
  document.querySelector('td a[data-op=CONV2D]').click();
  await moved;
  seen.chosen = names();
  const failure = shown()[0], box = failure.querySelector('path').getBBox();
  seen.detail = failure.innerText;
  seen.command = failure.querySelector('.command').innerText;
  seen.red = [box.x, box.y, box.width, box.height];
  seen.width = failure.querySelector('svg').viewBox.baseVal.width;
  const search = document.getElementById('search');
  search.value = 'no such words';
  search.dispatchEvent(new Event('input'));
  seen.searched = names();
  document.body.innerHTML = '<output></output>';
  document.querySelector('output').textContent = JSON.stringify(seen);
})();
</script>"""


def test_the_page_in_chromium(conform, suite, model, tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    cases = {
        "conv": "conv2d/conv2d_int8_int8_int32_int32_window2",
        NAME: "add/add_int32_rank1",
        "good": "add/add_fp32_rank1",
    }
    for name, source in cases.items():
        shutil.copytree(suite / source, tmp_path / "suite" / name)
    spoil = f"{shlex.join([sys.executable, '-c', SPOIL])} {{dir}}/result-0.npy"
    command = f"{model}; case {{name}} in conv) {spoil};; good) ;; *) echo '</pre><img src=x>'; exit 1;; esac"
    page = tmp_path / "report.html"
    conform(tmp_path / "suite", "--sut-command", command, "--html", page)
    assert not re.search(r"https?:|<link|<script src", page.read_text())

    page.write_text(page.read_text().replace("</body>", READER + "</body>"))
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    flags += [
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--no-proxy-server",
        f"--user-data-dir={tmp_path}/profile",
        "--virtual-time-budget=5000",
    ]
    dom = subprocess.run(
        [chromium, *flags, "--dump-dom", page.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    ).stdout
    seen = json.loads(html.unescape(re.search("<output>(.*?)</output>", dom)[1]))

    assert (seen["title"], seen["images"]) == ("TOSA conformance report", 0)
    assert seen["verdict"] == "1 passed, 2 failed, 0 skipped"
    assert seen["matrix"] == [
        ["Operator", "int8", "int32", "fp32"],
        ["ADD", "", "✗ 0/1", "1/1"],
        ["CONV2D", "✗ 0/1", "", ""],
    ]
    assert seen["all"] == [f"exit code {NAME}", "wrong result conv"]
    assert (seen["chosen"], seen["searched"]) == (["wrong result conv"], [])
    assert re.search(r"element \[0, 0, 0, 0\]: got -?\d+, expected exactly -?\d+", seen["detail"])
    batches = int(re.search(r"Shape \[(\d+), 4, 4, ", seen["detail"])[1])
    assert seen["red"] == [0, 0, seen["width"], 4 * batches - 3]
    again = subprocess.run(seen["command"], shell=True, capture_output=True, text=True, check=False)
    assert again.stdout.endswith("0 passed, 1 failed, 0 skipped\n")
