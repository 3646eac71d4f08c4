"""The JSON document behind `rdctl flows`. It goes to the control socket, and nowhere else."""

from collections import Counter
from heapq import nlargest

from rdctl.classify.match import WITH_PORTS
from rdctl.classify.values import PROTOCOLS
from rdctl.loop import attribution
from rdctl.loop.attribution import Counted, End, Host
from rdctl.loop.tally import Tally, total
from rdctl.loop.watch import Findings
from rdctl.model import ShareBy
from rdctl.pipeline.constants import P4
from rdctl.pipeline.samples import Address, FlowKey, Prefix
from rdctl.policies import POLICIES
from rdctl.policies.extension import Json

VERSION = 1
MOST_HOSTS = 20
MOST_SHARERS = 8

PROTOCOL_NAMES = {number: name for name, number in PROTOCOLS.items()}
# As p4src/net/parser.p4 numbers them.
NOT_IP = {1: "arp", 2: "link-control"}


def document(switch: str, findings: Findings, host: Prefix | None) -> Json:
    """With `host`, only its flows are listed. The rest is still of the whole link."""
    link, share_by = findings.subject.link, findings.subject.share_by
    class_names = POLICIES[link.policy].class_names
    flows, others = attribution.attribute(findings)
    strays = attribution.strays(findings)

    def rate_bps(packets: float, size_bytes: float) -> int:
        framing = findings.subject.site.traits.load_framing(link)
        return round(framing.total_bytes(packets, size_bytes) * 8 / findings.span_s)

    def measures(tally: Tally) -> Json:
        return {
            "offered_bps": rate_bps(tally.offered, tally.offered_bytes),
            "rate_bps": rate_bps(tally.sent, tally.sent_bytes),
            "offered_packets": tally.offered,
            "offered_bytes": tally.offered_bytes,
            "packets": tally.sent,
            "bytes": tally.sent_bytes,
            "marks": tally.marks,
            "diverted": tally.diverted,
            "drops": {
                "tail": tally.no_room + tally.overflow,
                "late": tally.late,
                "early": tally.early,
                "flood": tally.policed,
            },
        }

    def flow_json(flow: Counted) -> Json:
        first, *sharers = (_name(key, share_by) for key in _owners(flow.keys, share_by))
        return {
            **first,
            "class": class_names[flow.class_number],
            **measures(flow.tally),
            "shared_with": sharers,
            "stray_packets": round(strays[flow.class_number], 3),
        }

    def host_json(address: Address, own: Host) -> Json:
        return {
            "address": str(address),
            "offered_bps": rate_bps(own.offered, own.offered_bytes),
            "offered_packets": round(own.offered),
            "dropped_packets": round(own.dropped),
            "flows": own.flows,
            "estimated": own.is_estimate,
        }

    def heaviest(end: End) -> list[Json]:
        found = attribution.hosts(flows, others, end).items()
        return [host_json(*each) for each in nlargest(MOST_HOSTS, found, key=_host_bytes)]

    listed = [flow for flow in flows if not host or any(key.involves(host) for key in flow.keys)]
    listed.sort(key=lambda flow: flow.tally.offered_bytes, reverse=True)
    return {
        "version": VERSION,
        "switch": switch,
        "port": link.port,
        "policy": link.policy,
        "share_by": share_by,
        "host": host and str(host),
        "seconds": round(findings.span_s, 6),
        "total": measures(total(each.tally for each in (*flows, *others))),
        "flows": [flow_json(flow) for flow in listed],
        "others": [{"class": class_names[n], **measures(tally)} for n, tally, _ in others],
        "sources": heaviest("source"),
        "destinations": heaviest("destination"),
    }


def _host_bytes(item: tuple[Address, Host]) -> float:
    return item[1].offered_bytes


def _owners(keys: Counter[FlowKey], share_by: ShareBy) -> list[FlowKey]:
    """The flows or hosts that have one hash, the most often sampled first."""
    owners: Counter[FlowKey] = Counter()
    for key, times in keys.items():
        form = key.form & ~P4["RD_FORM_TEID"]
        match share_by:
            case "flow":
                owners[key] += times
            case "source":
                owners[FlowKey(form, key.source, 0, 0, 0)] += times
            case "destination":
                owners[FlowKey(form, 0, key.destination, 0, 0)] += times
    return [key for key, _ in owners.most_common(1 + MOST_SHARERS)]


def _name(key: FlowKey, share_by: ShareBy) -> Json:
    """Only the fields that the key has."""
    if not (addresses := key.addresses):
        return {"protocol": NOT_IP.get(key.ports, "not-ip")}
    name: Json = {"source": str(addresses[0]), "destination": str(addresses[1])}
    if share_by != "flow":
        return {share_by: name[share_by]}
    name["protocol"] = PROTOCOL_NAMES.get(key.protocol, str(key.protocol))
    if key.form & P4["RD_FORM_TEID"]:
        name["teid"] = key.ports
    elif key.ports and key.protocol in WITH_PORTS:
        name["source_port"], name["destination_port"] = divmod(key.ports, 1 << 16)
    elif key.ports:
        name["flow_label"] = key.ports
    return name
