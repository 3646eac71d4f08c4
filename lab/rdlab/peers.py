"""Linux's own queue managers, which a link can run in place of one of the controller's policies."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

from rdcommon.errors import quoted
from rdctl.policies import POLICIES


@dataclass(frozen=True)
class Peer:
    """A Linux qdisc to compare with. It runs with the kernel's defaults, except for `options`."""

    options: str = ""
    shapes: bool = False
    """Whether it shapes to the link's rate itself, with `bandwidth`. The others sit under HTB."""
    l4s: bool = False
    """Whether ECT(1), and not a DSCP, selects its low-latency queue."""


PEERS = {
    "fq_codel": Peer(),
    # CAKE's default also shares between hosts, and one lab host stands for many.
    "cake": Peer("flows", shapes=True),
    "dualpi2": Peer(l4s=True),
}


def check_policy(name: str) -> str:
    """Returns `name`, or raises ValueError if neither the controller nor Linux has that policy."""
    if name not in POLICIES and name not in PEERS:
        known = ", ".join([*POLICIES, *PEERS])
        raise ValueError(f"{quoted(name)} is not a policy; choose from {known}")
    return name


Policy = Annotated[str, AfterValidator(check_policy)]
