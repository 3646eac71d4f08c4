"""The spare port on which the self-test runs. Every call blocks."""

from typing import NamedTuple

from rdcommon.errors import UserError
from rdctl.targets.tofino import ports
from rdctl.targets.tofino.bfrt import BfRuntime
from rdctl.targets.tofino.settings import TofinoSettings

NOT_LOOPED = "BF_LPBK_NONE"


class Sent(NamedTuple):
    """By the MAC's own counters, which include the FCS."""

    frames: int
    octets: int


def prepare(bfrt: BfRuntime, settings: TofinoSettings, port: int, *, loop: bool) -> float:
    """Enable the port, with `loop` turned back on itself in the MAC, and return its speed."""
    row = ports.row(port)
    if port not in ports.existing(bfrt):
        if port not in settings.ports:
            raise UserError(
                f"port {port} has not been added; add it, or give its speed under tofino.ports"
            )
        disabled = {**ports.wanted(settings.ports[port]), "$PORT_ENABLE": False}
        bfrt.write({row: disabled}, "entry_add")
    found = bfrt.read_row(row, "$SPEED", "$PORT_UP", "$PORT_ENABLE", "$LOOPBACK_MODE")
    if loop and found["$LOOPBACK_MODE"] == NOT_LOOPED:
        if found["$PORT_UP"]:
            raise UserError(
                f"port {port} is up, so it may be carrying traffic; disable it, or choose another"
            )
        bfrt.write({row: {"$PORT_ENABLE": False}})
        bfrt.write({row: {"$LOOPBACK_MODE": "BF_LPBK_MAC_NEAR"}})
        found["$PORT_ENABLE"] = False
    if not found["$PORT_ENABLE"]:
        bfrt.write({row: {"$PORT_ENABLE": True}})
    return ports.speed_bps(found)


def is_up(bfrt: BfRuntime, port: int) -> bool:
    return bool(bfrt.read_row(ports.row(port), "$PORT_UP")["$PORT_UP"])


def sent(bfrt: BfRuntime, port: int) -> Sent:
    names = ("$FramesTransmittedAll", "$OctetsTransmittedTotal")
    found = bfrt.read_row(ports.row(port, "$PORT_STAT"), *names)
    return Sent(*(found[name] for name in names))
