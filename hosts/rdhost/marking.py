"""Puts the traffic of unmodified programs in class D."""

import os
import pwd
import signal
import struct
import subprocess
from collections.abc import Sequence
from typing import Any

from rdcommon.errors import UserError, quoted
from rdhost import cgroups, controls, markers, programs

_BY_COMMAND = "mark-"


def by_control(name: str, dscp: str, interfaces: Sequence[str]) -> markers.Attached:
    """Marks the connections that use a congestion control, whenever it is loaded."""
    known = sorted({*controls.available(), *programs.controls()})
    if name not in known:
        raise UserError(f"no control is called {quoted(name)}; there are {', '.join(known)}")
    head, tail = struct.unpack("QQ", name.encode().ljust(16, b"\0"))
    constants = {"name_head": head, "name_tail": tail}
    return markers.attach("mark", interfaces, {"dscp": dscp}, f"mark:{name}", constants)


def _identity(user: str) -> dict[str, Any]:
    try:
        entry = pwd.getpwnam(user)
    except KeyError:
        raise UserError(f"there is no user {quoted(user)}") from None
    return {
        "user": entry.pw_uid,
        "group": entry.pw_gid,
        "extra_groups": os.getgrouplist(user, entry.pw_gid),
        "env": {**os.environ, "HOME": entry.pw_dir, "USER": user, "LOGNAME": user},
    }


def _run_to_its_end(command: Sequence[str], identity: dict[str, Any]) -> int:
    """Passes signals on to the command, so that this process survives to clean up after it."""
    child, early = None, []

    def forward(number: int, _frame: object) -> None:
        if child is None:
            early.append(number)
        # The terminal sends SIGINT and SIGQUIT to the command itself.
        elif number in (signal.SIGTERM, signal.SIGHUP):
            child.send_signal(number)

    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, forward)
    try:
        child = subprocess.Popen(command, close_fds=False, **identity)
    except OSError as error:
        raise UserError(f"cannot run {quoted(command[0])}: {error.strerror}") from None
    for number in early:
        child.send_signal(number)
    status = child.wait()
    return status if status >= 0 else 128 - status


def run(command: Sequence[str], dscp: str, interfaces: Sequence[str], user: str | None) -> int:
    """Runs a command with its packets and its children's marked, and returns its exit status."""
    identity = _identity(user) if user else {}
    # Refuses a user who is not root before anything is made.
    markers.attached()
    with cgroups.entered() as (tag, cgroup_id):
        name, constants = _BY_COMMAND + tag, {"cgroup_id": cgroup_id}
        marker = markers.attach("mark", interfaces, {"dscp": dscp}, name, constants)
        try:
            return _run_to_its_end(command, identity)
        finally:
            markers.detach(marker)


def remove(marker: markers.Attached) -> None:
    """Detaches a marker. If it marked a command, this also removes the command's cgroup."""
    markers.detach(marker)
    if marker.name.startswith(_BY_COMMAND):
        cgroups.remove(marker.name.removeprefix(_BY_COMMAND))
