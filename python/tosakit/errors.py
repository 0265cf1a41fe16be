"""What tosakit raises. Each message names the file or tensor, and the cause."""


class Error(ValueError):
    """A model, array or option that cannot be used, or work that failed."""

    rule: str | None = None
    """The specification's rule that was broken, as docs/operators.md names it."""


class IllegalGraphError(Error):
    """The graph breaks an ERROR_IF of the specification."""


class UnpredictableError(Error):
    """The run breaks a REQUIRE or a level's limit, so the specification allows any result."""


def error_for(exit_code: int, message: str, rule: str | None = None) -> Error:
    """The exception for what would end one of the programs with this code."""
    error = {1: UnpredictableError, 2: IllegalGraphError}.get(exit_code, Error)(message)
    error.rule = rule
    return error
