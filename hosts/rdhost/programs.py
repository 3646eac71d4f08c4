"""The eBPF programs in bpf/, each described by its own source."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rdcommon.errors import UserError, quoted
from rdhost.parameters import KINDS, Parameter, Settings

BPF = Path(__file__).parent / "bpf"

_INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
_PARAMETER = re.compile(r'^PARAMETER\((\w+),\s*(\w+),\s*"(.*?)",\s*"(.*?)"\);', re.MULTILINE)
_ORDERED = re.compile(r"^ORDERED\((\w+), (\w+)\);", re.MULTILINE)


@dataclass(frozen=True)
class Program:
    path: Path
    source: str
    """The source, with rdhost's own headers expanded."""

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def summary(self) -> str:
        return self.source.partition("\n")[0].removeprefix("// ").removesuffix(".")

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {
            name: Parameter(KINDS[kind], default, meaning)
            for kind, name, default, meaning in _PARAMETER.findall(self.source)
        }

    def written(self, settings: Settings) -> dict[str, str]:
        """Every parameter as it was set, or else its default."""
        parameters = self.parameters
        for name in settings:
            if name not in parameters:
                known = ", ".join(parameters) or "none"
                raise UserError(f"{self.name} has no parameter {quoted(name)}; it has {known}")
        return {name: str(settings.get(name, it.default)) for name, it in parameters.items()}

    def values(self, settings: Settings) -> dict[str, int]:
        """Checks the settings, and gives every parameter as the program reads it."""
        written, values = self.written(settings), {}
        for name, parameter in self.parameters.items():
            try:
                values[name] = parameter.kind.parse(written[name])
            except UserError as error:
                raise UserError(f"{self.name}: {name}: {error}") from None
        for lower, upper in _ORDERED.findall(self.source):
            if values[lower] > values[upper] > 0:
                raise UserError(
                    f"{self.name}: {lower} ({written[lower]}) must not be above "
                    f"{upper} ({written[upper]})"
                )
        return values


def read(path: Path) -> Program:
    seen = set()

    def written_out(file: Path) -> str:
        if file in seen:
            return ""
        seen.add(file)
        return _INCLUDE.sub(lambda match: written_out(BPF / match[1]), file.read_text("utf-8"))

    return Program(path, written_out(path))


@cache
def controls() -> dict[str, Program]:
    return {path.stem: read(path) for path in sorted((BPF / "controls").glob("*.c"))}


def control(name: str) -> Program:
    if name not in controls():
        raise UserError(f"no control is called {quoted(name)}; there are {', '.join(controls())}")
    return controls()[name]
