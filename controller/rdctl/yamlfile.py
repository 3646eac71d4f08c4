"""Reads a YAML file into a pydantic model, with errors that name the line, cause and mend."""

import difflib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from rdctl import yamltree
from rdctl.errors import UserError
from rdctl.quantities import quoted

MAX_BYTES = 1 << 20
BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"

M = TypeVar("M", bound=BaseModel)
Place = Sequence[str | int]
"""The keys and list positions that lead to a value."""


class Section(BaseModel):
    """A mapping in a file. Its fields' docstrings describe them in the JSON Schema."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        # A command validates few of the models that it imports.
        defer_build=True,
    )


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character; remove it")
    expanded = os.path.expanduser(path)  # noqa: PTH111 (Path's raises if there is no such user)
    return Path((info.context or {}).get("directory", "."), expanded)


LocalPath = Annotated[Path, AfterValidator(_beside_file)]


class PlacedError(ValueError):
    """For a model's validator to raise, with the place of the fault below that model."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


@dataclass(frozen=True)
class Document:
    """A file's text and its tree. The tree's offsets leave out a byte order mark."""

    path: Path
    text: str
    root: yamltree.Node

    @classmethod
    def parse(cls, path: Path, text: str) -> "Document":
        """Parse text that was, or will be, stored at `path`."""
        try:
            return cls(path, text, yamltree.parse(text.removeprefix(BOM)))
        except yamltree.YamlError as error:
            raise UserError(f"{path}:{error.line}: {error}") from None

    def validate(self, model: type[M]) -> M:
        """The document as a model. Validators find its directory in their context."""
        if self.root.data is None:
            raise UserError(f"{self.path}:1: the file is empty; it needs {_required(model)}")
        try:
            context = {"directory": self.path.absolute().parent}
            return model.model_validate(self.root.data, extra="forbid", context=context)
        except ValidationError as error:
            # A misspelt key is also a missing one, and the misspelling is the better clue.
            first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
            raise self.error(*_explain(first, model)) from None

    def error(self, place: Place, message: str) -> UserError:
        """An error that names the line of `place`, or of as much of it as is written."""
        node, line, found = self.root, self.root.line, []
        for part in map(str, place):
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


def load(path: Path | str, model: type[M]) -> M:
    """Read a file as a model, or raise UserError."""
    return read(path).validate(model)


def _required(model: type[BaseModel]) -> str:
    return ", ".join(f"'{name}:'" for name, f in model.model_fields.items() if f.is_required())


def _explain(error: ErrorDetails, model: type[BaseModel]) -> tuple[Place, str]:
    place, value = error["loc"], error["input"]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, PlacedError):
        return (*place, *cause.place), str(cause)
    if error["type"] in ("extra_forbidden", "invalid_key"):
        return place, _unknown_key(str(place[-1]), _keys_at(model, place[:-1]))
    if error["type"] == "missing" and isinstance(value, dict):
        return place[:-1], f"'{place[-1]}' is missing; add it"
    if value is None:
        return place, "has no value; give it one or remove it"
    if cause is not None:
        return place, str(cause)
    if error["type"] in ("model_type", "dict_type"):
        return place, f"{quoted(value)} is not a mapping; write 'key: value', with the space"
    if error["type"] in ("tuple_type", "list_type", "frozen_set_type"):
        return place, f"{quoted(value)} is not a list; write it in [brackets], with commas"
    return place, f"{quoted(value)} will not do; {error['msg'].replace('Input', 'it', 1)}"


def _unknown_key(key: str, known: list[str]) -> str:
    if ":" in key:
        return "unknown key; put a space after the colon"
    if close := difflib.get_close_matches(key.lower(), known, n=1):
        return f"unknown key; did you mean '{close[0]}'?"
    return f"unknown key; the keys here are {', '.join(known)}"


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    fields = _fields(model)
    for part in place:
        if part in fields:
            fields = _fields(fields[str(part)])
    return list(fields)


def _fields(annotation: Any) -> dict[str, Any]:
    return {
        field.alias or name: field.annotation
        for model in _models(annotation)
        for name, field in model.model_fields.items()
    }


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)
