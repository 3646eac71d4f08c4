"""The JSON that describes ports, wires and queues, and its checks."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from rdcommon.errors import UserError, quoted

LAST_PORT = 510
"""v1model's ports have nine bits, and 511 drops."""
MAX_JSON_BYTES = 32 << 20
_MAX_RATE_BPS = 1e13
_MAX_DELAY_S = 60
_MAX_BYTES = 1e10
_MAX_RING_FRAMES = 1 << 16


class Emulation(NamedTuple):
    """What happens to the frames that a port sends. A rate of 0 is unlimited."""

    rate_bps: float = 0
    delay_s: float = 0
    loss: float = 0
    flow_delays_s: Mapping[int, float] = {}
    ring_frames: int = 0
    """What the port's receive ring holds, or 0 for the default."""


class QueueSettings(NamedTuple):
    weight: float
    limit_bytes: float
    guaranteed_bps: float = 0
    burst_bytes: float = 0


class PortQueues(NamedTuple):
    rate_bps: float
    queues: tuple[QueueSettings, ...]


class WireEnd(NamedTuple):
    interface: str
    emulation: Emulation


def parse_json(data: bytes) -> Any:
    """Any JSON document that the switch is given."""
    if len(data) > MAX_JSON_BYTES:
        raise UserError(f"larger than the limit of {MAX_JSON_BYTES >> 20} MiB")
    try:
        return json.loads(data, object_pairs_hook=_without_duplicates)
    except RecursionError:
        raise UserError("not usable JSON: nested too deeply") from None
    except ValueError as error:
        raise UserError(f"not JSON: {error}") from None


def parse_port(text: object, where: str) -> int:
    return _key(text, where, LAST_PORT)


def parse_ports(document: object) -> dict[int, Emulation]:
    """{"PORT": EMULATION}"""
    return {
        parse_port(port, "port"): _emulation(value, f"port {port}")
        for port, value in _mapping(document, "the top level").items()
    }


def parse_wires(document: object) -> list[WireEnd]:
    """{"wires": [[END, END], ...]}. Ends 2n and 2n + 1 of the result are joined."""
    wires = _object(document, "the top level", ["wires"], ["wires"])["wires"]
    if not isinstance(wires, list):
        raise UserError("wires: expected a list of pairs")
    ends = []
    for index, wire in enumerate(wires):
        for side, end in enumerate(_pair(wire, f"wires[{index}]")):
            where = f"wires[{index}][{side}]"
            values = dict(_object(end, where, ["interface", *Emulation._fields], ["interface"]))
            name = values.pop("interface")
            if not isinstance(name, str):
                raise UserError(f"{where}: interface must be a name, not {quoted(name)}")
            ends.append(WireEnd(name, _emulation(values, where)))
    return ends


def parse_queues(document: object) -> dict[int, PortQueues | None]:
    """The request of Queues/Set. A port that is null goes back to being a FIFO."""
    ports = _object(document, "the request", ["ports"], ["ports"])["ports"]
    return {
        parse_port(port, "port"): None if value is None else _port_queues(value, f"port {port}")
        for port, value in _mapping(ports, "ports").items()
    }


def _port_queues(value: object, where: str) -> PortQueues:
    port = _object(value, where, PortQueues._fields, ["queues"])
    queues = []
    for index, item in enumerate(_pair(port["queues"], f"{where}: queues")):
        place = f"{where}: queue {index}"
        queue = _object(item, place, QueueSettings._fields, ["weight", "limit_bytes"])
        highest = (1e9, _MAX_BYTES, _MAX_RATE_BPS, _MAX_BYTES)
        values = (
            _number(queue.get(key, 0), f"{place}: {key}", high)
            for key, high in zip(QueueSettings._fields, highest, strict=True)
        )
        queues.append(QueueSettings(*values))
    return PortQueues(_rate(port, where), tuple(queues))


def _emulation(value: object, where: str) -> Emulation:
    port = _object(value, where, Emulation._fields)
    flows = f"{where}: flow_delays_s"
    delay_s = _number(port.get("delay_s", 0), f"{where}: delay_s", _MAX_DELAY_S)
    return Emulation(
        _rate(port, where),
        delay_s,
        _number(port.get("loss", 0), f"{where}: loss", 1),
        {
            _key(flow, flows, 65535): _number(more_s, f"{flows}: {flow}", _MAX_DELAY_S, -delay_s)
            for flow, more_s in _mapping(port.get("flow_delays_s", {}), flows).items()
        },
        int(_number(port.get("ring_frames", 0), f"{where}: ring_frames", _MAX_RING_FRAMES)),
    )


def _rate(port: Mapping[str, object], where: str) -> float:
    rate_bps = _number(port.get("rate_bps", 0), f"{where}: rate_bps", _MAX_RATE_BPS)
    if 0 < rate_bps < 1:
        raise UserError(f"{where}: rate_bps must be at least 1, or 0 for unlimited")
    return rate_bps


def _number(value: object, where: str, high: float, low: float = 0) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise UserError(
            f"{where} must be a number from {low + 0:g} to {high:g}, not {quoted(value)}"
        )
    return value


def _key(value: object, where: str, high: int) -> int:
    text = str(value)
    if not (text.isdecimal() and len(text) < 10 and int(text) <= high):
        raise UserError(f"{where}: {quoted(value)} is not a whole number from 0 to {high}")
    return int(text)


def _pair(value: object, where: str) -> list[object]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise UserError(f"{where}: expected a list of two, not {quoted(value)}")
    return list(value)


def _mapping(value: object, where: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise UserError(f"{where}: expected an object, not {quoted(value)}")
    return value


def _object(
    value: object, where: str, known: Collection[str], required: Collection[str] = ()
) -> Mapping[str, Any]:
    mapping = _mapping(value, where)
    for key in mapping:
        if key not in known:
            raise UserError(f"{where}: unknown key {quoted(key)}; use {', '.join(known)}")
    for key in required:
        if key not in mapping:
            raise UserError(f"{where}: {key} is missing")
    return mapping


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise UserError(f"the key {quoted(key)} appears twice in one object")
    return mapping
