"""The failure that callers tell apart from other UserErrors."""

from rdcommon.errors import UserError


class NotPermittedError(UserError):
    """The kernel lets only root use eBPF, and in a container only a privileged one."""
