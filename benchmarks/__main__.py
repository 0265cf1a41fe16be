"""Every operator, type, network and command beside its peers and the machine's limit, worst gap first.

All but the row for two threads is held to one CPU. docs/performance.md explains the columns.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.gaps import graphs, networks, operators
from benchmarks.gaps.builder import FLOATS, Builder
from benchmarks.gaps.table import Row, line, table
from benchmarks.gaps.timing import Timer


def lanes_for(kind: str) -> str:
    return "fp32" if kind in FLOATS else "int8"


def generator(seed: int, name: str) -> np.random.Generator:
    """A case does not depend on which others are run."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def operator_rows(timer: Timer, wanted: networks.Wanted, seed: int, folder: Path) -> Iterator[Row]:
    for subject in operators.subjects():
        # Precise mode computes every float type alike.
        has_precise = subject.types[0] == "fp32" or subject.variant == "INEXACT_ROUND"
        for size, precise in [("large", False), *[("large", True)] * has_precise, ("small", False)]:
            if not wanted(work := f"{subject}, {size}" + ", precise" * precise):
                continue
            shutil.rmtree(folder, ignore_errors=True)
            builder = Builder(generator(seed, str(subject)), size == "large")
            builder.write(folder, *subject.build(builder))
            if builder.large:
                yield timer.case(work, folder, precise, builder.products, lanes_for(subject.types[0]))
            else:
                yield replace(timer.with_interfaces(timer.whole(work, folder, []), folder), limit=None)


def graph_rows(timer: Timer, wanted: networks.Wanted, seed: int, folder: Path) -> Iterator[Row]:
    for kind, precise in [("int8", False), ("bf16", False), ("fp32", False), ("fp32", True)]:
        if wanted(work := f"Transformer block, {kind}" + ", precise" * precise):
            builder = Builder(generator(seed, kind))
            builder.write(folder, graphs.transformer_block(builder, kind))
            yield timer.case(work, folder, precise, builder.products, lanes_for(kind))
    if wanted(work := "WHILE_LOOP of 10,000 small iterations"):
        graphs.write_loop(generator(seed, work), folder, 10_000)
        yield replace(timer.with_interfaces(timer.whole(work, folder, []), folder), limit=None)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the rows whose work matches this regex")
    parser.add_argument("--seed", type=int, default=0, help="draws the shapes and values")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="leave the last case in DIR/case, to profile it"
    )
    parser.add_argument("--progress", action="store_true", help="print each row to standard error at once")
    arguments = parser.parse_args()
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cpus)})

    def wanted(work: str) -> bool:
        return re.search(arguments.pattern, work) is not None

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        timer = Timer(Path(scratch), arguments.rounds)
        folder = (arguments.keep or timer.scratch) / "case"
        sections = [source(timer, wanted, arguments.seed, folder) for source in (operator_rows, graph_rows)]
        if networks.DATA.exists():
            sections.append(networks.tosa_rows(timer, wanted, cpus))
            sections += [
                source(timer, wanted)
                for source in (networks.tflite_rows, networks.simulator_rows, networks.command_rows)
            ]
        else:
            print(f"The networks and commands are left out: {networks.DATA} is missing", file=sys.stderr)
        for section in sections:
            for row in section:
                rows.append(row)
                if arguments.progress:
                    print(line(row), file=sys.stderr, flush=True)

    gaps = [row.gap for row in rows if row.gap is not None]
    rates = ", ".join(f"{kind} {timer.rates[kind] / 1e6:.0f}" for kind in ("int8", "fp32", "fp64"))
    print(table(rows))
    print(f"\n{sum(gap <= 1 for gap in gaps)} of {len(gaps)} targets hold. Times are in milliseconds.")
    print(f"Kernels: {timer.rates['target']}. Billions of multiply-adds a second: {rates}.")


if __name__ == "__main__":
    main()
