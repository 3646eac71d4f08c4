"""RED with IN and OUT, and the edge that tags packets for it."""

from rdctl.policies.rio.policy import POLICY

__all__ = ["POLICY"]
