"""Policies, a module or a folder each. Whichever defines POLICY is offered under that name."""

import importlib
import pkgutil
from collections.abc import Mapping
from typing import Any

from rdcommon.sections import Section
from rdctl.policies.base import Policy
from rdctl.policies.classifier import Classifier
from rdctl.policies.extension import SwitchExtension

_MODULES = [importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]

POLICIES: Mapping[str, Policy[Any]] = {
    module.POLICY.name: module.POLICY for module in _MODULES if hasattr(module, "POLICY")
}
POLICY_SETTINGS: Mapping[str, type[Section]] = {
    name: policy.settings for name, policy in POLICIES.items() if policy.settings
}
SWITCH_EXTENSIONS: Mapping[str, type[SwitchExtension[Any]]] = {
    "rules": Classifier,
    **{name: own.switch_extension for name, own in POLICIES.items() if own.switch_extension},
}
"""Both are by the name of their policy. The rules belong to none."""
