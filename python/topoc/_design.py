"""A declaration that has passed every check, and all that it gives."""

from __future__ import annotations

import json
import operator
import os
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native
from ._diagnostics import Note, Row, announce, refusals
from ._values import flattened, gigabits, pairs, rows_of_csv, spell

if TYPE_CHECKING:
    import networkx

_USUAL_TRIALS = 20


@dataclass(frozen=True)
class Estimate:
    """How long a collective or a whole workload takes."""

    seconds: float
    floor_seconds: float
    """What no algorithm could beat on these links."""
    cut_off: int
    """Ranks that faults have cut off. The time is that of a job without them."""
    rows: list[Row] = field(repr=False)
    """One for each step, with the fields of `topoc estimate --format json`."""
    notes: list[Row] = field(repr=False)


@dataclass(frozen=True)
class Verdict:
    """What `Design.verify` has found. It is true if nothing fails."""

    ok: bool
    hosts_left_out: int
    """Declared hosts that are not in the snapshot, and so were not checked."""
    diagnostics: list[Row] = field(repr=False)
    """The failures, the warnings, and what could not be seen."""
    notes: list[str] = field(repr=False)
    """How the hosts were observed, and what of them was not checked."""
    text: str = field(repr=False)
    """The diagnostics, for reading."""

    def __bool__(self) -> bool:
        return self.ok


class Design:
    """Made by `load` and `loads`."""

    def __init__(self, native: _native.Design, warnings: list[Row]) -> None:
        self._native = native
        self.warnings = warnings
        """What the checks found doubtful."""

    @cached_property
    def summary(self) -> Row:
        """The figures of `topoc show --format json`."""
        summary: Row | None = json.loads(self._native.summary())
        if summary is None:
            raise ValueError("this file declares no cluster")
        return summary

    def emit(self, *outputs: str, **options: object) -> dict[str, bytes]:
        """Each file of these outputs by its name; without any, of a plain build.

        An option with a hyphen is written with an underscore, as `send_latency`.
        """
        given = {name: value for name, value in options.items() if value is not None}
        spelled = [(name.replace("_", "-"), text) for name, text in pairs(given)]
        with refusals():
            files, notes = self._native.build(outputs, spelled)
        announce(notes)
        return dict(files)

    def cables(self, fabric: str | None = None) -> list[Row]:
        """The rows of the cable plan, for one fabric or for all."""
        rows = self._table("cables", [] if fabric is None else [("fabric", fabric)])
        return [row | {"gbps": gigabits(row["speed"])} for row in rows]

    def bom(self) -> list[Row]:
        """The rows of the bill of materials. An unknown figure is `None`."""
        return self._table("bom", [])

    def _table(self, output: str, options: list[tuple[str, str]]) -> list[Row]:
        with refusals():
            files, notes = self._native.build([output], options)
        announce(notes, stacklevel=4)
        return rows_of_csv(files[0][1])

    def to_networkx(self, fabric: str | None = None) -> networkx.MultiGraph[Any]:
        """A fabric as designed, by default the first, without scale-up links.

        Devices go by name, and have a `role`, and a `tier` or a `host`. Each cable is
        an edge, with `gbps`, `tier`, `a_device` (the end nearer the hosts), `a_port`
        and `b_port`.
        """
        import networkx

        fabrics = self._native.fabrics()
        name = fabric or next(iter(fabrics), None)
        if name is None or name not in fabrics:
            raise ValueError(f"there is no such fabric; this design has {fabrics}")
        figures = next(own for own in self.summary["fabrics"] if own["name"] == name)
        tiers = [tier["name"] for tier in figures["tiers"]]
        devices, cables = self._native.graph(name)
        graph: networkx.MultiGraph[Any] = networkx.MultiGraph(name=name)
        for device, role, tier, host in devices:
            if tier is not None:
                graph.add_node(device, role=role, tier=tiers[tier])
            elif host is not None:
                graph.add_node(device, role=role, host=host)
        for ends, ports, gbps, into in cables:
            a, b = (devices[end][0] for end in ends)
            plugs = {"a_device": a, "a_port": ports[0], "b_port": ports[1]}
            graph.add_edges_from([(a, b, plugs)], gbps=gbps, tier=tiers[into])
        return graph

    def estimate(
        self,
        collective: str | None = None,
        size: str | int | None = None,
        *,
        workload: str | None = None,
        group: int | None = None,
        stride: int = 1,
        ranks: int | None = None,
        fabric: str | None = None,
        library: str | None = None,
        algorithm: str | None = None,
        routing: str | None = None,
        fail_links: float = 0,
        fail_switches: float = 0,
        trials: int | None = None,
        seed: int = 0,
    ) -> Estimate:
        """Times one collective, such as ("all-reduce", "1GiB"), or else a workload.

        The keywords are the flags of `topoc estimate`. Where a share of the links or
        switches fails, the result is the median of the trials.
        """
        if trials is None and (fail_links or fail_switches):
            trials = _USUAL_TRIALS
        counts = {"group": group, "stride": stride, "ranks": ranks, "trials": trials}
        for name, count in (counts | {"seed": seed}).items():
            if count is not None and not 0 <= operator.index(count) < 2**32:
                raise ValueError(f"{name} cannot be {count}")
        arguments = counts | {
            "collective": collective,
            "size": None if size is None else spell(size),
            "workload": workload,
            "fabric": fabric,
            "library": library,
            "algorithm": algorithm,
            "routing": routing,
            "fail_links": fail_links,
            "fail_switches": fail_switches,
            "seed": seed,
        }
        with refusals():
            text, notes = self._native.estimate(arguments)
        found = json.loads(text)
        whole = found["total"] or found["estimates"][0]
        rows = [flattened(step) for step in found["estimates"]]
        seconds, floor = whole["seconds"], whole["floor_seconds"]
        return Estimate(seconds, floor, whole["cut_off"], rows, announce(notes))

    def verify(
        self,
        snapshot: str | os.PathLike[str],
        *,
        system: str | None = None,
        placement: str | None = None,
        no_placement: bool = False,
        strict: bool = False,
    ) -> Verdict:
        """Checks the hosts in a file that `topoc observe --save` has written.

        The keywords are the flags of `topoc verify`.
        """
        saved = Path(snapshot).read_text("utf-8-sig")
        with refusals():
            ok, (text, found), notes, hosts_left_out = self._native.verify(
                saved, system, placement, no_placement, strict
            )
        for note in notes:
            warnings.warn(note, Note, stacklevel=2)
        return Verdict(ok, hosts_left_out, json.loads(found), notes, text)

    def __repr__(self) -> str:
        fabrics = ", ".join(self._native.fabrics()) or "none"
        return f"<topoc.Design, fabrics: {fabrics}>"

    def _repr_svg_(self) -> str | None:
        """The report's first drawing, for a notebook."""
        try:
            options = [("estimate", "false")]
            files, _ = self._native.build(["report"], options, "fabric.svg")
        except _native.Refused:
            return None
        return files[0][1].decode() if files else None
