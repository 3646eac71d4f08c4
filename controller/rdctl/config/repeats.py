"""Finds what a file lists twice."""

from collections.abc import Hashable, Iterator
from typing import Any

from pydantic import (
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from rdcommon.sections import LocatedError, Location


def first_repeat(items: Iterator[tuple[Location, Hashable]]) -> tuple[Location, Hashable] | None:
    seen = set()
    for location, item in items:
        if item in seen:
            return location, item
        seen.add(item)
    return None


def distinct_keys(kind: str) -> WrapValidator:
    """Refuses two spellings of one key, of which the last would silently win."""

    def check(written: Any, convert: ValidatorFunctionWrapHandler) -> Any:
        converted = convert(written)
        if len(converted) < len(written):
            keys = (([key], next(iter(convert({key: value})))) for key, value in written.items())
            if repeat := first_repeat(keys):
                raise LocatedError(repeat[0], f"this {kind} is listed twice; keep one")
        return converted

    return WrapValidator(check)
