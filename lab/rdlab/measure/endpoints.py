"""Sets up a case's hosts: their TCP, access links, eBPF programs and tc filters."""

from contextlib import ExitStack

from rdcommon import iproute
from rdhost import markers
from rdhost.controls import private
from rdhost.traffic.plan import ECT1
from rdlab.experiment import controls
from rdlab.experiment.case import Case
from rdlab.experiment.flows import Traffic
from rdlab.network import netns, qdiscs
from rdlab.network.lab import Lab

# Of the route that the kernel makes for an address, by IP version.
ROUTE_METRICS = {4: 0, 6: 256}


def load_controls(case: Case, stack: ExitStack) -> dict[str, str]:
    """Loads each of rdhost's controls with its options, and returns each group's private name."""
    loaded: dict[str, str] = {}
    names = {}
    for name, group in case.groups.items():
        if controls.is_rdhost_control(group):
            control, options = str(controls.tcp(group).cc), controls.options(group)
            if (key := f"{control} {options}") not in loaded:
                loaded[key] = stack.enter_context(private(control, options))
            names[name] = loaded[key]
    return names


def configure_tcp(case: Case, lab: Lab) -> None:
    """Applies the case's TCP settings to every host. Linux keeps most of them in the route."""
    scenario = case.scenario
    options = [
        f"{option} {value}"
        for option, value in (
            ("initcwnd", scenario.initial_window),
            ("quickack", int(scenario.delayed_acks is False)),
            ("rto_min", scenario.min_rto and f"{scenario.min_rto * 1000:.0f}ms"),
        )
        if value
    ]
    ipv6 = any(group.ipv6 for group in case.groups.values())
    for name, host in lab.hosts.items():
        with lab.inside(name):
            if scenario.sack is not None:
                netns.sysctl({"ipv4/tcp_sack": int(scenario.sack)})
            if options:
                lines = (
                    f"route change {own.network} dev eth0 metric {ROUTE_METRICS[own.version]} "
                    + " ".join(options)
                    for own in host.interfaces(ipv6)
                )
                iproute.batch("ip", lines)


def shape_access(traffic: Traffic, lab: Lab) -> None:
    """Gives each flow an access link of its own, at its sender."""
    if not (rate_bps := traffic.case.scenario.access_rate):
        return
    ports: dict[str, set[int]] = {}
    for flow in traffic.flows:
        ports.setdefault(str(traffic.case.groups[flow.group].source), set()).add(flow.port)
    for host, own in ports.items():
        with lab.inside(host):
            # TCP would otherwise hand the shaper several segments as one packet.
            iproute.batch("ip", ["link set eth0 gso_max_segs 1"])
            iproute.batch("tc", qdiscs.access("eth0", rate_bps, sorted(own)))


def attach_markers(case: Case, lab: Lab) -> None:
    """Attaches the eBPF markers. They are removed along with the hosts' interfaces."""
    for host, marker in sorted(set().union(*map(controls.markers, case.groups.values()))):
        with lab.inside(host):
            markers.attach(marker, ["eth0"])


def rewrite_ecn(traffic: Traffic, lab: Lab) -> None:
    """Makes the hosts send ECT(1) for the TCP groups that ask for it."""
    spans: dict[str, list[range]] = {}
    for name, group in traffic.case.groups.items():
        if controls.tcp(group).codepoint == ECT1:
            first = min(flow.port for flow in traffic.flows if flow.group == name)
            spans.setdefault(str(group.source), []).append(range(first, first + group.count))
    for host, ports in spans.items():
        with lab.inside(host):
            iproute.batch("tc", qdiscs.ect1("eth0", ports))
