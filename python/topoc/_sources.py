"""From a file, a preset or a text to designs."""

import json
import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import islice

from . import _native
from ._design import Design
from ._diagnostics import Row, announce, refusals
from ._values import listed, pairs, spell

# More than a sweep accepts, so that it gives the reason, and an endless iterator ends.
_MOST_VALUES = 200_000


def load(source: str | os.PathLike[str], /, **parameters: object) -> Design:
    """Compiles a file, or a preset such as "std/clusters/superpod-h100".

    Keywords set its parameters. Raises `Error` if it is refused.
    """
    with refusals():
        native = _declaration(source).compile(pairs(parameters))
    return Design(native, announce(native.warnings()))


def loads(text: str, /, **parameters: object) -> Design:
    """Compiles a text. A relative `use` in it starts from the working folder."""
    with refusals():
        native = _parsed("<text>", text, _search_path()).compile(pairs(parameters))
    return Design(native, announce(native.warnings()))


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
        text = _declaration(source).sweep(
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


def _declaration(source: str | os.PathLike[str]) -> _native.Declaration:
    path = os.fspath(source)
    if preset := _preset(path):
        return preset
    if path.startswith("std/") and not os.path.exists(path):
        # The compiler refuses this, and names the nearest preset.
        return _parsed("<text>", f"use {json.dumps(path, ensure_ascii=False)}", ())
    os.stat(path)  # Its error names the file.
    return _parsed(path, _native.read(path), _search_path())


def _search_path() -> tuple[str, ...]:
    return tuple(filter(None, os.environ.get("TOPOC_PATH", "").split(os.pathsep)))


@lru_cache(maxsize=64)
def _preset(name: str) -> _native.Declaration | None:
    return _native.Declaration.preset(name)


# Parsing is most of a load. The files that a text uses are still read each time.
@lru_cache(maxsize=16)
def _parsed(path: str, text: str, search_path: tuple[str, ...]) -> _native.Declaration:
    return _native.Declaration.parse(path, text, search_path)
