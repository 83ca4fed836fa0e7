from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TypeAlias, final

__all__ = ["VERSION", "Declaration", "Design", "Refused", "command_line", "read"]

_Pairs: TypeAlias = Sequence[tuple[str, str]]
_Said: TypeAlias = tuple[str, str]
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
    def compile(self, parameters: _Pairs) -> Design: ...
    def sweep(
        self,
        parameters: _Pairs,
        vary: _Pairs,
        minimize: Sequence[str],
        columns: Sequence[str],
    ) -> str: ...

@final
class Design:
    def warnings(self) -> _Said: ...
    def fabrics(self) -> list[str]: ...
    def summary(self) -> str: ...
    def graph(self, fabric: str) -> tuple[list[_Device], list[_Cable]]: ...
    def build(
        self, outputs: Sequence[str], options: _Pairs, only: str | None = None
    ) -> tuple[list[tuple[str, bytes]], _Said]: ...
    def estimate(self, arguments: Mapping[str, object]) -> tuple[str, _Said]: ...
    def verify(
        self,
        snapshot: str,
        system: str | None,
        placement: str | None,
        no_placement: bool,
        strict: bool,
    ) -> tuple[bool, _Said, list[str], int]: ...

def read(path: str | PathLike[str]) -> str: ...
def command_line(relaunch: Sequence[str], arguments: Sequence[str]) -> int: ...
