"""RED with ECN: Floyd and Jacobson, "Random Early Detection Gateways for Congestion Avoidance"."""

from rdctl.model import Link, PerClass
from rdctl.policies import droptail
from rdctl.policies.base import Decision, Load, Policy, Red
from rdctl.policies.fifo.ramps import Ramp


def fitted(ramps: PerClass[Ramp], link: Link, buffer_bytes: int) -> PerClass[Ramp]:
    """Shrunk together if the target's buffer cannot reach them, as on a fast Tofino link."""
    scale = min(8 * buffer_bytes / link.rate_bps / max(ramp.max for ramp in ramps), 1)
    return PerClass(
        *(own.model_copy(update={"min": scale * own.min, "max": scale * own.max}) for own in ramps)
    )


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], state: None
) -> tuple[Decision, None]:
    red = Red(fitted(PerClass(link.red, link.red), link, buffer_bytes), link.red.smoothing)
    return droptail.one_fifo(link, buffer_bytes, red), None


POLICY = Policy("red", decide, uses_k=False, uses_d=False, tables=("rd_red", "rd_shedding"))
