"""The rate to ask of a shaper that adds a fixed overhead to each frame, whatever the link's is.

The right rate depends on the sizes of the frames, which are known only for the last period. So the
shaper rests at the rate that is safe for every size, and is raised only as far as traffic needs.
"""

import math
from typing import NamedTuple

from rdctl.model import ETHERNET_HEADER_BYTES, LEAST_FRAME_BYTES, Link
from rdctl.targets.base import Traits

# The most by which full frames overrun the line, if they follow small ones or the controller stops.
MAX_OVERRUN = 0.05
# What the load may grow by in a period before the shaper holds it back.
HEADROOM = 1.25
# The factor moves in steps, so that the queues are not set again for every ripple.
STEPS = 1024


class Sent(NamedTuple):
    """What a link sent in a second."""

    frames: float = 0.0
    frame_bytes: float = 0.0


def rate_factor(link: Link, traits: Traits, sent: Sent) -> float:
    """The shaper's rate over the link's."""
    shaper_overhead_bytes = traits.shaper_overhead_bytes
    if shaper_overhead_bytes is None:
        return 1.0
    framing = traits.line_framing(link)
    least, full = LEAST_FRAME_BYTES, link.mtu_bytes + ETHERNET_HEADER_BYTES

    def fit(mean_bytes: float) -> float:
        """Takes each frame to be the shortest or full, the mix that a minimum size costs most."""
        part = (mean_bytes - least) / (full - least)
        line_bytes = framing.size(least) + part * (framing.size(full) - framing.size(least))
        return (mean_bytes + shaper_overhead_bytes) / line_bytes

    measured = fit(min(max(sent.frame_bytes / max(sent.frames, 1), least), full))
    needed = 8 * (sent.frame_bytes + sent.frames * shaper_overhead_bytes) / link.rate_bps
    raised = min(measured, HEADROOM * needed, (1 + MAX_OVERRUN) * fit(full))
    return max(math.floor(raised * STEPS) / STEPS, min(fit(least), fit(full)))
