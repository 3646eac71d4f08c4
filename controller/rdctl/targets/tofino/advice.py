"""What the owner of a switch should know before RD takes its links. It changes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rdcommon.quantities import format_duration, format_rate
from rdctl.model import ETHERNET_HEADER_BYTES, Link
from rdctl.targets.tofino import ports, rows, survey
from rdctl.targets.tofino.arithmetic import FCS_BYTES
from rdctl.targets.tofino.bfrt import BfRuntime
from rdctl.targets.tofino.rows import Site
from rdctl.targets.tofino.settings import QueueChoice, TofinoSettings

PORT_FIELDS = ("$PORT_UP", "$TX_MTU", "$RX_PAUSE_FRAME_EN", "$RX_PFC_EN_MAP")
# The controller moves a shaper by less than this, to make up for drops in egress.
OWN_SHAPER_PART = 0.1


def warnings(bfrt: BfRuntime, settings: TofinoSettings, links: Sequence[Link]) -> list[str]:
    """Ports with the same warning share a line."""
    found = survey.take(bfrt, settings, links)
    alike = defaultdict(list)
    for link in links:
        if site := found.sites.get(link.port):
            texts = [*_of_buffer(bfrt, link, site), *_of_queues(bfrt, link, site, settings.queues)]
            if link.port in found.present:
                texts += [*_of_port(bfrt, link), *_of_shaper(bfrt, link)]
            for text in texts:
                alike[text].append(str(link.port))
    return [
        f"port{'s' * (len(numbers) > 1)} {', '.join(numbers)}: {text}"
        for text, numbers in alike.items()
    ]


def _of_port(bfrt: BfRuntime, link: Link) -> Iterator[str]:
    port = bfrt.read_row(ports.row(link.port), *PORT_FIELDS)
    if not port["$PORT_UP"]:
        yield "the port is down; RD will serve it once it is up"
    if port["$TX_MTU"] < link.mtu_bytes + ETHERNET_HEADER_BYTES + FCS_BYTES:
        yield f"the port sends frames of at most {port['$TX_MTU']} bytes; lower the link's mtu"
    if port["$RX_PAUSE_FRAME_EN"] or port["$RX_PFC_EN_MAP"]:
        yield "the port obeys pause frames, and D packets that a pause holds past d are dropped"


def _of_shaper(bfrt: BfRuntime, link: Link) -> Iterator[str]:
    scheduler = bfrt.read_row(rows.port_row("tm.port.sched_cfg", link.port), "max_rate_enable")
    shaper = bfrt.read_row(rows.port_row("tm.port.sched_shaping", link.port), "unit", "max_rate")
    rate_bps = shaper["max_rate"] * 1000
    in_bits = shaper["unit"] == "BPS"
    if scheduler["max_rate_enable"] and not (
        in_bits and abs(rate_bps / link.rate_bps - 1) < OWN_SHAPER_PART
    ):
        rate = format_rate(rate_bps, 3) if in_bits else f"{shaper['max_rate']} packets a second"
        yield f"the port is shaped to {rate}, which the link's rate will replace"


def _of_buffer(bfrt: BfRuntime, link: Link, site: Site) -> Iterator[str]:
    buffer_s = site.budget_cells * bfrt.chip.cell_bytes * 8 / link.rate_bps
    if buffer_s < min(link.d_s, link.buffer_s):
        yield (
            f"the buffer holds {format_duration(buffer_s, 2)}, which is less than d, so R waits "
            "little longer than D; enlarge IG_APP_POOL_0 in tm.pool.cfg if R needs more"
        )


def _of_queues(bfrt: BfRuntime, link: Link, site: Site, choice: QueueChoice) -> Iterator[str]:
    by_id = survey.queue_maps(bfrt, [link.port])[link.port]
    others = {
        queue.row("tm.queue.sched_cfg"): by_id.index(queue)
        for queue in by_id
        if queue not in site.queues
    }
    found = bfrt.read(dict.fromkeys(others, ("max_priority", "min_rate_enable")))
    higher = [rows.priority_name(priority) for priority in range(choice.priority + 1, 8)]
    for row_id, queue_id in others.items():
        if found[row_id]["max_priority"] in higher and not found[row_id]["min_rate_enable"]:
            yield (
                f"queue {queue_id} has a higher priority than RD's, but D's guaranteed rate is "
                "served before it; give it a minimum rate if it must never wait"
            )
