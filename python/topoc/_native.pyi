from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TypeAlias, final

__all__ = [
    "VERSION",
    "Declaration",
    "Design",
    "Refused",
    "command_line",
    "diff",
    "draft",
    "read",
    "search",
]

_Pairs: TypeAlias = Sequence[tuple[str, str]]
_Printed: TypeAlias = tuple[str, str]
_Device: TypeAlias = tuple[str, str, int | None, str | None]
_Cable: TypeAlias = tuple[list[int], list[str], float, int]

VERSION: str

class Refused(Exception): ...

@final
class Declaration:
    @staticmethod
    def parse(path: str, text: str, search_path: Sequence[str]) -> Declaration: ...
    @staticmethod
    def preset(name: str) -> Declaration | None: ...
    def compile(
        self,
        parameters: _Pairs,
        only_to_estimate: bool,
        recording: Mapping[str, object] | None,
    ) -> Design: ...
    def sweep(
        self,
        parameters: _Pairs,
        vary: _Pairs,
        minimize: Sequence[str],
        columns: Sequence[str],
    ) -> str: ...

@final
class Design:
    def warnings(self) -> _Printed: ...
    def recording(self) -> dict[str, object]: ...
    def cables(self, fabric: str | None) -> tuple[str, _Printed]: ...
    def bill(self) -> tuple[str, _Printed]: ...
    def fabrics(self) -> list[str]: ...
    def summary(self) -> str: ...
    def graph(self, fabric: str) -> tuple[list[_Device], list[_Cable]]: ...
    def build(
        self, outputs: Sequence[str], options: _Pairs, only: str | None = None
    ) -> tuple[list[tuple[str, bytes]], _Printed]: ...
    def estimate(self, arguments: Mapping[str, object]) -> tuple[str, _Printed]: ...
    def order(self, arguments: Mapping[str, object]) -> tuple[str, _Printed]: ...
    def verify_hosts(
        self,
        paths: Sequence[str],
        are_snapshots: bool,
        selection: tuple[str | None, str | None, bool],
        strict: bool,
        origin: tuple[str, Sequence[tuple[str, str]]],
    ) -> tuple[str, _Printed, list[str]]: ...
    def verify_runs(
        self,
        paths: Sequence[str],
        collective: str | None,
        fabric: str | None,
        strict: bool,
    ) -> tuple[tuple[str, _Printed, list[str]], str]: ...
    def verify_cables(
        self,
        paths: Sequence[str],
        fabric: str | None,
        planes: Sequence[int],
        ignore: str | None,
        strict: bool,
    ) -> tuple[str, _Printed, list[str]]: ...

def draft(kind: str, paths: Sequence[str]) -> tuple[str, _Printed]: ...
def diff(old: Design, new: Design) -> tuple[str, str, str]: ...
def search(
    parts: Declaration | None, file: str | None, arguments: Mapping[str, object]
) -> tuple[str, str, list[_Printed]]: ...
def read(path: str | PathLike[str]) -> str: ...
def command_line(relaunch: Sequence[str], arguments: Sequence[str]) -> int: ...
