"""Skips, by marker, the tests whose tools are missing, orders tests, and seeds property tests."""

import gc
import os
import shutil

import pytest
from hypothesis import settings

from tests.controller.targets.tofino.source import sde_source
from tests.support.lab import SCRIPTS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Tests make packets by the million, and collecting garbage would take a sixth of their time.
gc.set_threshold(100_000)


NEEDS = {
    "live": (lambda: os.geteuid() == 0, "network namespaces need root"),
    "bmv2": (lambda: shutil.which("simple_switch_grpc"), "simple_switch_grpc is not on PATH"),
    "p4c": (lambda: shutil.which("p4c-bm2-ss"), "p4c-bm2-ss is not on PATH"),
    "tofino": (lambda: shutil.which("p4c-barefoot"), "the Tofino compiler is not on PATH"),
    "promtool": ((SCRIPTS / "promtool").exists, "`make .venv/bin/promtool` has not been run"),
    "systemd": (lambda: shutil.which("systemd-analyze"), "systemd is not installed"),
    "sde": (sde_source, "no SDE source tree in $SDE, or around a run_switchd.sh on PATH"),
}


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Tests on the virtual clock are the longest. Begun last, they would leave workers idle."""
    items.sort(key=lambda item: not item.get_closest_marker("virtual"))


def pytest_runtest_setup(item):
    for marker, (present, reason) in NEEDS.items():
        if item.get_closest_marker(marker) and not present():
            pytest.skip(reason)
