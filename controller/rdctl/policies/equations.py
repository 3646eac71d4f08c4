"""The equations of Podlesny, "Networking Mechanisms for Delay-Sensitive Applications"."""

from rdctl.model import PerClass


def service_rates_bps(rate_bps: float, k: float, flows: PerClass[float]) -> PerClass[float]:
    """Equation 4.5."""
    per_d_flow_bps = rate_bps / (flows.D + k * flows.R)
    return PerClass(R=k * flows.R * per_d_flow_bps, D=flows.D * per_d_flow_bps)


def d_limit_bytes(d_rate_bps: float, delay_s: float) -> int:
    """Equations 4.6 and 4.7, and 4.9 if the margin has been taken off the delay."""
    return max(int(d_rate_bps * delay_s / 8), 0)


def r_limit_bytes(buffer_bytes: int, d_limit_bytes: int) -> int:
    """Equation 4.8, with B = Bmax as in section 4.6.1."""
    return buffer_bytes - d_limit_bytes


def stateless_margin_s(rates_bps: PerClass[float], frame_bytes: PerClass[int]) -> float:
    """Equation 4.10, from each class's largest frame. By 4.11, alpha is R_D / R_R."""
    alpha = rates_bps.D / rates_bps.R
    return 2 * 8 * (frame_bytes.D / alpha + frame_bytes.R) / sum(rates_bps)
