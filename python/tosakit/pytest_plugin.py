"""Gives pytest the option --tosakit. Without it, the plug-in does nothing."""

import pytest

from tosakit.stand_ins import use_stand_ins

_SWITCHED = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tosakit")
    group.addoption(
        "--tosakit",
        action="store_const",
        const="both",
        help="use tosakit in place of Arm's tosa_reference_model and Vela",
    )
    group.addoption(
        "--tosakit-only", dest="tosakit", choices=["reference-model", "vela"], help="replace only this one"
    )


def _switch(config: pytest.Config, choice: str | None) -> None:
    if choice and _SWITCHED not in config.stash:
        config.stash[_SWITCHED] = choice
        config.add_cleanup(
            use_stand_ins(reference_model=choice != "vela", vela=choice != "reference-model").close
        )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may import names from Arm's modules."""
    _switch(early_config, early_config.known_args_namespace.tosakit)


def pytest_configure(config: pytest.Config) -> None:
    _switch(config, config.getoption("tosakit"))


def pytest_report_header(config: pytest.Config) -> list[str]:
    choice = config.stash.get(_SWITCHED, None)
    return (
        [f"tosakit stands in for: {'reference-model, vela' if choice == 'both' else choice}"]
        if choice
        else []
    )
