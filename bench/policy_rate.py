"""What a frame costs the embedded switch under each policy: `python -m bench.policy_rate`.

The sender cannot outrun the switch, so the metric is the switch's processor time at a fixed rate.
"""

import struct
from collections.abc import Iterator

from bench.metrics import Metric, present
from bench.rig import FLOWS, forwarding, trial, udp_frame
from rdctl.policies import POLICIES
from rdlab.network.scheduling import cpu_s

FRAME_BYTES = 1000
FRAMES_PER_S = 150_000
MCP_SHIM = struct.pack("!IHH", 0xD34D4350, 0, 0xFFFF)


def _frame(policy: str | None, flow: int) -> bytes:
    """A frame that takes the policy's longest path through the pipeline."""
    frame = bytearray(udp_frame(FRAME_BYTES, flow))
    if policy == "mcp":
        frame[42:50] = MCP_SHIM
    elif policy == "tmd":
        # TCP, with the slow-start flag on odd flows.
        frame[23], frame[46] = 6, 0x50 | flow % 2 << 3
    elif policy == "rio":
        frame[15] = 0
    return bytes(frame)


def metrics() -> Iterator[Metric]:
    for policy in (None, *POLICIES):
        frames = [_frame(policy, flow) for flow in range(FLOWS)]
        with forwarding("embedded", policy) as (source, pid):
            before_s = cpu_s(pid)
            sent, passed = trial(source, frames, FRAMES_PER_S)
            used_s = cpu_s(pid) - before_s
        name = policy or "unmanaged"
        yield Metric(f"{name}: processor time a frame", 1e6 * used_s / sent, "us")
        yield Metric(
            f"{name}: lost at {FRAMES_PER_S:,} frames a second", 100 - 100 * passed / sent, "%"
        )


if __name__ == "__main__":
    present(metrics)
