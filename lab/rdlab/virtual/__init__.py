"""The virtual clock: the whole lab inside User-Mode Linux, a kernel that runs as a program.

With `time-travel=inf-cpu`, computing takes no time there, and the clock jumps to the next timer.
So no load is too high for it, and nothing else on the machine disturbs it.
"""

import os

VARIABLE = "RDLAB_IN_GUEST"


def in_guest() -> bool:
    """Whether this process runs on the virtual clock."""
    return VARIABLE in os.environ


def root_path() -> str:
    """The PATH of a guest. Debian leaves tc and ethtool off a user's."""
    return os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
