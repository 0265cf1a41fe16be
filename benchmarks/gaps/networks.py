"""Rows for the recorded networks: as TOSA beside Arm's model, as TFLite beside XNNPACK, and on the NPU."""

import os
import statistics
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from benchmarks.gaps.table import Row
from benchmarks.gaps.timing import Timer, best_call, json_output
from benchmarks.tflite import acceptable, commands_on
from scripts import peers
from scripts.tflite_models.litert import invoke

DATA = peers.ROOT.parent / "shared" / "data"
TOSAKIT = str(peers.our_program("tosakit"))
IMAGE_NETWORKS = [
    "deeplabv3_uint8",
    "mobilenet_v1_025_uint8",
    "mobilenet_v2_int8",
    "movenet_int8",
    "person_detect_int8",
    "resnet8_int8",
    "vww_int8",
]
FLOAT_NETWORKS = ["resnet_large_fp32", "vww_fp32"]
OTHER_NETWORKS = ["ad01_int8", "kws_int8", "micro_speech_int8"]
BUDGET_MS = 60

Wanted = Callable[[str], bool]


def inference(model: Path, source: Path, estimate_ms: float) -> float:
    repeat = max(int(BUDGET_MS / estimate_ms), 5)
    inputs = sorted(source.glob("run00_in*.npy"))
    report = json_output(TOSAKIT, "run", model, "-i", *inputs, "--threads", 1, "--repeat", repeat, "--json")
    return float(report["best_ms"])


def beside_litert(timer: Timer, work: str, folder: Path) -> Row:
    """A float network's peer is the faster of XNNPACK and LiteRT's own kernels."""
    is_float = folder.name in FLOAT_NETWORKS
    model = acceptable((folder / "model.tflite").read_bytes())
    inputs = [np.load(path) for path in sorted(folder.glob("run00_in*.npy"))]
    interpreters = []
    for resolver in [OpResolverType.AUTO, *([OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES] * is_float)]:
        interpreters.append(
            Interpreter(model_content=model, num_threads=1, experimental_op_resolver_type=resolver)
        )
        interpreters[-1].allocate_tensors()
        invoke(interpreters[-1], inputs)
    ours = theirs = float("inf")
    for _ in range(timer.rounds):
        theirs = min(theirs, *(best_call(interpreter.invoke, BUDGET_MS) for interpreter in interpreters))
        ours = min(ours, inference(folder / "model.tflite", folder, theirs))
    python = timer.in_python(
        folder / "model.tflite", sorted(folder.glob("run00_in*.npy")), budget_ms=BUDGET_MS
    )
    row = Row(work, cpp=ours, python=python, xnnpack=theirs)
    return replace(row, target="1.25 of LiteRT", gap=ours / theirs / 1.25) if is_float else row


def tflite_rows(timer: Timer, wanted: Wanted) -> Iterator[Row]:
    ratios = []
    for name in IMAGE_NETWORKS + FLOAT_NETWORKS + OTHER_NETWORKS:
        if wanted(work := f"`{name}` as TFLite"):
            yield (row := beside_litert(timer, work, DATA / "tflite" / name))
            if name in IMAGE_NETWORKS and row.cpp and row.xnnpack:
                ratios.append(row.cpp / row.xnnpack)
    if len(ratios) == len(IMAGE_NETWORKS):
        mean = statistics.geometric_mean(ratios)
        yield Row(
            f"8-bit image networks, geometric mean: {mean:.2f} of XNNPACK", "0.8 of XNNPACK", mean / 0.8
        )


def simulator_rows(timer: Timer, wanted: Wanted) -> Iterator[Row]:
    for name in IMAGE_NETWORKS + OTHER_NETWORKS:
        if wanted(work := f"`{name}` on the simulated Ethos-U55"):
            folder, compiled = DATA / "tflite" / name, timer.scratch / "compiled.tflite"
            command = [TOSAKIT, "compile", f"{folder}/model.tflite", "--accelerator-config", "ethos-u55-128"]
            subprocess.run(
                [*command, "-o", str(compiled)], capture_output=True, check=True, cwd=timer.scratch
            )
            interpreted, simulated = BUDGET_MS / 10, BUDGET_MS / 10
            times = []
            for _ in range(timer.rounds):
                interpreted = inference(folder / "model.tflite", folder, interpreted)
                simulated = inference(compiled, folder, simulated)
                times.append((interpreted, simulated))
            interpreted, simulated = map(min, zip(*times, strict=True))
            yield Row(work, "3x the interpreter", simulated / interpreted / 3, cpp=simulated)


def on_two_threads(timer: Timer, work: str, case: Path, cpus: set[int]) -> Row:
    held = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    times = [
        [timer.in_cpp(case, threads=threads, budget_ms=200)["run_ms"] for threads in (1, 2)]
        for _ in range(timer.rounds)
    ]
    os.sched_setaffinity(0, held)
    one, two = map(min, zip(*times, strict=True))
    return Row(f"{work}: {one / two:.2f}x", "1.6x one thread", 1.6 * two / one, cpp=two)


def tosa_rows(timer: Timer, wanted: Wanted, cpus: set[int]) -> Iterator[Row]:
    for case in sorted((DATA / "tosa" / "networks-1.0").iterdir()):
        for precise in [False, True] if case.name.endswith("fp32") else [False]:
            if wanted(work := f"`{case.name}` as TOSA" + ", precise" * precise):
                yield replace(timer.case(work, case, precise), limit=None)
    case = DATA / "tosa" / "networks-1.0" / "mobilenet_v2_int8"
    if wanted(work := "`mobilenet_v2_int8` as TOSA, whole process"):
        row = timer.whole(work, case, [], 4 * timer.rounds)
        yield replace(row, target="60x Arm's process", gap=60 * (row.gap or 0))
    if len(cpus) > 1 and wanted(work := "`mobilenet_v2_int8` on two threads"):
        yield on_two_threads(timer, work, case, cpus)


def command_rows(timer: Timer, wanted: Wanted) -> Iterator[Row]:
    """Each on MobileNetV2, or on a suite for CONV2D. Later ones read what earlier ones wrote."""
    out, folder = str(timer.scratch / "commands"), DATA / "tflite" / "mobilenet_v2_int8"
    commands = commands_on(folder, out) | {
        "compile": ["compile", str(folder / "model.tflite"), "--output-dir", out],
        "generate": ["generate", "--op", "CONV2D", "-j", "1", "--replace", "-o", f"{out}/suite"],
        "conform": ["conform", f"{out}/suite", "-j", "1", "--json", f"{out}/results.json"],
        "merge": ["merge", f"{out}/results.json"],
        "operators": ["operators"],
    }
    if any(wanted(f"`tosakit {name}`") for name in commands):
        os.mkdir(out)
        for name, command in commands.items():
            yield Row(f"`tosakit {name}`", process=timer.processes([[TOSAKIT, *command]])[0])
