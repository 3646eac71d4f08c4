"""The line that a link feeds."""

from rdctl.model import Framing

ETHERNET, DOCSIS, PPPOE = Framing(24, 84), Framing(4, 64), Framing(32, 84)
MIXES = {"small": [60], "full": [1514], "mixed": [60] * 7 + [590] * 4 + [1514]}


def line_waits_s(departures, rate_bps, framing):
    """How long each frame waits for a line that it reaches as the switch starts to send it."""
    free_s = 0
    for left in departures:
        at_s = left.start_ns / 1e9
        yield max(free_s - at_s, 0)
        free_s = max(free_s, at_s) + framing.size(len(left.frame)) * 8 / rate_bps
