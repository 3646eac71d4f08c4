"""Whether this process may make a lab."""

import os
from pathlib import Path

from rdcommon.errors import UserError

_CAP_NET_ADMIN, _CAP_NET_RAW, _CAP_SYS_ADMIN = 12, 13, 21


def require() -> None:
    if os.geteuid() != 0:
        raise UserError("the lab makes network namespaces, which needs root; run it with sudo")
    held = int(Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0], 16)
    if not all(held >> bit & 1 for bit in (_CAP_NET_ADMIN, _CAP_NET_RAW, _CAP_SYS_ADMIN)):
        raise UserError(
            "the lab needs CAP_NET_ADMIN, CAP_NET_RAW and CAP_SYS_ADMIN; "
            "start the container with --privileged"
        )
