"""Schedules keep to their limits, and every compile here has passed its self-check without a note."""

import csv
import html.parser
import os
import random
import re

import pytest

ACCELERATORS = ("u55-32", "u55-64", "u55-128", "u55-256", "u65-256", "u65-512")
U55 = ("--accelerator-config", "ethos-u55-128")


@pytest.fixture(scope="session")
def nets(builder, need_module):
    return need_module("scripts.tflite_models.architectures")


@pytest.fixture
def save(tmp_path):
    def write(data, name="model.tflite"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def random_net(nets, rng):
    """Odd sizes, thin and wide maps, branches, several outputs, and a TANH that can stay on the CPU."""
    height, width = rng.choice([(rng.randint(5, 40), rng.randint(4, 40))] * 4 + [(1, rng.randint(30, 200))])
    net = nets.Net(height, width, rng.choice([1, 1, 2, 3, 4, 8, 16, 20]))

    def kernel():
        return rng.choice([1, 1, 3, 3, 5, (1, 3), (3, 1), (2, 2), (9, 4)])

    def channels():
        return rng.choice([2, 8, 12, 16, 24, 32, 48, 80])

    def last_rows(x):
        shape = (1, max(x.shape[1] - rng.randint(1, 3), 1), *x.shape[2:])
        start = net.graph.constant([0, x.shape[1] - shape[1], 0, 0])
        return net.op("SLICE", [x, start, net.graph.constant(shape)], shape, x.quant)

    def average(x):
        rows, columns = rng.choice([(3, 1), (1, 3), (3, 3)])
        window = {"filterHeight": rows, "filterWidth": columns, "strideH": 1, "strideW": 1}
        return net.op("AVERAGE_POOL_2D", [x], x.shape, x.quant, "Pool2D", padding=nets.SAME, **window)

    steps = [
        lambda x: net.conv(x, channels(), kernel(), rng.choice([1, 1, 2, 3])),
        lambda x: net.conv(x, channels(), kernel(), rng.choice([1, 2]), relu=False),
        lambda x: net.conv(x, channels(), 3, dilation=rng.choice([2, 3])),
        lambda x: net.conv(x, None, kernel(), rng.choice([1, 2])),
        lambda x: net.add(x, net.conv(net.conv(x, channels(), kernel()), x.shape[3], kernel(), relu=False)),
        lambda x: net.concat(net.conv(x, channels(), kernel()), net.conv(x, channels(), kernel())),
        lambda x: net.pool(x, rng.choice([2, 3]), rng.choice([1, 2])),
        lambda x: net.doubled(x) if x.shape[1] * x.shape[2] < 500 else x,
        lambda x: net.op("TANH", [x], x.shape, nets.Quant(1 / 128, 0)),
        lambda x: net.op("QUANTIZE", [x], x.shape, nets.Quant(0.04, 7)),
        lambda x: net.op("REVERSE_V2", [x, net.graph.constant([1])], x.shape, x.quant),
        last_rows,
        average,
    ]
    made = [steps[rng.choice([0, 0, 1, 4, 9])](net.input)]
    for _ in range(rng.randint(1, 7)):
        made.append(rng.choice(steps)(made[-1] if rng.random() < 0.85 else rng.choice(made)))
    outputs = {
        tensor.index: tensor for tensor in (made[-1], rng.choice(made) if rng.random() < 0.3 else made[-1])
    }
    return net.finish(*outputs.values())


def test_random_networks_under_random_limits(nets, save, compile_model, measure, program):
    for seed in range(int(os.environ.get("TOSAKIT_RANDOM_NETWORKS", 60))):
        rng = random.Random(seed)
        model = save(random_net(nets, rng))
        accelerator = ACCELERATORS[seed % len(ACCELERATORS)]
        mode = ["--memory-mode", rng.choice(["Shared_Sram", "Shared_Sram", "Sram_Only", "Dedicated_Sram"])]
        flags = ["--accelerator-config", f"ethos-{accelerator}", *mode]
        if "Dedicated_Sram" in mode and accelerator.startswith("u55"):
            flags[-1] = mode[-1] = "Shared_Sram"
        flags += ["--ignore-ops", "TANH"] if rng.random() < 0.5 else []
        print("seed", seed, *flags)
        smallest = measure(compile_model(model, *flags, "--arena-cache-size", 0)[0], *mode)["sram_bytes"]
        size = measure(compile_model(model, *flags, "--optimise", "Size")[0], *mode)["sram_bytes"]
        for budget in (size, rng.randint(smallest, 2 * max(size, smallest))):
            compiled, _ = compile_model(model, *flags, "--sram-budget", budget)
            assert measure(compiled, *mode)["sram_bytes"] <= budget
        result = program("tosakit", "diff", model, compiled, "--seed", seed)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout


def test_an_output_takes_the_rows_that_its_input_has_done_with(nets, save, compile_model, measure):
    net = nets.Net(32, 32, 16)
    model = save(net.finish(net.conv(net.conv(net.conv(net.input, None, 3), 16), None, 3)))
    one_map = 32 * 32 * 16
    assert measure(compile_model(model, *U55, "--optimise", "Size")[0])["sram_bytes"] < 1.5 * one_map


def test_a_cascade_runs_through_a_residual_branch(nets, save, compile_model, measure):
    net = nets.Net(48, 48, 2)
    x = net.conv(net.input, 32, 3)
    model = save(net.finish(net.conv(net.add(x, net.conv(x, 32, 3, relu=False)), 2)))
    assert measure(compile_model(model, *U55, "--optimise", "Size")[0])["sram_bytes"] < 48 * 48 * 32 / 2


def test_a_sequence_is_striped_along_its_width(nets, save, compile_model, measure):
    net = nets.Net(1, 512, 16)
    model = save(net.finish(net.conv(net.conv(net.input, None, (1, 3)), None, (1, 5))))
    assert measure(compile_model(model, *U55, "--optimise", "Size")[0])["sram_bytes"] < 1.5 * 512 * 16


def test_an_average_that_is_padded_only_above_and_below_is_never_cut(nets, save, compile_model, program):
    net = nets.Net(32, 16, 16)
    window = {"filterHeight": 2, "filterWidth": 1, "strideH": 1, "strideW": 1}
    x = net.op("AVERAGE_POOL_2D", [net.input], net.input.shape, nets.SIGNED, "Pool2D", padding=0, **window)
    model = save(net.finish(net.conv(x, 2)))
    compiled, _ = compile_model(model, *U55, "--arena-cache-size", 0)
    assert program("tosakit", "diff", model, compiled, "--seed", 1).returncode == 0


def test_branches_are_made_when_they_are_needed(nets, save, compile_model, measure):
    net = nets.Net(16, 16, 16)
    total, *branches = (net.conv(net.input, 16) for _ in range(30))
    for branch in branches:
        total = net.add(total, branch)
    assert measure(compile_model(save(net.finish(total)), *U55)[0])["sram_bytes"] < 5 * 16 * 16 * 16


def test_a_thin_first_layer_takes_its_width_as_channels(nets, save, compile_model, measure):
    net = nets.Net(48, 20, 1)
    model = save(net.finish(net.conv(net.input, 64, (8, 8), 2)))
    # With one channel, seven of the MACs' eight lanes would idle.
    assert measure(compile_model(model, *U55)[0])["mac_use"] > 2 / 8


def test_weights_are_copied_while_earlier_layers_compute(nets, save, compile_model, measure):
    net = nets.Net(32, 32, 16)
    x = net.conv(net.conv(net.input, 32, 3), 32, 3)
    model = save(net.classify(net.conv(net.average(x), 256), 256))
    plain, roomy = (
        measure(compile_model(model, *U55, *flags)[0]) for flags in ([], ["--sram-budget", 200_000])
    )
    # Flash gives a byte a cycle, and the last layer has 65536 weights to wait for.
    assert roomy["cycles"] < plain["cycles"] - 65536 / 4


def test_more_sram_is_never_much_slower(nets, save, compile_model, measure, program, tmp_path):
    net = nets.Net(40, 40, 3)
    x = net.conv(net.input, 32, 3)
    model = save(net.classify(net.conv(net.add(x, net.conv(x, 32, 3)), 64, 3, 2), 10))
    refusal = program("tosakit", "compile", model, *U55, "--sram-budget", 100, "-o", tmp_path / "no.tflite")
    least = int(re.search(r"needs (\d+) bytes", refusal.stderr)[1])
    cycles = []
    for budget in (least, *(int(least * 1.3**step) for step in range(1, 10))):
        found = measure(compile_model(model, *U55, "--sram-budget", budget)[0])
        assert found["sram_bytes"] <= budget
        assert found["cycles"] <= 1.02 * min(cycles, default=found["cycles"])
        cycles.append(found["cycles"])
    assert cycles[-1] < cycles[0] / 2


@pytest.mark.parametrize(
    "name", ["kws_int8", "resnet8_int8", "vww_int8", "okay_nabu_streaming", "vad_streaming"]
)
def test_size_needs_less_sram_than_vela_recorded(name, shared, compile_model, measure):
    with (shared / "vela" / "baseline-u55-128.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        vela = next(row for row in rows if (row["model"], row["optimise"]) == (name, "Size"))
    ours = measure(compile_model(shared / "tflite" / name / "model.tflite", *U55, "--optimise", "Size")[0])
    assert ours["sram_bytes"] < 0.8 * 1024 * float(vela["sram_kib"])
    assert ours["cycles"] < 1.15 * int(vela["cycles"])


@pytest.mark.parametrize("goal", ["Size", "Performance"])
@pytest.mark.parametrize("name", ["kws_int8", "resnet8_int8", "vww_int8"])
def test_tosa_does_as_well_as_tflite(name, goal, shared, compile_model, measure):
    source = shared / "tflite" / name / "model.tflite"
    budget = measure(compile_model(source, *U55, "--optimise", goal)[0])["sram_bytes"]
    sources = next((shared / "tosa" / "networks-1.0" / name).glob("*.tosa")), source
    tosa, tflite = (measure(compile_model(model, *U55, "--sram-budget", budget)[0]) for model in sources)
    # Only the .tflite has a softmax, which is enough to lead the search to a neighbouring schedule.
    assert tosa["cycles"] <= 1.05 * tflite["cycles"]
    assert tosa["flash_bytes"] <= 1.02 * tflite["flash_bytes"]


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("accelerator", "mode", "name"),
    [
        ("u55-128", "Shared_Sram", "a.tflite"),
        ("u65-256", "Dedicated_Sram", "a.tflite"),
        ("u55-128", "Shared_Sram", "a.tosa"),
    ],
)
def test_the_report_agrees_with_the_compiled_file(
    accelerator, mode, name, nets, save, compile_model, measure, tmp_path
):
    net = nets.Net(32, 32, 3)
    x = net.conv(net.conv(net.input, 32, 3), 32, 3)
    net.graph.table.tensors[x.index].name = markup = "<script>alert('&\"')</script>"
    model = save(net.classify(x, 10), "<b>.tflite")
    flags = ["--accelerator-config", f"ethos-{accelerator}", "--memory-mode", mode, "--optimise", "Size"]
    without = compile_model(model, *flags, name=name)[0].read_bytes()
    compiled, _ = compile_model(model, *flags, "--html", tmp_path / "report.html", name=name)
    assert compiled.read_bytes() == without
    found, source = measure(compiled, "--memory-mode", mode), (tmp_path / "report.html").read_text()
    page = Page(source)
    assert (page.tags.count("svg"), page.tags.count("script")) == (2, 0)
    assert markup in page.text
    assert f"<b> on ethos-{accelerator}" in page.text
    assert re.search(rf'class="chosen".*{found["sram_bytes"]} bytes, {found["cycles"]} cycles', source)
    assert sum(map(int, re.findall(r'class="cycles">(\d+)', source))) == found["cycles"]

    points = [
        (int(size), int(cycles))
        for size, cycles in re.findall(r"<tr><td>(\d+)</td><td>(\d+)</td></tr>", source)
    ]
    assert len(points) > 1
    for size, cycles in (points[0], points[len(points) // 2], points[-1]):
        compiled, _ = compile_model(model, *flags[:-2], "--sram-budget", size, name=name)
        assert measure(compiled, "--memory-mode", mode)["cycles"] <= 1.05 * cycles


def test_the_report_does_not_replace_a_model(nets, save, program, tmp_path):
    net = nets.Net(4, 4, 8)
    model = save(data := net.finish(net.conv(net.input, 8)))
    result = program("tosakit", "compile", model, "-o", tmp_path / "a.tflite", "--html", model)
    assert (result.returncode, model.read_bytes(), (tmp_path / "a.tflite").exists()) == (3, data, False)
