"""What the owner of a switch should know before RD takes its links. It changes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rdcommon.quantities import format_duration, format_rate
from rdctl.model import ETHERNET_HEADER_BYTES, Link
from rdctl.targets.base import Review
from rdctl.targets.tofino import ports, rows, survey
from rdctl.targets.tofino.arithmetic import CHIPS, FCS_BYTES, link_budgets
from rdctl.targets.tofino.bfrt import BfRuntime
from rdctl.targets.tofino.rows import Queue, Site
from rdctl.targets.tofino.settings import QueueChoice, TofinoSettings

PORT_FIELDS = ("$PORT_UP", "$TX_MTU", "$RX_PAUSE_FRAME_EN", "$RX_PFC_EN_MAP")
# A shaper that is this near to the link's rate is not worth a warning.
SAME_RATE_PART = 0.1


def review(bfrt: BfRuntime, settings: TofinoSettings, links: Sequence[Link]) -> Review:
    found = survey.take(bfrt, settings, links)
    if found.problems:
        return Review(found.problems)
    buffers = {port: site.budget_cells * bfrt.chip.cell_bytes for port, site in found.sites.items()}
    return Review((), _warnings(bfrt, settings.queues, links, found), buffers)


def expectation(settings: TofinoSettings, links: Sequence[Link]) -> Review:
    """The buffers that the SDE's default pool gives, on the smaller chip that has these ports."""
    speeds_bps = [ports.speed_bps(ports.wanted(own)) for own in settings.ports.values()]
    fastest_bps = max([0, *speeds_bps, *(link.rate_bps for link in links)])
    chip = next((chip for chip in CHIPS if fastest_bps <= chip.max_speed_bps), CHIPS[-1])
    budgets = link_budgets(links, chip.default_ingress_cells, chip)
    return Review(
        warnings=[f"a {chip.name} with the SDE's default pool"],
        buffers_bytes={port: cells * chip.cell_bytes for port, cells in budgets.items()},
    )


def _warnings(
    bfrt: BfRuntime, choice: QueueChoice, links: Sequence[Link], found: survey.Survey
) -> list[str]:
    """Ports with the same warning share a line."""
    alike = defaultdict(list)
    for link in links:
        site, by_id = found.sites[link.port], found.maps[link.port]
        texts = [*_of_buffer(bfrt, link, site), *_of_queues(bfrt, by_id, site, choice)]
        if link.port in found.present:
            texts += [*_of_port(bfrt, link), *_of_shaper(bfrt, link, site)]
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


def _of_shaper(bfrt: BfRuntime, link: Link, site: Site) -> Iterator[str]:
    """Where RD has set the queues, the shaper is RD's too, at whatever rate it was last given."""
    marks = rows.signature(site.queues)
    if all(rows.holds(found, marks[row_id]) for row_id, found in bfrt.read(marks).items()):
        return
    scheduler = bfrt.read_row(rows.port_row("tm.port.sched_cfg", link.port), "max_rate_enable")
    shaper = bfrt.read_row(rows.port_row("tm.port.sched_shaping", link.port), "unit", "max_rate")
    rate_bps = shaper["max_rate"] * 1000
    in_bits = shaper["unit"] == "BPS"
    if scheduler["max_rate_enable"] and not (
        in_bits and abs(rate_bps / link.rate_bps - 1) < SAME_RATE_PART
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


def _of_queues(
    bfrt: BfRuntime, by_id: Sequence[Queue], site: Site, choice: QueueChoice
) -> Iterator[str]:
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
