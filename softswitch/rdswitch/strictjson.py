"""Parses the JSON that the switch is given, within a size limit and without duplicate keys."""

import json
from collections import Counter
from typing import Any

from rdcommon.errors import UserError, quoted

MAX_JSON_BYTES = 32 << 20


def parse_json(data: bytes) -> Any:
    if len(data) > MAX_JSON_BYTES:
        raise UserError(f"larger than the limit of {MAX_JSON_BYTES >> 20} MiB")
    try:
        return json.loads(data, object_pairs_hook=_without_duplicates)
    except RecursionError:
        raise UserError("not usable JSON: nested too deeply") from None
    except ValueError as error:
        raise UserError(f"not JSON: {error}") from None


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise UserError(f"the key {quoted(key)} appears twice in one object")
    return mapping
