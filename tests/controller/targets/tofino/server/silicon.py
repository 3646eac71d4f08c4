"""Each chip's defaults, and what the SDE makes of a setting on its way to the registers."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Silicon:
    """From traffic_mgr/init and traffic_mgr/hw_intf."""

    prefix: str
    cell_bytes: int
    ports_per_group: int
    queues_per_port: int
    queue_ids: int
    ingress_pool_cells: int
    guaranteed_cells: int
    pool_max_cells: int
    shaper_hz: float
    rate_bits: int
    burst_bits: int
    top_burst_exponent: int
    generator_port: int

    def rate_kbps(self, asked_kbps, provisioning):
        """A shaper stores bytes for each 80 clocks, as a mantissa over a power of two."""
        step_kbps = 8 * self.shaper_hz / 80 / 1000
        for _ in range(15):
            if asked_kbps / step_kbps < 1 << (self.rate_bits - 1):
                step_kbps /= 2
        # Only Tofino 1 heeds `provisioning`, and it takes LOWER for the nearest.
        nearest = self.prefix == "tf1" and provisioning != "UPPER"
        steps = (round if nearest else math.ceil)(asked_kbps / step_kbps)
        return int(steps * step_kbps) if steps < 1 << self.rate_bits else 0

    def burst_bytes(self, asked_bytes):
        """It is rounded down, and wraps if it is too large."""
        exponent = min(max(asked_bytes.bit_length() - self.burst_bits, 0), self.top_burst_exponent)
        return (asked_bytes >> exponent) % (1 << self.burst_bits) << exponent

    @staticmethod
    def hysteresis_cells(asked_cells):
        """What is in force. A read returns what was asked."""
        return max(asked_cells // 8, 4) * 8


SILICON = {
    "tf1": Silicon("tf1", 80, 4, 8, 32, 89_440, 20, 13, 1.22e9, 10, 4, 12, 68),
    "tf2": Silicon("tf2", 176, 8, 16, 128, 80_664, 36, 43, 1e9, 12, 8, 15, 6),
}
