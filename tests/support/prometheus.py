"""Prometheus's own checker, and the alerts that are shipped for it."""

import subprocess
from pathlib import Path

import yaml

from tests.support.lab import SCRIPTS

ALERTS = Path(__file__).parents[2] / "deploy/prometheus-alerts.yml"


def alert_rules():
    return [
        rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]
    ]


def promtool(*words, text=""):
    """Its exit status and all that it prints."""
    done = subprocess.run(
        [SCRIPTS / "promtool", *words], input=text, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr
