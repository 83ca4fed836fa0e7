"""`topoc import`, `topoc diff` and `topoc design`."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import _native
from ._design import Design
from ._diagnostics import Error, Row, announce, refusals
from ._origin import of_source, parsed
from ._values import Path, listed, pairs, paths, spell


@dataclass(frozen=True)
class Diff:
    """What changes from one design to another."""

    changed: bool
    data: Row = field(repr=False)
    """All of `topoc diff --format json`."""
    text: str = field(repr=False)
    markdown: str = field(repr=False)


@dataclass(frozen=True)
class Search:
    """The best fabrics for some hosts."""

    designs: list[Row] = field(repr=False)
    """The best first, each with its figures and its `declaration`."""
    proven: bool
    """Whether no better one can exist."""
    data: Row = field(repr=False)
    """All of `topoc design --format json`."""
    text: str = field(repr=False)


def draft(kind: str, /, *files: Path | Iterable[Path]) -> str:
    """The text of a declaration, from files of a kind that `topoc import` takes."""
    with refusals():
        text, found = _native.draft(
            kind, [path for some in files for path in paths(some)]
        )
    announce(found)
    return text


def diff(old: Design, new: Design) -> Diff:
    """Compares two designs, each with its libraries as they were when it was loaded."""
    encoded, text, markdown = _native.diff(old._checked, new._checked)
    data = json.loads(encoded)
    return Diff(data["changed"], data, text, markdown)


def search(
    parts: Path | None = None,
    /,
    *,
    system: str,
    hosts: int,
    switch: str | Iterable[str] = (),
    oversubscription: str | float | None = None,
    rail_only: bool = False,
    split_nics: bool = False,
    nics: str | None = None,
    minimize: str | Iterable[str] = (),
    best: int | None = None,
    tries: int | None = None,
    **parameters: object,
) -> Search:
    """Searches for the cheapest Clos fabrics, from a file of parts or else the presets.

    The keywords are the flags of `topoc design`, and any other sets a parameter.
    Raises `Error` if no design meets the requirements.
    """
    arguments = {
        "system": system,
        "hosts": hosts,
        "switches": listed(switch),
        "oversubscription": None
        if oversubscription is None
        else spell(oversubscription),
        "rail_only": rail_only,
        "split_nics": split_nics,
        "nics": nics,
        "minimize": listed(minimize),
        "best": best,
        "tries": tries,
        "parameters": pairs(parameters),
    }
    with refusals():
        file = None if parts is None else os.fspath(parts)
        declaration = None if file is None else parsed(of_source(file))
        encoded, text, reports = _native.search(declaration, file, arguments)
    data = json.loads(encoded)
    if not data["designs"]:
        diagnostics = [row for _, rows in reports for row in json.loads(rows)]
        raise Error(
            "\n".join([text, *(printed for printed, _ in reports)]), diagnostics
        )
    for report in reports:
        announce(report)
    return Search(data["designs"], data["proven"], data, text)
