"""Errors, warnings and notes."""

import json
import re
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


_KEYWORDS = {
    "algorithm",
    "collective",
    "fabric",
    "hosts",
    "ignore",
    "library",
    "minimize",
    "nics",
    "no-placement",
    "order",
    "oversubscription",
    "per-domain",
    "placement",
    "rail-only",
    "ranks",
    "routing",
    "size",
    "strict",
    "system",
    "tries",
    "workload",
}
_RENAMED = {"plane": "planes", "switch": "switches"}


def respelled(text: str) -> str:
    """The core names an option as `--per-domain 64`, which here is `per_domain=64`."""

    def as_keywords(quoted: re.Match[str]) -> str:
        keywords = []
        for option in quoted[1].split(" --"):
            name, _, value = option.partition(" ")
            if name not in _KEYWORDS and name not in _RENAMED:
                return quoted[0]
            if value and not value.isdigit():
                value = repr(value)
            keywords.append(f"{_RENAMED.get(name, name).replace('-', '_')}={value}")
        return f"`{', '.join(keywords)}`"

    return re.sub(r"`--([\w .-]+)`", as_keywords, text)


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except _native.Refused as refused:
        text, diagnostics = refused.args
        raise Error(respelled(text), json.loads(respelled(diagnostics))) from None


def announce(printed: tuple[str, str], stacklevel: int = 3) -> list[Row]:
    """Makes each diagnostic a Python warning, so that no approximation is silent."""
    diagnostics: list[Row] = json.loads(respelled(printed[1]))
    for found in diagnostics:
        category = Note if found["severity"] == "note" else DesignWarning
        advice = f"\n  help: {found['help']}" if found["help"] else ""
        message = f"{found['code']}: {found['message']}{advice}"
        warnings.warn(message, category, stacklevel)
    return diagnostics
