"""Reads a YAML file into a pydantic model, with errors that name the line, cause and fix."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rdcommon import yamltree
from rdcommon.errors import UserError, quoted
from rdcommon.sections import Location, explain

MAX_BYTES = 1 << 20
BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"


@dataclass(frozen=True)
class Document:
    """A file's text and its tree. The tree's offsets leave out a byte order mark."""

    path: Path
    text: str
    root: yamltree.Node

    @classmethod
    def parse(cls, path: Path, text: str) -> Document:
        """Parse text that was, or will be, stored at `path`."""
        try:
            return cls(path, text, yamltree.parse(text.removeprefix(BOM)))
        except yamltree.YamlError as error:
            raise UserError(f"{path}:{error.line}: {error}") from None

    def validate[M: BaseModel](self, model: type[M]) -> M:
        """The document as a model. Validators find its directory in their context."""
        if self.root.data is None:
            raise UserError(f"{self.path}:1: the file is empty; it needs {_required(model)}")
        try:
            context = {"directory": self.path.absolute().parent}
            return model.model_validate(self.root.data, extra="forbid", context=context)
        except ValidationError as error:
            raise self.error(*explain(error, model)) from None

    def error(self, location: Location, message: str) -> UserError:
        """An error that names the line of `location`, or of as much of it as is written."""
        node, line, found = self.root, self.root.line, []
        for part in map(str, location):
            if part in node.entries:
                key, node = node.entries[part]
                line = key.line
                found.append(part if part.isprintable() and len(part) < 64 else quoted(part))
        where = ".".join(found) + ": " if found else ""
        return UserError(f"{self.path}:{line}: {where}{message}")


def read_text(path: Path) -> str:
    """The file's text with its line ends and byte order mark, so that it can be written back."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"{path}: larger than the limit of 1 MiB; is it the right file?")
        return content.decode()
    except OSError as error:
        raise UserError(f"{path}: cannot read it: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise UserError(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from None


def read(path: Path | str) -> Document:
    """Read and parse a file."""
    return Document.parse(Path(path), read_text(Path(path)))


def load[M: BaseModel](path: Path | str, model: type[M]) -> M:
    """Read a file as a model, or raise UserError."""
    return read(path).validate(model)


def _required(model: type[BaseModel]) -> str:
    return ", ".join(f"'{name}:'" for name, f in model.model_fields.items() if f.is_required())
