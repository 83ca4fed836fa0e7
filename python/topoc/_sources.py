"""From a file, a preset or a text to designs."""

import json
import os
from collections.abc import Iterable, Mapping
from itertools import islice

from ._design import Design
from ._diagnostics import Row, refusals
from ._origin import of_source, of_text, parsed
from ._values import listed, pairs, spell

# More than a sweep accepts, so that it gives the reason, and an endless iterator ends.
_MOST_VALUES = 200_000


def load(source: str | os.PathLike[str], /, **parameters: object) -> Design:
    """Compiles a file, or a preset such as "std/clusters/superpod-h100".

    Keywords set its parameters. Raises `Error` if it is refused.
    """
    design = Design(of_source(source), pairs(parameters))
    design._announce()
    return design


def loads(text: str, /, **parameters: object) -> Design:
    """Compiles a text. A relative `use` in it starts from the working folder."""
    design = Design(of_text(text), pairs(parameters))
    design._announce()
    return design


def sweep(
    source: str | os.PathLike[str],
    /,
    vary: Mapping[str, str | Iterable[object]],
    *,
    minimize: str | Iterable[str] = (),
    columns: str | Iterable[str] = (),
    **parameters: object,
) -> list[Row]:
    """One row for each combination of the values in `vary`, the best first.

    Values are a list, or a text as `--vary` takes it, such as "64..256:64". A row has
    its parameters and each expression, and then `ok`, `pareto`, `bounds`, and the
    `code` and `message` of its refusal or of its first remark.
    """
    if taken := [name for name in vary if name in _end({"ok": True})]:
        raise ValueError(f"a row has its own {taken[0]!r}: rename that parameter")
    axes = [(name, _axis(name, values)) for name, values in vary.items()]
    with refusals():
        text = parsed(of_source(source)).sweep(
            pairs(parameters), axes, listed(minimize), listed(columns)
        )
    rows = json.loads(text)["rows"]
    named = (name for row in rows for name in row["values"])
    expressions = dict.fromkeys(name for name in named if name not in vary)
    return [row["parameters"] | expressions | row["values"] | _end(row) for row in rows]


def _end(row: Row) -> Row:
    remark = row.get("remarks", [row])[0]
    return {
        "ok": row["ok"],
        "pareto": row.get("pareto"),
        "bounds": "; ".join(row.get("bounds", [])) or None,
        "code": remark.get("code"),
        "message": remark.get("message"),
    }


def _axis(name: str, values: str | Iterable[object]) -> str:
    if isinstance(values, str):
        return values
    texts = [spell(value) for value in islice(values, _MOST_VALUES)]
    if any("," in text for text in texts):
        raise ValueError(f"a value of {name} holds a comma, which would split it")
    return ",".join(texts)
