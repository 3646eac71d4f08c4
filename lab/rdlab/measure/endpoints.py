"""Installs the eBPF programs and tc filters that a case's hosts need."""

from contextlib import ExitStack

from rdcommon import iproute
from rdhost import markers
from rdhost.controls import private
from rdhost.traffic.plan import ECT1
from rdlab.experiment import controls
from rdlab.experiment.case import Case
from rdlab.experiment.flows import Traffic
from rdlab.network import qdiscs
from rdlab.network.lab import Lab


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
