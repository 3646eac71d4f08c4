"""The default policy."""

from rdctl.policies.rd.policy import POLICY

__all__ = ["POLICY"]
