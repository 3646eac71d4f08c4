"""The targets. Each folder here whose module `target` defines TARGET is offered under that name."""

import importlib
import pkgutil
from collections.abc import Mapping

from rdctl import targets
from rdctl.targets.base import Target

_FOLDERS = [module.name for module in pkgutil.iter_modules(targets.__path__) if module.ispkg]
_MODULES = [importlib.import_module(f"{targets.__name__}.{name}.target") for name in _FOLDERS]

TARGETS: Mapping[str, Target] = {module.TARGET.name: module.TARGET for module in _MODULES}
