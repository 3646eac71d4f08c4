"""A link's `overhead` and `mpu`. They have the names and the meaning that they have in tc-cake."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field, PlainValidator, WithJsonSchema

from rdcommon.errors import quoted
from rdcommon.fields import NotBoolean
from rdctl.model import ETHERNET_HEADER_BYTES, VLAN_TAG_BYTES, Framing, Link
from rdctl.pipeline.costs import FRAMINGS

MAX_BYTES = 256
# The overhead, counted from the end of the Ethernet header, and the mpu.
NAMES = {"raw": (14, 0), "ethernet": (38, 84), "docsis": (18, 64), "pppoe": (46, 84)}
TAG = "ether-vlan"

# CAKE's other keywords are not a sum of bytes for each frame.
_PTM = {"pppoe-ptm": 30, "bridged-ptm": 22}
_ATM = r"atm|conservative|(pppoa|pppoe|bridged|ipoa)-(vcmux|llc|llcsnap)"


def _parse_overhead(value: object) -> int | str:
    words = str(value).lower().replace(",", " ").split()
    text = " ".join(words)
    if re.fullmatch(r"-?[0-9]{1,9}", text):
        if not 0 <= int(text) <= MAX_BYTES:
            raise ValueError(f"overhead must be from 0 to {MAX_BYTES} bytes, not {text}")
        return int(text)
    if words and words[0] in NAMES and words[1:] in ([], [TAG], [TAG, TAG]):
        return text
    if text in _PTM:
        raise ValueError(
            f"{text} also codes 64 bytes as 65; write {_PTM[text]}, "
            "and give 64/65 of the line's rate as the rate"
        )
    if any(re.fullmatch(_ATM, word) for word in words):
        raise ValueError("ATM's cells cannot be counted; write 96, and 48/53 of the line's rate")
    raise ValueError(
        f"{quoted(value)} is not an overhead; write a number of bytes, or one of "
        f"{', '.join(NAMES)}, followed by {TAG} for each tag that the line adds"
    )


Overhead = Annotated[
    int | str,
    PlainValidator(_parse_overhead),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "integer", "minimum": 0, "maximum": MAX_BYTES},
                {"type": "string", "examples": [*NAMES, f"pppoe {TAG}"]},
            ]
        }
    ),
]
Mpu = Annotated[int, Field(ge=0, le=MAX_BYTES), NotBoolean]


def make_framing(overhead: int | str | None, mpu: int | None, usual: str) -> Framing | None:
    """`usual` is the target's overhead, which an `mpu` alone leaves in force."""
    if overhead is None and mpu is None:
        return None
    if isinstance(overhead, int):
        overhead_bytes, least_bytes = overhead, 0
    else:
        name, *tags = (overhead or usual).split()
        overhead_bytes, least_bytes = NAMES[name]
        overhead_bytes += VLAN_TAG_BYTES * len(tags)
    return Framing(overhead_bytes - ETHERNET_HEADER_BYTES, least_bytes if mpu is None else mpu)


def format_framing(framing: Framing | None) -> str:
    """In the words of tc-cake."""
    if framing is None:
        return "default"
    return f"overhead {framing.packet_overhead_bytes} mpu {framing.least_bytes}"


def excess_framing(links: Iterable[Link]) -> tuple[int, str] | None:
    """The port of the first link whose framing is one too many for its switch, and the fault."""
    seen: dict[Framing | None, None] = {}
    for link in links:
        if link.framing not in seen and len(seen) == FRAMINGS:
            return link.port, (
                f"a switch's links can have {FRAMINGS} different pairs of overhead and mpu; "
                f"give this link one of the others: {', '.join(map(format_framing, seen))}"
            )
        seen[link.framing] = None
    return None
