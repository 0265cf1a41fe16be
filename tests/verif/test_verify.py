"""tosa_verify on results just inside and just outside each bound, which is worked out here from the
specification. Arm's program must give the same exit codes."""

import json
import math
import subprocess
from dataclasses import dataclass, field

import numpy as np
import pytest

from scripts import peers

INF, NAN = math.inf, math.nan
# Exponent bits, fraction bits, and numpy's type in a file.
FORMATS = {
    "FP32": (8, 23, "<f4"),
    "FP16": (5, 10, "<f2"),
    "BF16": (8, 7, "V2"),
    "FP8E4M3": (4, 3, "V1"),
    "FP8E5M2": (5, 2, "u1"),
}
WIDE = ["FP32", "FP16", "BF16"]


def epsilon(kind):
    return 2.0 ** -FORMATS[kind][1]


def normal_min(kind):
    return 2.0 ** (2 - 2 ** (FORMATS[kind][0] - 1))


def normal_max(kind):
    return 448.0 if kind == "FP8E4M3" else (2 - epsilon(kind)) * 2 / normal_min(kind)


def ulp(kind, value):
    return max(2.0 ** math.floor(math.log2(abs(value))), normal_min(kind)) * epsilon(kind)


def encode(kind, values):
    """Values that the type holds exactly, as the array of a .npy file."""
    exponent_bits, fraction_bits, dtype = FORMATS[kind]
    width = 1 + exponent_bits + fraction_bits

    def bits(value):
        size = abs(value)
        if math.isnan(value):
            return 2 ** (width - 1) - 1
        if math.isinf(value):
            magnitude = (2**exponent_bits - 1) << fraction_bits
        else:
            step = ulp(kind, size or normal_min(kind))
            assert size % step == 0, f"{kind} cannot hold {value}"
            binades = round(math.log2(step / ulp(kind, normal_min(kind))))
            magnitude = (binades << fraction_bits) + int(size / step)
        return magnitude | (math.copysign(1, value) < 0) << (width - 1)

    return np.array([bits(value) for value in values], f"<u{width // 8}").view(dtype)


@dataclass
class Probe:
    kind: str
    mode: str
    reference: list
    result: list
    compliant: bool
    info: dict = field(default_factory=dict)
    bounds: list | None = None

    def __str__(self):
        return f"{self.mode} {self.kind} {self.info}: {self.result[:3]} for {self.reference[:3]}"

    def write(self, folder):
        """Writes its files, and returns the arguments."""
        entry = {"mode": self.mode, "data_type": self.kind, "shape": [len(self.reference)]}
        if self.info:
            entry[f"{self.mode.lower()}_info"] = self.info
        compliance = {"version": "1.2", "tensors": {"y": entry}}
        (folder / "desc.json").write_text(json.dumps({"ofm_name": ["y"], "meta": {"compliance": compliance}}))
        arguments = ["--test_desc", folder / "desc.json"]
        for name, values in [("imp", self.result), ("ref", self.reference), ("bnd", self.bounds)]:
            if values is None:
                continue
            if self.kind in FORMATS:
                array = encode(self.kind, values) if name == "imp" else np.array(values, np.float64)
            else:
                array = np.array(values).astype({"INT48": "int64"}.get(self.kind, self.kind.lower()))
            save(folder / f"{name}.npy", array)
            arguments += [f"--{name}_result_file", folder / f"{name}.npy"]
        return arguments


def save(path, array):
    """With the header that Arm's tools write for the types that numpy lacks."""
    np.save(path, array)
    path.write_bytes(path.read_bytes().replace(b"'|V", b"'<V", 1))


def around(kind, mode, reference, error, info, bound=None, inward=None):
    """The last value inside and the first outside, on either side and with either sign."""
    for direction, distance in [(1, error), (-1, inward or error)]:
        edge = reference + direction * distance
        step = ulp(kind, edge)
        inside = (math.floor if direction > 0 else math.ceil)(edge / step) * step
        for sign in (1, -1):
            for value, compliant in [(inside, True), (inside + direction * step, False)]:
                if value != 0 and (not compliant or -(inward or error) <= value - reference <= error):
                    bounds = None if bound is None else [bound]
                    yield Probe(kind, mode, [sign * reference], [sign * value], compliant, info, bounds)


def exact_probes():
    for kind in ["INT8", "INT16", "INT32", "INT48"]:
        yield Probe(kind, "EXACT", [5, -100], [5, -100], True)
        yield Probe(kind, "EXACT", [5, -100], [5, -99], False)
    yield Probe("INT48", "EXACT", [1], [1 + 2**32], False)
    yield Probe("BOOL", "EXACT", [0, 1], [0, 1], True)
    yield Probe("BOOL", "EXACT", [0, 1], [1, 1], False)
    for kind in FORMATS:
        yield from around(kind, "EXACT", 1.5, 0, {})
        yield Probe(kind, "EXACT", [NAN, 0.0], [NAN, -0.0], True)
        yield Probe(kind, "EXACT", [NAN], [1], False)
        yield Probe(kind, "EXACT", [1], [NAN], False)


def ulp_probes():
    for kind in FORMATS:
        for count in [0.5, 1, 2]:
            yield from around(kind, "ULP", 5.3, count * ulp(kind, 5.3), {"ulp": count})
        unit = ulp(kind, 6)
        yield from around(kind, "ULP", 6, unit / 2, {"ulp": 0.5, "ulp_lower": 1}, inward=unit)
        yield from around(kind, "ULP", 5 + unit / 2, unit / 2, {"ulp": 0.5})


def rules_by_type_probes():
    """Overflow, flushing and the unit of a subnormal each depend on the type."""
    half = {"ulp": 0.5}
    for kind in FORMATS:
        top, least = normal_max(kind), normal_min(kind)
        overflow = NAN if kind == "FP8E4M3" else INF
        yield Probe(kind, "ULP", [2 * top], [overflow], True, half)
        yield Probe(kind, "ULP", [2 * top], [top], False, half)
        yield Probe(kind, "ULP", [top - 0.4 * ulp(kind, top)], [overflow], True, half)
        yield Probe(kind, "ULP", [top - 0.6 * ulp(kind, top)], [overflow], False, half)
        yield Probe(kind, "ULP", [2 * top], [NAN], kind == "FP8E4M3", half)
        yield Probe(kind, "ULP", [least / 2], [0], kind in WIDE, half)
        yield Probe(kind, "EXACT", [least / 2], [0], kind in WIDE)
        yield Probe(kind, "ULP", [least * (1 + epsilon(kind))], [0], False, half)
        yield from around(kind, "ULP", least / 2, least * epsilon(kind), {"ulp": 1})


def absolute_probes():
    for kind in WIDE:
        unit, half_unit = epsilon(kind), math.sqrt(epsilon(kind))
        yield from around(kind, "ABS_ERROR", 7.3, 7.3 * unit * (3 + 4), {"base_bound": 3}, 4)
        yield from around(kind, "ABS_ERROR", 0.011, 0.5 * unit, {"lower_bound": 0.5}, 5)
        cosine = {"base_bound": 1, "normal_divisor": 2, "bound_as_magnitude": True}
        yield from around(kind, "ABS_ERROR", 0.83, 1.6 * half_unit, cosine, 1.6)
        yield from around(kind, "ABS_ERROR", 0.83, 0.3, {**cosine, "max_compare": 0.3}, 0.01)
        yield Probe(kind, "ABS_ERROR", [INF], [1], True, {"base_bound": 3}, [2000])
        yield from around(kind, "PRECOMPUTED", 11.1, 0.37, {}, 0.37)


def relative_probes():
    for kind in WIDE:
        error = max(90 * 0.006, 20 * epsilon(kind) * 90)
        yield from around(kind, "MAX_RELATIVE", 41.7, error, {"max": 90, "scale": 0.006, "ulp_bound": 20})
        growth = (1 + epsilon(kind) / 2) ** 9 - 1
        yield from around(kind, "REDUCE_PRODUCT", 3.3, 3.3 * growth, {"n": 9})


def dot_product_probes():
    for kind in WIDE:
        unit = epsilon(kind)  # The error of one rounding, where the bound is 2.
        loose = {"s": -1, "ksb": 5, "variance_error_bound": 1000}
        yield from around(kind, "DOT_PRODUCT", 1.3, 10 * unit, loose, 2)
        yield from around(kind, "DOT_PRODUCT", 1.3, 30 * unit, {**loose, "abs_bound": 30}, 2)

        def sums(errors, data_set, compliant, kind=kind, unit=unit):
            result = [1.125 + error * unit for error in errors + [0] * (100 - len(errors))]
            return Probe(
                kind, "DOT_PRODUCT", [1.125] * 100, result, compliant, {"s": data_set, "ksb": 5}, [2] * 100
            )

        # The squares may sum to 1.6 * 5 * 100, and for sets 3 to 5 the errors to the root of ten times that.
        yield sums([10, -10] * 3 + [10, -9, 4], 0, True)
        yield sums([10, -10] * 4 + [1], 0, False)
        yield sums([1] * 89, 3, True)
        yield sums([1] * 90, 3, False)
        yield sums([-1] * 90, 5, False)
        yield sums([1] * 90, 2, True)
        for reference, bound, result, compliant in [
            (NAN, 1, NAN, True),
            (NAN, 1, 1, False),
            (1, NAN, 7, True),
            (1, 1, NAN, False),
            (0, 0, 0, True),
            (0, 0, normal_min(kind), False),
            (1, normal_max(kind), INF, True),
            (1, normal_max(kind) / 2, INF, False),
        ]:
            yield Probe(kind, "DOT_PRODUCT", [reference], [result], compliant, loose, [bound])


def special_probes():
    for kind in WIDE:
        for reference, bound, result, compliant in [
            (3, 3, 8, True),
            (3, 3, -3, False),
            (INF, INF, INF, True),
            (INF, INF, -INF, False),
            (INF, INF, 1, False),
            (3, 3, INF, False),
            (NAN, 1, NAN, True),
            (NAN, 1, 1, False),
            (3, NAN, NAN, True),
            (3, 3, NAN, False),
            (0, 0, -0.0, True),
        ]:
            yield Probe(kind, "FP_SPECIAL", [reference], [result], compliant, {}, [bound])


def rescale_probes():
    for kind, unsigned, low in [
        ("INT8", False, -1),
        ("INT8", True, 127),
        ("INT16", True, 32767),
        ("INT32", False, 70000),
    ]:
        for result in range(low - 1, low + 3):
            info = {"unsigned_data": unsigned}
            yield Probe(kind, "RESCALE_INEXACT", [low], [result], low <= result <= low + 1, info, [low + 1])


FAMILIES = [
    exact_probes,
    ulp_probes,
    rules_by_type_probes,
    absolute_probes,
    relative_probes,
    dot_product_probes,
    special_probes,
    rescale_probes,
]


def disagreements(verify, family, folder):
    probes = list(family())
    assert {probe.compliant for probe in probes} == {True, False}
    codes = [
        subprocess.run([verify, *probe.write(folder)], capture_output=True, check=False).returncode
        for probe in probes
    ]
    return [
        f"{probe}: exit {code}"
        for probe, code in zip(probes, codes, strict=True)
        if code != (0 if probe.compliant else 2)
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_bound_is_the_specifications(family, tmp_path):
    assert disagreements(peers.our_program("tosa_verify"), family, tmp_path) == []


@pytest.mark.parametrize("family", FAMILIES)
def test_arm_agrees_on_each_bound(family, arm, tmp_path):
    assert disagreements(arm.verify, family, tmp_path) == []


def test_the_relative_mode_of_older_suites_counts_units_of_the_reference(tmp_path):
    def probes():
        return around("BF16", "RELATIVE", 41.7, 20 * 0.25, {"max": 90, "scale": 0.006, "ulp_bound": 20})

    assert disagreements(peers.our_program("tosa_verify"), probes, tmp_path) == []


def test_a_failure_gives_the_element_both_values_and_the_bound(program, tmp_path):
    arguments = Probe("FP16", "ULP", [1, 2, 3.0001], [1, 2, 3.5], False, {"ulp": 2}).write(tmp_path)
    result = program("tosa_verify", *arguments)
    assert result.returncode == 2
    assert "element [2]: got 3.5, expected 3.0001, error 0.4999, bound 0.00390625" in result.stderr


def change_array(name, array):
    return lambda folder: np.save(folder / f"{name}.npy", array)


def change_descriptor(old, new):
    return lambda folder: (folder / "desc.json").write_text(
        (folder / "desc.json").read_text().replace(old, new)
    )


@pytest.mark.parametrize(
    ("spoil", "code", "message"),
    [
        (change_array("imp", np.ones((1, 2), "f4")), 2, "got fp32 [1, 2], expected fp32 [2]"),
        (change_array("imp", np.ones(2, "f2")), 2, "it holds float16"),
        (change_array("ref", np.ones(2, "f4")), 2, "--precise_mode"),
        (lambda folder: (folder / "imp.npy").unlink(), 1, "imp.npy"),
        (lambda folder: (folder / "imp.npy").write_bytes(b"\x93NUMPY"), 1, "imp.npy"),
        (change_descriptor('"ULP"', '"ROUGH"'), 1, "ROUGH"),
        (change_descriptor('"ULP"', '"ABS_ERROR"'), 2, "--bnd_result_file"),
        (change_descriptor('"ulp": 1', '"ulp": Infinity'), 1, '"ulp" cannot be inf'),
        (change_descriptor('["y"]', '["y", "z"]'), 1, "--ofm_name"),
        (change_descriptor("}}}}}", ""), 1, "not valid JSON"),
    ],
)
def test_bad_files_never_pass(program, tmp_path, spoil, code, message):
    arguments = Probe("FP32", "ULP", [1, 1], [1, 1], True, {"ulp": 1}).write(tmp_path)
    spoil(tmp_path)
    result = program("tosa_verify", *arguments)
    assert (result.returncode, message in result.stderr) == (code, True), result.stderr


def test_an_integer_result_needs_its_own_width(program, tmp_path):
    arguments = Probe("INT8", "EXACT", [1, 1], [1, 1], True).write(tmp_path)
    for dtype, code in [("u1", 0), ("i2", 2), ("i4", 2)]:
        np.save(tmp_path / "imp.npy", np.ones(2, dtype))
        assert program("tosa_verify", *arguments).returncode == code
