"""Arithmetic that the policies with two queues share."""

from rdctl.model import Link

LEAST_R_FRAMES = 32


def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def r_limit_bytes(link: Link, left_bytes: int, r_part: float) -> int:
    """R's buffer shrinks with its part of the link, within the bytes that D's queue has left.

    The whole buffer at a small rate would hold R for seconds, too long for TCP to follow.
    """
    wanted = max(r_part * link.rate_bps * link.buffer_s / 8, LEAST_R_FRAMES * link.frame_bytes)
    return max(min(int(wanted), left_bytes), 2 * link.tagged_frame_bytes)
