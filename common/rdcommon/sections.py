"""The base of the models that files are read into, and their errors in the user's words."""

import difflib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from rdcommon.errors import quoted

Location = Sequence[str | int]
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

    def shown(self) -> dict[str, Any]:
        """What a command reports of these settings."""
        return self.model_dump(mode="json")


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character; remove it")
    expanded = os.path.expanduser(path)  # noqa: PTH111 (Path's raises if there is no such user)
    return Path((info.context or {}).get("directory", "."), expanded)


LocalPath = Annotated[Path, AfterValidator(_beside_file)]


class LocatedError(ValueError):
    """For a model's validator to raise, with the location of the fault below that model."""

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(message)
        self.location = location


def explain(error: ValidationError, model: type[BaseModel]) -> tuple[Location, str]:
    """Where the most telling fault is, and its cause and fix."""
    # A misspelt key is also a missing one, and the misspelling is the better clue.
    return _explain(min(error.errors(), key=lambda e: e["type"] != "extra_forbidden"), model)


def _explain(error: ErrorDetails, model: type[BaseModel]) -> tuple[Location, str]:
    location, value = error["loc"], error["input"]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, LocatedError):
        return (*location, *cause.location), str(cause)
    if error["type"] in ("extra_forbidden", "invalid_key"):
        return location, _unknown_key(str(location[-1]), _keys_at(model, location[:-1]))
    if error["type"] == "missing" and isinstance(value, dict):
        return location[:-1], f"'{location[-1]}' is missing; add it"
    if value is None:
        return location, "has no value; give it one or remove it"
    if cause is not None:
        return location, str(cause)
    if error["type"] in ("model_type", "dict_type"):
        return location, f"{quoted(value)} is not a mapping; write 'key: value', with the space"
    if error["type"] in ("tuple_type", "list_type", "frozen_set_type"):
        return location, f"{quoted(value)} is not a list; write it in [brackets], with commas"
    return location, f"{quoted(value)} will not do; {error['msg'].replace('Input', 'it', 1)}"


def _unknown_key(key: str, known: list[str]) -> str:
    if ":" in key:
        return "unknown key; put a space after the colon"
    if close := difflib.get_close_matches(key.lower(), known, n=1):
        return f"unknown key; did you mean '{close[0]}'?"
    return f"unknown key; the keys here are {', '.join(known)}"


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    fields = _fields(model)
    for part in location:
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
