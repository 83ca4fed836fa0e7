"""From Python's values to the command line's spellings."""

import os
from collections.abc import Iterable, Mapping

from ._diagnostics import Row

Path = str | os.PathLike[str]


def spell(value: object) -> str:
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    is_flag = not isinstance(value, str) and text in ("True", "False")
    return text.lower() if is_flag else text


def pairs(values: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name, spell(value)) for name, value in values.items()]


def paths(given: Path | Iterable[Path]) -> list[str]:
    """Raises Python's own error for one that does not exist."""
    several = [given] if isinstance(given, str | os.PathLike) else list(given)
    for path in several:
        os.stat(path)
    return [os.fspath(path) for path in several]


def listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def flattened(row: Row, prefix: str = "") -> Row:
    """With `bottleneck.tier` in place of a dictionary in a cell."""
    flat: Row = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
