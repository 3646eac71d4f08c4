"""How to reach one switch."""

from dataclasses import dataclass, field
from typing import Any

import grpc

from rdctl.pipeline.program import Program
from rdctl.targets.base import QueueDriver, SharedApi, Target


@dataclass(frozen=True)
class Endpoint:
    """How to reach a switch, and what it is to run. A change to any of it needs a new session."""

    name: str
    target: Target
    address: str
    device_id: int
    program: Program | None
    """None attaches to the program that is loaded."""
    pems: tuple[bytes, ...] = field(default=(), repr=False)
    """For TLS the authority, then for mutual TLS the key and the certificate."""
    own_setting: Any = None
    """The value of the target's own key in the config, if it has one and that is given."""

    @property
    def shared_api(self) -> SharedApi | None:
        """The API at `address`, or None if that is P4Runtime."""
        api = self.target.shared_api
        return api if api and api.is_at(self.address, self.own_setting) else None

    def credentials(self) -> grpc.ChannelCredentials | None:
        """None for plain text."""
        return grpc.ssl_channel_credentials(*self.pems) if self.pems else None

    def new_driver(self) -> QueueDriver:
        return self.target.new_driver(self)
