"""RED with IN and OUT: section 2.1 of Fang, "TCP mechanisms for Diff-Serv Architecture"."""

from rdctl.model import Link, PerClass
from rdctl.policies import droptail, red
from rdctl.policies.base import Decision, Load, Policy, Red


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], state: None
) -> tuple[Decision, None]:
    ramps = red.fitted(PerClass(link.rio.out, link.rio.in_), link, buffer_bytes)
    rio = Red(ramps, link.rio.smoothing, by_tag=True)
    return droptail.one_fifo(link, buffer_bytes, rio), None


POLICY = Policy(
    "rio",
    decide,
    uses_k=False,
    uses_d=False,
    tables=(*red.POLICY.tables, "rd_sorting", "rd_profiles"),
    class_names=PerClass("OUT", "IN"),
)
