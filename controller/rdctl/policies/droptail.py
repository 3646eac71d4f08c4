"""One FIFO for both classes: the baseline. The classes are still counted apart."""

from rdctl.model import Link, PerClass
from rdctl.policies.base import Decision, Load, Policy, QueueSettings

# A flooded frame is queued before its egress port is known, so it can still reach D's queue.
FLOODED_WEIGHT = 0.1


def decide(
    link: Link, buffer_bytes: int, load: PerClass[Load], state: None
) -> tuple[Decision, None]:
    return one_fifo(link, buffer_bytes), None


def one_fifo(link: Link, buffer_bytes: int) -> Decision:
    flooded_bytes = max(link.frame_bytes * 2, int(buffer_bytes * FLOODED_WEIGHT))
    queues = PerClass(
        R=QueueSettings(1 - FLOODED_WEIGHT, buffer_bytes),
        D=QueueSettings(FLOODED_WEIGHT, flooded_bytes),
    )
    return Decision(queues, PerClass(link.rate_bps, link.rate_bps), one_queue=True)


POLICY = Policy("droptail", decide, uses_k=False, uses_d=False)
