"""Checks our operator declarations against a checkout of the TOSA 1.0.2 specification.

Every operator, operand and type row must be declared as the specification has it, and every ERROR_IF and
REQUIRE in an operator's pseudocode must have a named rule that the operator can report.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from scripts import peers

Declaration = dict[str, Any]

CONV_ZERO_POINTS = "input_zero_point weight_zero_point"
CONV_STEPS = f"{CONV_ZERO_POINTS} negative_pad stride_below_one dilation_below_one"
POOL = (
    "kernel_below_one stride_below_one negative_pad pad_covers_kernel pad_covers_kernel "
    "wrong_output_size wrong_output_size"
)
CONV2D = f"{CONV_STEPS} wrong_output_size wrong_output_size bias_size"
REDUCE = "axis_out_of_range reduced_axis_not_one"

# Our rule for each ERROR_IF of an operator, in the pseudocode's order. An operator that is not listed has
# none, or only the comparison of its output with the broadcast shape.
ERROR_IF_RULES = {
    "ARGMAX": "axis_out_of_range output_shape",
    "AVG_POOL2D": f"input_zero_point output_zero_point {POOL}",
    "CONV2D": CONV2D,
    "CONV3D": f"{CONV_STEPS} wrong_output_size wrong_output_size wrong_output_size bias_size",
    "DEPTHWISE_CONV2D": CONV2D,
    "FFT2D": "not_power_of_two not_power_of_two",
    "MATMUL": "input_zero_point",
    "MAX_POOL2D": POOL,
    "RFFT2D": "not_power_of_two not_power_of_two",
    "TRANSPOSE_CONV2D": f"{CONV_ZERO_POINTS} crop_covers_kernel crop_covers_kernel stride_below_one "
    "wrong_output_size wrong_output_size bias_size",
    "CLAMP": "clamp_bounds_order clamp_bound_nan",
    "NEGATE": "input_zero_point output_zero_point",
    **{f"REDUCE_{kind}": REDUCE for kind in ("ALL", "ANY", "MAX", "MIN", "PRODUCT", "SUM")},
    "CONCAT": "concat_empty axis_out_of_range concat_rank concat_dimension concat_sum",
    "PAD": "output_rank negative_pad output_shape",
    "RESHAPE": "element_count",
    "REVERSE": "axis_out_of_range",
    "SLICE": "slice_length output_rank slice_negative_start slice_empty slice_past_end output_shape",
    "TILE": "output_rank output_shape",
    "TRANSPOSE": "output_rank element_count perms_out_of_range perms_out_of_range perms_repeated "
    "output_shape",
    "RESIZE": "resize_too_large resize_scale_not_positive resize_numerator resize_downscale resize_offset "
    "resize_offset resize_border resize_border wrong_output_size wrong_output_size",
    "RESCALE": "input_zero_point output_zero_point uint16_input_zero_point uint16_output_zero_point "
    "scale32_with_int48 double_round_without_scale32 both_unsigned unsigned_input_wide_output "
    "wide_input_unsigned_output wide_input_unsigned_output wide_input_unsigned wide_input_unsigned "
    "wide_output_unsigned per_channel_rank_zero",
    "COND_IF": "nesting_too_deep block_inputs block_inputs block_outputs block_outputs condition_size",
    "WHILE_LOOP": "nesting_too_deep loop_outputs block_inputs block_inputs block_outputs condition_size "
    "condition_type",
}

# The rules of the ERROR_IFs inside the helpers that operators call.
HELPER_RULES = {
    "broadcast_shape": ["broadcast_rank", "broadcast_dimension"],
    "idiv_check": ["inexact_output_size"],
}

# The same for each REQUIRE. A dash marks one that no file can break: a dimension fits 32 bits, and a variable
# has its type, shape and initial value from one tensor.
REQUIRE_RULES = {
    "ARGMAX": "-",
    **dict.fromkeys(
        ("ARITHMETIC_RIGHT_SHIFT", "LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT"), "shift_out_of_range"
    ),
    "GATHER": "index_out_of_range",
    "INTDIV": "division_by_zero",
    "MUL": "mul_shift mul_shift integer_overflow",
    "POW": "pow_domain pow_domain pow_domain pow_domain",
    "SCATTER": "index_out_of_range scatter_repeated_index",
    "TABLE": "table_size",
    "VARIABLE": "- - variable_declared_twice",
    "VARIABLE_READ": "variable_undeclared variable_unwritten variable_mismatch variable_mismatch",
    "VARIABLE_WRITE": "variable_undeclared variable_undeclared variable_mismatch variable_mismatch",
}

# A file gives these operators' attributes as a tensor.
ATTRIBUTES_IN_TENSORS = {"CONST", "CONST_SHAPE", "VARIABLE", "VARIABLE_READ", "VARIABLE_WRITE"}


def check_type_rows(operator: ElementTree.Element, ours: Declaration, counts: Counter[str]) -> Iterator[str]:
    def type_name(name: str) -> str:
        return re.sub(r"^i(?=\d)", "int", name.removesuffix("_t"))

    columns = {column.attrib["name"] for column in operator.iter("type")} - {"TABLE_SIZE"}
    if columns != set(ours["type_columns"]):
        yield f"its type columns are {sorted(columns)}"
        return
    declared = {tuple(row["types"]): row["needs"] for row in ours["type_rows"]}
    for row in operator.findall("typesupport"):
        counts["type rows"] += 1
        types = tuple(type_name(row.attrib[column]) for column in ours["type_columns"])
        needs = {frozenset(profile.attrib.values()) for profile in row}
        found = {frozenset(option.split(" and ")) for option in declared.pop(types, "").split(" or ")}
        if found != needs:
            yield f"the type row {types} is missing, or has the wrong profiles"
    for types in declared:
        yield f"the specification has no type row {types}"


def check_arguments(operator: ElementTree.Element, ours: Declaration) -> Iterator[str]:
    def rank(argument: ElementTree.Element) -> tuple[int, int | None] | None:
        limits = argument.find("rank")
        if limits is None or not limits.attrib["min"]:
            return None
        return int(limits.attrib["min"]), int(limits.attrib["max"]) if limits.attrib[
            "max"
        ].isdigit() else None

    arguments = list(operator.iter("argument"))
    attributes = {
        argument.attrib["name"] for argument in arguments if argument.get("category") == "attribute"
    }
    if ours["name"] not in ATTRIBUTES_IN_TENSORS and attributes != set(ours["attributes"]):
        yield f"its attributes are {sorted(attributes)}"
    for category in ("input", "output"):
        theirs = [argument for argument in arguments if argument.get("category") == category]
        operands = [operand for operand in ours[f"{category}s"] if operand["name"] != "variable"]
        if [argument.attrib["name"] for argument in theirs] != [operand["name"] for operand in operands]:
            yield f"its {category}s have other names"
            continue
        for argument, operand in zip(theirs, operands, strict=True):
            if rank(argument) not in (None, (operand["min_rank"], operand["max_rank"])):
                yield f"{operand['name']} has the rank {rank(argument)}"
            if category == "input" and (argument.find("ctc") is not None) != operand["constant"]:
                yield f"{operand['name']} differs in being constant"


def check_rules(
    operator: ElementTree.Element, pseudocode: str, ours: Declaration, counts: Counter[str]
) -> Iterator[str]:
    code = re.sub(r"//.*", "", pseudocode)
    needed = [rule for helper, rules in HELPER_RULES.items() if f"{helper}(" in code for rule in rules]
    needed += [
        limit.attrib["limit"].lower()
        for limit in operator.iter("levellimit")
        if limit.get("limit") != "MAX_RANK"
    ]
    broadcast = "output_shape" if "broadcast_shape(" in code else ""
    for word, table, default in (("ERROR_IF", ERROR_IF_RULES, broadcast), ("REQUIRE", REQUIRE_RULES, "")):
        rules = table.get(ours["name"], default).split()
        counts[f"{word}s"] += code.count(f"{word}(")
        if len(rules) != code.count(f"{word}("):
            yield f"it has {code.count(f'{word}(')} {word}s, and {len(rules)} rules are named for them"
        needed += rules
    for rule in sorted(set(needed) - {"-", *ours["rules"]}):
        yield f"it does not declare the rule {rule}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specification", type=Path, help="the folder with tosa.xml and pseudocode/")
    folder = parser.parse_args().specification

    listing = subprocess.run(
        [peers.our_program("tosakit"), "operators", "--json"], capture_output=True, check=True
    )
    declared = {operator["name"]: operator for operator in json.loads(listing.stdout)["operators"]}
    counts: Counter[str] = Counter()
    problems = []
    for operator in ElementTree.parse(folder / "tosa.xml").iter("operator"):
        counts["operators"] += 1
        name = operator.findtext("name", "")
        if (ours := declared.pop(name, None)) is None:
            problems.append(f"{name}: not declared")
            continue
        pseudocode = (folder / "pseudocode" / "operators" / f"{name}.tosac").read_text()
        for check in (
            check_type_rows(operator, ours, counts),
            check_arguments(operator, ours),
            check_rules(operator, pseudocode, ours, counts),
        ):
            problems += [f"{name}: {problem}" for problem in check]
    problems += [f"{name}: not in the specification" for name in declared]
    for problem in problems:
        print(problem)
    print(f"{', '.join(f'{count} {kind}' for kind, count in counts.items())}: {len(problems)} problems")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
