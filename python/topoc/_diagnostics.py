"""Errors, warnings and notes."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _native

Row = dict[str, Any]


class Error(Exception):
    """topoc has refused. `diagnostics` are those of `--format json`."""

    def __init__(self, text: str, diagnostics: list[Row]) -> None:
        super().__init__(text, diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return str(self.args[0]).rstrip()


class DesignWarning(UserWarning):
    """Something is doubtful, as a `warning` of the command is."""


class Note(UserWarning):
    """Something was assumed, merged or left out."""


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except _native.Refused as refused:
        text, diagnostics = refused.args
        raise Error(text, json.loads(diagnostics)) from None


def announce(printed: tuple[str, str], stacklevel: int = 3) -> list[Row]:
    """Makes each diagnostic a Python warning, so that no approximation is silent."""
    diagnostics: list[Row] = json.loads(printed[1])
    for found in diagnostics:
        category = Note if found["severity"] == "note" else DesignWarning
        advice = f"\n  help: {found['help']}" if found["help"] else ""
        message = f"{found['code']}: {found['message']}{advice}"
        warnings.warn(message, category, stacklevel)
    return diagnostics
