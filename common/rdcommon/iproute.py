"""Runs ip, tc and ethtool."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterable
from typing import Any

from rdcommon.errors import UserError

PACKAGES = {"ip": "iproute2", "tc": "iproute2", "ethtool": "ethtool"}
TIMEOUT_S = 30
_DENIED = re.compile("not permitted|Permission denied")


def in_namespace(netns: str, words: Iterable[str]) -> list[str]:
    """A command line that runs in a named network namespace, and sees its interfaces in /sys."""
    return ["ip", "netns", "exec", netns, *words]


def run(*words: str, netns: str | None = None, text: str = "", locks: Collection[int] = ()) -> str:
    """Its output. Ctrl-C does not reach it, and it keeps `locks` even if the caller is killed."""
    command = in_namespace(netns, words) if netns else [*words]
    for program in (command[0], words[0]):
        if not shutil.which(program):
            raise UserError(f"{program} is not on PATH; install {PACKAGES[program]}")
    try:
        done = subprocess.run(
            command,
            input=text,
            text=True,
            capture_output=True,
            process_group=0,
            pass_fds=locks,
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"{' '.join(words)} did not finish in {TIMEOUT_S} s") from None
    if done.returncode:
        fix = (
            "; run as root or with CAP_NET_ADMIN"
            if os.geteuid() and _DENIED.search(done.stderr)
            else ""
        )
        raise UserError(f"{' '.join(words)} failed: {' '.join(done.stderr.split())}{fix}")
    return done.stdout


def batch(
    program: str, lines: Iterable[str], *, netns: str | None = None, locks: Collection[int] = ()
) -> None:
    """Runs commands of ip or tc in one process."""
    if text := "".join(f"{line}\n" for line in lines):
        run(program, "-batch", "-", netns=netns, text=text, locks=locks)


def show(program: str, *arguments: str, netns: str | None = None) -> list[Any]:
    """What ip or tc lists."""
    # tc writes a remark into its JSON for a kind of queue that is newer than itself.
    text = re.sub(r"\[Unknown qdisc[^]]*\]", "", run(program, "-json", *arguments, netns=netns))
    listed: list[Any] = json.loads(text or "[]")
    return listed
