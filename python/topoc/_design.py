"""A declaration that has passed every check, and all that it gives."""

from __future__ import annotations

import json
import operator
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _native
from ._diagnostics import DesignWarning, Error, Note, Row, announce, refusals
from ._origin import Origin, parsed
from ._values import Path, flattened, pairs, paths, spell

if TYPE_CHECKING:
    import networkx

_CUT_OFF = "capacity::reach"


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
    subtotals: list[Row] = field(repr=False, default_factory=list)
    """The time of the steps of each name, such as a kind of parallelism."""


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
    data: Row = field(repr=False, default_factory=dict)
    """All of `topoc verify --format json`."""
    picture: str | None = field(repr=False, default=None)
    """For runs: the hosts against each other, as SVG."""

    def __bool__(self) -> bool:
        return self.ok

    def _repr_svg_(self) -> str | None:
        return self.picture


def _arguments(**given: Any) -> dict[str, object]:
    """Those of an estimate, as the native module takes them."""
    arguments = dict.fromkeys(("per_domain", "ranks", "order", "algorithm", "trials"))
    arguments |= {"fail_links": 0, "fail_switches": 0, "seed": 0} | given
    for name in ("group", "stride", "per_domain", "ranks", "trials", "seed"):
        count = arguments[name]
        if count is not None and not 0 <= operator.index(count) < 2**32:
            raise ValueError(f"{name} cannot be {count}")
    if given["size"] is not None:
        arguments["size"] = spell(given["size"])
    if not isinstance(given["hosts"], str | None):
        arguments["hosts"] = "\n".join(given["hosts"])
    return arguments


class Design:
    """Made by `load` and `loads`. It cannot be changed, and can be pickled."""

    def __init__(
        self,
        origin: Origin,
        parameters: list[tuple[str, str]],
        recording: Mapping[str, object] | None = None,
    ) -> None:
        self._origin = origin
        self._parameters = parameters
        self._summary: str | None = None
        self._refusal: Error | None = None
        try:
            with refusals():
                self._native = parsed(origin).compile(parameters, False, recording)
        except Error as refusal:
            errors = [row for row in refusal.diagnostics if row["severity"] == "error"]
            if any(error["code"] != _CUT_OFF for error in errors):
                raise
            # Where only faults cut ranks off, an estimate says what that costs.
            with refusals():
                self._native = parsed(origin).compile(parameters, True, recording)
            self._refusal = refusal

    def _announce(self) -> None:
        announce(self._native.warnings(), stacklevel=4)
        if self._refusal is not None:
            rows = self._refusal.diagnostics
            cause = next(row["message"] for row in rows if row["code"] == _CUT_OFF)
            message = f"{_CUT_OFF}: {cause}; this design can only be estimated"
            warnings.warn(message, DesignWarning, stacklevel=3)

    def __reduce__(self) -> tuple[type[Design], tuple[object, ...]]:
        return Design, (self._origin, self._parameters, self._native.recording())

    @property
    def _checked(self) -> _native.Design:
        """For all but an estimate."""
        if self._refusal is not None:
            raise Error(*self._refusal.args)
        return self._native

    @property
    def warnings(self) -> list[Row]:
        """What the checks found doubtful."""
        rows: list[Row] = json.loads(self._native.warnings()[1])
        return rows

    @property
    def summary(self) -> Row:
        """The figures of `topoc show --format json`, as a new copy each time."""
        if self._summary is None:
            self._summary = self._checked.summary()
        summary: Row | None = json.loads(self._summary)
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
            files, notes = self._checked.build(outputs, spelled)
        announce(notes)
        return dict(files)

    def cables(self, fabric: str | None = None) -> list[Row]:
        """The rows of the cable plan, for one fabric or for all."""
        with refusals():
            return _rows(*self._checked.cables(fabric))

    def bom(self) -> list[Row]:
        """The rows of the bill of materials. An unknown figure is `None`."""
        with refusals():
            return _rows(*self._checked.bill())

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
        figures = next(row for row in self.summary["fabrics"] if row["name"] == name)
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
        hosts: str | Iterable[str] | None = None,
        per_domain: int | None = None,
        ranks: int | None = None,
        order: str | None = None,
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
        arguments = _arguments(
            collective=collective,
            size=size,
            workload=workload,
            group=group,
            stride=stride,
            hosts=hosts,
            per_domain=per_domain,
            ranks=ranks,
            order=order,
            fabric=fabric,
            library=library,
            algorithm=algorithm,
            routing=routing,
            fail_links=fail_links,
            fail_switches=fail_switches,
            trials=trials,
            seed=seed,
        )
        with refusals():
            text, notes = self._native.estimate(arguments)
        found = json.loads(text)
        whole = found["total"] or found["estimates"][0]
        rows = [flattened(step) for step in found["estimates"]]
        subtotals = [flattened(named) for named in whole.get("subtotals", [])]
        seconds, floor = whole["seconds"], whole["floor_seconds"]
        cut_off = whole["cut_off"]
        return Estimate(seconds, floor, cut_off, rows, announce(notes), subtotals)

    def order(
        self,
        hosts: str | Iterable[str],
        collective: str | None = None,
        size: str | int | None = None,
        *,
        workload: str | None = None,
        group: int | None = None,
        stride: int = 1,
        fabric: str | None = None,
        library: str | None = None,
        routing: str | None = None,
    ) -> list[str]:
        """These hosts with near ones together, as `topoc order` prints them.

        With a collective or a workload, a `Note` says what the order gains.
        """
        arguments = _arguments(
            hosts=hosts,
            collective=collective,
            size=size,
            workload=workload,
            group=group,
            stride=stride,
            fabric=fabric,
            library=library,
            routing=routing,
        )
        with refusals():
            text, notes = self._native.order(arguments)
        announce(notes)
        ordered: list[str] = json.loads(text)["hosts"]
        return ordered

    def verify(
        self,
        snapshot: Path | Iterable[Path] | None = None,
        *,
        hwloc_xml: Path | Iterable[Path] | None = None,
        cabling: Path | Iterable[Path] | None = None,
        nccl_tests: Path | Iterable[Path] | None = None,
        collective: str | None = None,
        system: str | None = None,
        placement: str | None = None,
        no_placement: bool = False,
        fabric: str | None = None,
        planes: Iterable[int] = (),
        ignore: str | None = None,
        strict: bool = False,
    ) -> Verdict:
        """Checks hosts, cables or measured speeds, from what was saved of them.

        Each is a file, a folder or a list. The keywords are the flags of `topoc verify`.
        """
        offered = (snapshot, hwloc_xml, cabling, nccl_tests)
        sources = [given for given in offered if given is not None]
        if len(sources) != 1 or not (files := paths(sources[0])):
            raise ValueError(
                "give files for one of snapshot, hwloc_xml, cabling and nccl_tests"
            )
        if collective is not None and nccl_tests is None:
            raise ValueError("collective is for nccl_tests")
        picture = None
        selection, planes = (system, placement, no_placement), list(planes)
        with refusals():
            if nccl_tests is not None:
                if any(selection) or planes or ignore:
                    raise ValueError("runs take only collective, fabric and strict")
                found, picture = self._native.verify_runs(
                    files, collective, fabric, strict
                )
            elif cabling is not None:
                if any(selection):
                    raise ValueError(
                        "system and the placement are for hosts, not cables"
                    )
                found = self._checked.verify_cables(
                    files, fabric, planes, ignore, strict
                )
            else:
                if fabric or planes or ignore:
                    raise ValueError(
                        "fabric, planes and ignore are for cables, not hosts"
                    )
                are_snapshots = snapshot is not None
                file = "FILE" if self._origin.name == "<text>" else self._origin.name
                found = self._checked.verify_hosts(
                    files, are_snapshots, selection, strict, (file, self._parameters)
                )
        encoded, (text, diagnostics), notes = found
        data = json.loads(encoded)
        for note in notes:
            warnings.warn(note, Note, stacklevel=2)
        left_out = data.get("hosts_left_out", 0)
        rows = json.loads(diagnostics)
        return Verdict(data["ok"], left_out, rows, notes, text, data, picture)

    def __repr__(self) -> str:
        fabrics = ", ".join(self._native.fabrics()) or "none"
        return f"<topoc.Design, fabrics: {fabrics}>"

    def _repr_svg_(self) -> str | None:
        """The report's first drawing, for a notebook."""
        try:
            options = [("estimate", "false")]
            files, _ = self._checked.build(["report"], options, "fabric.svg")
        except (_native.Refused, Error):
            return None
        return files[0][1].decode() if files else None


def _rows(encoded: str, notes: tuple[str, str]) -> list[Row]:
    announce(notes, stacklevel=4)
    rows: list[Row] = json.loads(encoded)
    return rows
