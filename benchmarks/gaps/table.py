"""The rows of the benchmark, and their order."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Times are in milliseconds. The gap is our time over what the target allows, so above 1 is a miss."""

    work: str
    target: str = ""
    gap: float | None = None
    process: float | None = None
    cpp: float | None = None
    python: float | None = None
    arm_process: float | None = None
    arm_run: float | None = None
    xnnpack: float | None = None
    limit: float | None = None


HEADINGS = {
    "gap": "Gap",
    "work": "Work",
    "target": "Target",
    "process": "Process",
    "cpp": "C++",
    "python": "Python",
    "arm_process": "Arm's process",
    "arm_run": "Arm's run",
    "xnnpack": "XNNPACK",
    "limit": "Limit",
}


def cell(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:.0f}" if value >= 100 else f"{value:.2f}" if value >= 0.1 else f"{value:.4f}"


def line(row: Row) -> str:
    return "| " + " | ".join(cell(getattr(row, field)) for field in HEADINGS) + " |"


def table(rows: Iterable[Row]) -> str:
    """Worst gap first, then the rows that have no target."""
    rule = "".join("|---" if field in ("work", "target") else "|--:" for field in HEADINGS) + "|"
    ordered = sorted(rows, key=lambda row: -(row.gap or 0))
    return "\n".join(["| " + " | ".join(HEADINGS.values()) + " |", rule, *map(line, ordered)])
