"""Does once in a guest's worker what every controller and switch would do as it starts.

They are forked from the worker, and so inherit the result.
"""

import ctypes
import gc
import importlib

# Every guest imports this module, so these must load only once `preload` uses them.
lazy from rdctl.config.schema import Config
lazy from rdctl.pipeline import program
lazy from rdlab.network import forked
lazy from rdswitch import settings
lazy from rdswitch.p4runtime.service import translated

MODULES = (
    "rdcommon.launcher",
    "rdctl.cli",
    "rdctl.daemon.process",
    "rdlab.measure.run",
    "rdswitch.cli",
    "rdswitch.p4runtime.server",
    "rdswitch.p4runtime.tls",
)
_MCL_FUTURE = 2


def preload() -> None:
    # numpy maps large buffers that it hardly uses, so it comes before the locking.
    importlib.import_module("numpy")
    libc = ctypes.CDLL(None)
    # Locked memory gets its pages as it is mapped, rather than one slow fault at a time.
    libc.mlockall(_MCL_FUTURE)
    gc.disable()
    try:
        _load()
    finally:
        gc.freeze()
        gc.enable()
        libc.munlockall()
    forked.copy_present_memory()


def _load() -> None:
    for name in MODULES:
        importlib.import_module(name)
    # A model builds its validator when it is first used.
    Config.model_rebuild()
    settings.parse_ports({})
    settings.parse_queues({"ports": {}})
    translated(program.load(None).device_config)
