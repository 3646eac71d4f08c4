"""One stream of each class from the chip's packet generator. Every call blocks.

File names in comments are those of the SDE's bf-drivers, and of its example tna_pktgen.
"""

import math
import struct
from functools import partial
from ipaddress import IPv4Address

from rdcommon.errors import UserError
from rdctl.model import D_DSCPS, ETHERNET_HEADER_BYTES, PerClass
from rdctl.targets.tofino.arithmetic import FCS_BYTES, GAP_BYTES, TOFINO2
from rdctl.targets.tofino.bfrt import ALL_PIPES, BfRuntime
from rdctl.targets.tofino.rows import RowId, Value
from rdctl.targets.tofino.selftest.undo import Journal
from rdctl.targets.tofino.settings import PIPE_SHIFT

APPS = PerClass(R=6, D=7)
DSCPS = PerClass(R=0, D=D_DSCPS[-1])
# The chip puts a header of its own first, which the program takes for the destination address.
HEADER_BYTES = 6
TEMPLATE_BYTES = 1536
PACKETS_A_BATCH = 1 << 14
# From the range that RFC 2544 sets aside for tests.
SOURCE, DESTINATION = IPv4Address("198.18.0.1"), IPv4Address("198.19.0.1")


def template(dscp: int, frame_bytes: int) -> bytes:
    """A UDP frame without its destination address. No host sees it, so it has no checksums."""
    size = frame_bytes - ETHERNET_HEADER_BYTES
    ethernet = bytes.fromhex("020000000001 0800")
    ipv4 = struct.pack("!BBH4xBB2x", 0x45, dscp << 2, size, 1, 17)
    udp = struct.pack("!HHH2x", 1024 + dscp, 9, size - 20)
    return (ethernet + ipv4 + SOURCE.packed + DESTINATION.packed + udp).ljust(TEMPLATE_BYTES, b"\0")


class Generator:
    """That of one pipe. It must not be in use."""

    def __init__(self, bfrt: BfRuntime, pipe: int) -> None:
        assert isinstance(bfrt, Journal)
        self.port = pipe << PIPE_SHIFT | bfrt.chip.generator_port
        self._pipe = pipe
        port_row = RowId("pktgen.port_cfg", ALL_PIPES, (("dev_port", self.port),))
        apps = bfrt.read({self._app(number): () for number in APPS})
        in_use = bfrt.read_row(port_row, "pktgen_enable")["pktgen_enable"]
        if in_use or any(app["app_enable"] for app in apps.values()):
            raise UserError(
                f"the packet generator of pipe {pipe} is in use; "
                "choose a port in another pipe, or send your own traffic with --traffic-from"
            )
        bfrt.write({port_row: {"pktgen_enable": True}})
        for row_id, app in apps.items():
            bfrt.steps.append(partial(_restore, row_id=row_id, app=app))

    def start(self, bfrt: BfRuntime, frame_bytes: int, rate_bps: float, span_s: float) -> None:
        """Each stream is a fixed number of frames, so it ends even if this process does not."""
        gap_s = (frame_bytes + FCS_BYTES + GAP_BYTES) * 8 / rate_bps
        batches = math.ceil(span_s / gap_s / PACKETS_A_BATCH)
        local_port = bfrt.chip.generator_port
        for rank, (number, dscp) in enumerate(zip(APPS, DSCPS, strict=True)):
            offset = rank * TEMPLATE_BYTES
            place = (("pkt_buffer_offset", offset), ("pkt_buffer_size", TEMPLATE_BYTES))
            buffer_row = RowId("pktgen.pkt_buffer", self._pipe, place)
            bfrt.write({buffer_row: {"buffer": [*template(dscp, frame_bytes)]}})
            app: dict[str, Value] = {
                "timer_nanosec": 1000,
                "pkt_len": frame_bytes - HEADER_BYTES,
                "pkt_buffer_offset": offset,
                "pipe_local_source_port": local_port,
                # Both count from zero.
                "batch_count_cfg": batches - 1,
                "packets_per_batch_cfg": math.ceil(span_s / gap_s / batches) - 1,
                "ipg": round(gap_s * 1e9),
                "ibg": round(gap_s * 1e9),
                "app_enable": True,
            }
            if bfrt.chip is TOFINO2:
                app["assigned_chnl_id"] = local_port
            BfRuntime.write(bfrt, {self._app(number, "trigger_timer_one_shot"): app})

    def stop(self, bfrt: BfRuntime) -> None:
        BfRuntime.write(bfrt, {self._app(number): {"app_enable": False} for number in APPS})

    def _app(self, number: int, trigger: str | None = None) -> RowId:
        return RowId("pktgen.app_cfg", self._pipe, (("app_id", number),), trigger)


def _restore(bfrt: BfRuntime, row_id: RowId, app: dict[str, Value]) -> None:
    """The SDE refuses a length of zero, so an application that was never set up is only stopped."""
    BfRuntime.write(bfrt, {row_id: {"app_enable": False}})
    if app["pkt_len"]:
        fields = {name: app[name] for name in app.keys() - {"action_name", "is_default_entry"}}
        BfRuntime.write(bfrt, {row_id._replace(action=str(app["action_name"])): fields})
