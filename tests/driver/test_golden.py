import hashlib
import json
import subprocess

import numpy as np
import pytest

# Checks each output against the file that is named after it, and prints the counts of wrong elements.
CHECKER = r"""
#include <stdio.h>
#include "golden.h"
static char actual[1 << 16];
int main(int argc, char **argv) {
  int i;
  if (argc != 1 + GOLDEN_RUNS * GOLDEN_OUTPUTS) return 2;
  for (i = 1; i < argc; ++i) {
    const golden_tensor *expected = &golden_outputs[i - 1];
    FILE *file = fopen(argv[i], "rb");
    if (fread(actual, expected->element_size, expected->count, file) != expected->count) return 3;
    fclose(file);
    printf("%d ", (int)golden_mismatches(expected, actual));
  }
  printf("%s", golden_inputs[0].name);
  return 0;
}
"""


def mismatches(folder, outputs, compiler=("cc", "-std=c99")):
    (folder / "check.c").write_text(CHECKER)
    flags = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wno-unused-const-variable"]
    subprocess.run([*compiler, *flags, "check.c", "-o", "check"], cwd=folder, check=True)
    for index, value in enumerate(outputs):
        value.tofile(folder / f"actual{index}")
    files = [f"actual{index}" for index in range(len(outputs))]
    *counts, name = subprocess.check_output(["./check", *files], cwd=folder, text=True).split(
        " ", len(outputs)
    )
    return list(map(int, counts)), name


@pytest.mark.parametrize("name", ["mnist_lstm_int8", "mixed_ops_int16", "split_concat_uint8", "while_conv"])
def test_header_checks_recorded_outputs(tosakit, shared, tmp_path, name):
    folder = shared / "tflite" / name
    tosakit("golden", folder / "model.tflite", "--inputs", folder, "--layers", "-o", tmp_path)
    recorded = [np.load(path) for path in sorted(folder.glob("run*_out*.npy"))]
    assert mismatches(tmp_path, recorded)[0] == [0] * len(recorded)
    recorded[-1].flat[-1] += 1
    assert mismatches(tmp_path, recorded)[0] == [0] * (len(recorded) - 1) + [1]


@pytest.mark.parametrize("compiler", [("cc", "-std=c99"), ("c++", "-std=c++11", "-x", "c++")])
def test_header_with_odd_names_and_floats(tosakit, graph, save, tmp_path, compiler):
    name = '*/ "x" \\ ??/ größe'
    y = graph.tensor("float32", [5], name=name)
    graph.op("NEG", [graph.input("float32", [5], name=name)], [y])
    graph.output(y)
    x = np.float32([np.nan, np.inf, 1e-45, 0.1, -3])
    np.save(tmp_path / "x.npy", x)
    tosakit("golden", save(graph), "-i", tmp_path / "x.npy", "-o", tmp_path)
    assert mismatches(tmp_path, [-x * np.float32(1.000001)], compiler) == ([0], name)
    assert mismatches(tmp_path, [np.float32([0, np.inf, np.nan, -0.1, 3.001])], compiler)[0] == [4]


def test_every_format_has_the_same_tensors(tosakit, network, tmp_path):
    x = np.uint8([[0, 128, 200, 251]])
    np.save(tmp_path / "x.npy", x)
    pack = tmp_path / "pack"
    tosakit("golden", network, "-i", tmp_path / "x.npy", "--layers", "-o", pack)
    manifest = json.loads((pack / "manifest.json").read_text())
    assert (manifest["version"], manifest["model"]["sha256"]) == (
        1,
        hashlib.sha256(network.read_bytes()).hexdigest(),
    )
    total = np.int8([[-127, 2, 75, 127]])
    y = np.float32(total / 2)
    expected = {"in0": x, "t1": np.int8([[-128, 0, 72, 123]]), "t3": total, "t4": y, "out0": y}
    assert [entry["id"] for entry in manifest["tensors"]] == list(expected)
    for entry, value in zip(manifest["tensors"], expected.values(), strict=True):
        assert (entry["type"], entry["shape"]) == (value.dtype.name, [1, 4])
        assert entry["sha256"] == hashlib.sha256(value.tobytes()).hexdigest()
        np.testing.assert_array_equal(np.load(pack / entry["files"]["npy"]), value, strict=True)
        assert (pack / entry["files"]["bin"]).read_bytes() == value.tobytes()
        words = value.view(f"u{value.itemsize}").flat
        assert (pack / entry["files"]["hex"]).read_text() == "".join(
            f"{word:0{2 * value.itemsize}x}\n" for word in words
        )
    assert manifest["tensors"][0]["quantization"] == {"scale": [0.5], "zero_point": [128], "axis": 0}
    assert "compared 3 layer values and 1 output" in tosakit("diff", network, pack).stdout


def test_wide_hex_words_alone(tosakit, network, tmp_path):
    (tmp_path / "x.bin").write_bytes(bytes([1, 2, 3, 4]))
    pack = tmp_path / "pack"
    tosakit("golden", network, "-i", tmp_path / "x.bin", "--format", "hex", "--word-bits", 24, "-o", pack)
    assert sorted(path.name for path in pack.iterdir()) == [
        "manifest.json",
        "run00_in0.hex",
        "run00_out0.hex",
    ]
    assert (pack / "run00_in0.hex").read_text() == "030201\n000004\n"


@pytest.mark.parametrize(
    "flags", [["--name", "a b"], ["--name", "1a"], ["--word-bits", 12], ["--format", "csv"]]
)
def test_bad_flags_write_nothing(tosakit, network, tmp_path, flags):
    assert str(flags[1]) in tosakit("golden", network, "-o", tmp_path / "pack", *flags, code=3).stderr
    assert not (tmp_path / "pack").exists()
