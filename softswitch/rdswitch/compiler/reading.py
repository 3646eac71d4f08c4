"""Reading a pipeline's JSON without trusting it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rdcommon.errors import UserError, quoted

Json = Any

MAX_WIDTH = 128


class PipelineError(UserError):
    """A pipeline that is malformed, or outside the subset that this switch runs."""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Adds the location to a PipelineError, and to the Python errors that malformed JSON causes."""
    try:
        yield
    except PipelineError as error:
        raise PipelineError(f"{where}: {error}") from None
    except KeyError as error:
        raise PipelineError(f"{where}: {quoted(error.args[0])} is missing") from None
    except RecursionError:
        raise PipelineError(f"{where}: nested too deeply") from None
    except (TypeError, ValueError, IndexError, AttributeError) as error:
        raise PipelineError(f"{where}: not as p4c writes it: {quoted(str(error))}") from None


def named(kind: str, item: Json) -> str:
    """A location such as "table 'fdb' (main.p4:12)"."""
    with located(kind):
        where = f"{kind} {quoted(item['name'])}"
        source = item.get("source_info") or {}
        if "filename" in source and "line" in source:
            file = str(source["filename"]).rpartition("/")[2]
            where += f" ({quoted(file)[1:-1]}:{quoted(source['line'])})"
    return where


def unsupported(what: str) -> PipelineError:
    return PipelineError(f"the embedded switch does not support {what}; use BMv2 for this program")


def integer(value: Json, what: str, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise PipelineError(f"{what} must be from {low} to {high}, not {quoted(value)}")
    return value


def bit_width(value: Json) -> int:
    if value == "*":
        raise unsupported("varbit fields")
    if type(value) is int and value > MAX_WIDTH:
        raise unsupported(f"values wider than {MAX_WIDTH} bits")
    return integer(value, "a width", 0, MAX_WIDTH)


def hexadecimal(text: Json) -> int:
    if not isinstance(text, str) or len(text) > 1024:
        raise PipelineError(f"{quoted(text)} is not a hexadecimal number")
    # p4c writes a constant of width 0 with no digits.
    return 0 if text == "0x" else int(text, 16)


def find[K, V](known: Mapping[K, V], key: K, kind: str) -> V:
    if key not in known:
        raise PipelineError(f"there is no {kind} {quoted(key)}")
    return known[key]


def index_by(items: Iterable[Json], key: str, kind: str) -> dict[Json, Json]:
    indexed = {}
    for item in items:
        if item[key] in indexed:
            raise PipelineError(f"{kind} {quoted(item[key])} is defined twice")
        indexed[item[key]] = item
    return indexed
