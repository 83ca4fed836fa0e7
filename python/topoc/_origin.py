"""Where a declaration comes from."""

import json
import os
from dataclasses import dataclass
from functools import lru_cache

from . import _native
from ._values import Path


@dataclass(frozen=True)
class Origin:
    name: str
    text: str | None = None
    """`None` for a preset."""
    search_path: tuple[str, ...] = ()


def of_text(text: str) -> Origin:
    return Origin("<text>", text, _search_path())


def of_source(source: Path) -> Origin:
    path = os.fspath(source)
    if _preset(path):
        return Origin(path)
    if path.startswith("std/") and not os.path.exists(path):
        # The compiler refuses this, and names the nearest preset.
        return Origin("<text>", f"use {json.dumps(path, ensure_ascii=False)}")
    os.stat(path)  # Its error names the file.
    return Origin(path, _native.read(path), _search_path())


def _search_path() -> tuple[str, ...]:
    return tuple(filter(None, os.environ.get("TOPOC_PATH", "").split(os.pathsep)))


@lru_cache(maxsize=64)
def _preset(name: str) -> _native.Declaration | None:
    return _native.Declaration.preset(name)


# Parsing is most of a load. The files that a text uses are still read each time.
@lru_cache(maxsize=16)
def parsed(origin: Origin) -> _native.Declaration:
    if origin.text is not None:
        return _native.Declaration.parse(origin.name, origin.text, origin.search_path)
    if preset := _preset(origin.name):
        return preset
    raise ValueError(f"this release of topoc has no preset {origin.name}")
