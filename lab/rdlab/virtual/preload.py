"""Does once in a guest's worker what every controller and switch would do as it starts.

They are forked from the worker, and so inherit the result.
"""

import importlib
from functools import cache

from rdctl.config.schema import Config
from rdctl.pipeline import program
from rdlab.network import forked
from rdswitch import settings
from rdswitch.p4runtime.service import translated

PROGRAMS = (
    "rdcommon.launcher",
    "rdctl.cli",
    "rdctl.daemon.process",
    "rdswitch.cli",
    "rdswitch.p4runtime.server",
    "rdswitch.p4runtime.tls",
)


@cache
def preload() -> None:
    for name in PROGRAMS:
        importlib.import_module(name)
    # A model builds its validator when it is first used.
    Config.model_rebuild()
    settings.parse_ports({})
    settings.parse_queues({"ports": {}})
    translated(program.load(None).device_config)
    forked.copy_present_memory()
