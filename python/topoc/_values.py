"""From Python's values to the command line's spellings, and back from its files."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any

from ._diagnostics import Row

_NUMERIC = {
    "a_leg": int,
    "b_leg": int,
    "plane": int,
    "rail": int,
    "a_unit": int,
    "b_unit": int,
    "quantity": int,
    "length_m": float,
    "unit_cost": float,
    "cost": float,
    "watts": float,
}


def spell(value: object) -> str:
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    is_flag = not isinstance(value, str) and text in ("True", "False")
    return text.lower() if is_flag else text


def pairs(values: Mapping[str, object]) -> list[tuple[str, str]]:
    return [(name, spell(value)) for name, value in values.items()]


def gigabits(rate: str) -> float:
    """Of a rate as topoc writes it."""
    return float(rate[: -len("Gbps")]) * (1000 if rate.endswith("Tbps") else 1)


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


def rows_of_csv(data: bytes) -> list[Row]:
    reader = csv.DictReader(io.StringIO(data.decode(), newline=""))
    return [{key: _cell(key, text) for key, text in row.items()} for row in reader]


def _cell(column: str, text: str) -> Any:
    # The file guards what a spreadsheet would take for a formula.
    if text.startswith(("'=", "'+", "'-", "'@")):
        return text[1:]
    return _NUMERIC.get(column, str)(text) if text else None
