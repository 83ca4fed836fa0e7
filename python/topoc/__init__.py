"""A compiler for AI and HPC cluster topologies.

>>> import topoc
>>> design = topoc.load("std/clusters/superpod-h100", nodes=127)
>>> design.summary["fabrics"][0]["switches"]
48
"""

from . import _native
from ._commands import Diff, Search, diff, draft, search
from ._design import Design, Estimate, Verdict
from ._diagnostics import DesignWarning, Error, Note
from ._sources import load, loads, sweep

__all__ = [
    "Design",
    "DesignWarning",
    "Diff",
    "Error",
    "Estimate",
    "Note",
    "Search",
    "Verdict",
    "diff",
    "draft",
    "load",
    "loads",
    "search",
    "sweep",
]
__version__: str = _native.VERSION
