"""The links that a command names: all, `SWITCH` or `SWITCH:PORT`."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from rdcommon.errors import UserError, quoted
from rdctl.model import SwitchPlan


class Scope(NamedTuple):
    """None stands for every switch, or every port."""

    switch: str | None = None
    port: int | None = None

    @classmethod
    def parse(cls, text: str | None) -> Scope:
        """Read a command's argument."""
        if text is None:
            return cls()
        match = re.fullmatch(r"([^:]+)(?::([0-9]{1,9}))?", text)
        if not match:
            raise UserError(f"{quoted(text)} is not SWITCH or SWITCH:PORT; write it like s1:3")
        return cls(match[1], int(match[2]) if match[2] else None)

    def check(self, plans: Mapping[str, SwitchPlan]) -> None:
        """Raise UserError if the plans lack what is named."""
        if self.switch is None:
            return
        if self.switch not in plans:
            raise UserError(f"no switch is named {quoted(self.switch)}; there are {_some(plans)}")
        ports = [link.port for link in plans[self.switch].links]
        if self.port is not None and self.port not in ports:
            raise UserError(
                f"port {self.port} of {self.switch} is not a managed link; it has {_some(ports)}"
            )

    def holds(self, switch: str, port: int | None) -> bool:
        """Whether the link is among those named."""
        return self.switch in (None, switch) and self.port in (None, port)


def _some(names: Collection[object]) -> str:
    shown = ", ".join(map(str, [*names][:12])) or "none"
    return shown + (", ..." if len(names) > 12 else "")
