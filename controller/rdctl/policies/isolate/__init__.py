"""Delay-based flows kept apart from loss-based ones."""

from rdctl.policies.isolate.policy import POLICY

__all__ = ["POLICY"]
