"""Running conformance suites on a TOSA implementation."""

import json as _json
import shlex
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias

from tosakit import _native, _source
from tosakit._arrays import Array, as_list
from tosakit.errors import Error, IllegalGraphError


@dataclass(frozen=True)
class Case:
    """What a system under test is given."""

    name: str
    graph: bytes = field(repr=False)
    inputs: dict[str, Array] = field(repr=False)
    """By name. An illegal graph's may be missing."""
    outputs: list[str]
    """The names of the results that are wanted: outputs, and then variables after the run."""


System: TypeAlias = Callable[[Case], Array | Sequence[Array]]
"""Raises IllegalGraphError for an illegal graph, and NotImplementedError for one that it does not support."""


@dataclass(frozen=True)
class CaseResult:
    name: str
    op: str
    type: str
    outcome: Literal["passed", "failed", "skipped", "broken"]
    seconds: float
    cause: str = ""
    detail: str = ""
    log: str = field(default="", repr=False)


@dataclass(frozen=True)
class Results:
    """True if a case passed, and none failed or is broken."""

    cases: list[CaseResult] = field(repr=False)
    passed: int
    failed: int
    skipped: int
    broken: int
    report: str = field(repr=False)
    """What `tosakit conform` prints."""

    @property
    def failures(self) -> list[CaseResult]:
        return [case for case in self.cases if case.outcome in ("failed", "broken")]

    def __bool__(self) -> bool:
        return self.passed > 0 and self.failed == self.broken == 0


def _respond(
    system: System, name: str, graph: bytes, inputs: dict[str, Array], outputs: list[str]
) -> tuple[Any, ...]:
    try:
        return "results", as_list(system(Case(name, graph, inputs, outputs)))
    except Exception as error:
        kinds = {IllegalGraphError: "illegal", NotImplementedError: "unsupported"}
        kind = next((kind for known, kind in kinds.items() if isinstance(error, known)), "failed")
        detail = repr(error) if kind == "failed" else str(error)
        return kind, *(text.encode(errors="replace") for text in (detail, traceback.format_exc()))


def conform(
    suites: _source.Paths,
    system: str | System | None = None,
    *,
    command: str | None = None,
    ops: _source.Names = (),
    types: _source.Names = (),
    tags: _source.Names = (),
    filter: _source.Names = (),
    exclude: _source.Names = (),
    test_type: Literal["positive", "negative", "both"] = "both",
    profiles: _source.Names = "all",
    extensions: _source.Names = "all",
    level: str = "NONE",
    timeout: float = 60,
    jobs: int = 0,
    json: _source.PathLike | None = None,
    junit: _source.PathLike | None = None,
    html: _source.PathLike | None = None,
    resume: bool = False,
    keep: _source.PathLike | None = None,
    shrink: _source.PathLike | None = None,
) -> Results:
    """Runs each case under `suites` on a system, and judges it by the specification.

    The system is a built-in one's name ("reference" by default), a function, or else a shell `command`. A
    function is called on this thread, one case at a time. The keywords are the flags of `tosakit conform`.
    """
    if system is not None and command is not None:
        raise Error("give either a system or a command, not both")
    folders = _source.paths(suites)
    if not folders:
        raise Error("no suite was given")
    if resume and json is None:
        raise Error("resume needs the json file of the sweep to resume")
    if callable(system):
        function, name = partial(_respond, system), getattr(system, "__qualname__", type(system).__qualname__)
        reproducer = "tosakit conform --sut-command=COMMAND"
    else:
        function, name = None, command if command is not None else system or "reference"
        reproducer = f"tosakit conform --sut{'' if command is None else '-command'}={shlex.quote(name)}"
    lists = {"ops": ops, "types": types, "tags": tags, "filter": filter, "exclude": exclude}
    lists |= {"profiles": profiles, "extensions": extensions}
    files = {"json": json, "junit": junit, "html": html, "keep": keep, "shrink": shrink}
    options = {
        **{key: _source.names(value) for key, value in lists.items()},
        **{key: _source.path(value) for key, value in files.items()},
        "suites": folders,
        "name": name,
        "is_command": command is not None,
        "reproducer": f"{reproducer} --timeout={timeout}",
        "test_type": test_type,
        "level": level,
        "timeout": timeout,
        "jobs": 1 if function else jobs,
        "resume": resume,
    }
    recorded, report = _native.conform(function, options)
    results = _json.loads(recorded)
    known = CaseResult.__dataclass_fields__
    cases = [CaseResult(**{key: row[key] for key in row if key in known}) for row in results["cases"]]
    return Results(cases, results["passed"], results["failed"], results["skipped"], results["broken"], report)
