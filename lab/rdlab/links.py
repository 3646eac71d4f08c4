"""The links of a topology, as its file gives them and direction by direction."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, field_validator, model_validator

from rdcommon.fields import Rate
from rdctl.config.links import LinkSettings, link_fault
from rdctl.model import Link as Queue
from rdlab.peers import PEERS, Policy
from rdlab.values import Buffer, Fraction, Label, LinkDelay


class QueueSettings(LinkSettings):
    """The controller's settings of a link, with a buffer that may also be packets or bytes."""

    policy: Policy | None = None
    buffer: Buffer | None = None  # type: ignore[assignment]


QUEUE_KEYS = tuple(key for key in LinkSettings.model_fields if key not in ("policy", "mtu"))


def queue_fault(queue: Queue) -> str | None:
    """Why a managed link's settings cannot work, or None. Linux's qdiscs use only the rate."""
    return None if queue.policy in PEERS else link_fault(queue)


class Settings(QueueSettings):
    """A link's queue settings. Any that is left out takes the controller's default."""

    @field_validator("mtu")
    @classmethod
    def _one_mtu(cls, _: int) -> int:
        raise ValueError("a bridged network has one MTU; set `mtu` at the top of the topology")


def _two_nodes(ends: list[str]) -> list[str]:
    if len(ends) != 2 or ends[0] == ends[1]:
        raise ValueError("a link joins two different nodes; write it as [h1, s1]")
    return ends


class Link(Settings):
    """A cable. Its rate, delay and loss hold in each direction."""

    between: Annotated[list[Label], AfterValidator(_two_nodes)]
    rate: Rate | None = None
    reverse_rate: Rate | None = None
    """From the second node to the first, if it differs."""
    delay: LinkDelay = 0.0
    loss: Fraction = 0.0
    reverse_loss: Fraction | None = None
    """From the second node to the first, if it differs."""
    managed: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_pair(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError("write a link as [h1, s1], or as {between: [s1, s2], rate: 20Mbit}")
        return {"between": value} if isinstance(value, list) else value

    @model_validator(mode="after")
    def _settings_need_a_queue(self) -> Self:
        if self.managed is False and self.given():
            raise ValueError("an unmanaged link has no RD settings; remove them or `managed`")
        if self.rate is None and (self.managed or self.given()):
            raise ValueError("a managed link needs a rate; add one, such as `rate: 20Mbit`")
        if self.rate is None and self.reverse_rate:
            raise ValueError("`reverse_rate` needs a `rate` for the other direction; add one")
        return self

    def rate_from(self, sender: str) -> float | None:
        return self.reverse_rate if self.reverse_rate and sender == self.between[1] else self.rate


@dataclass(frozen=True)
class Hop:
    """One direction of a link."""

    sender: str
    receiver: str
    port: int
    """The sender's port, counted from 1 in the order of the file's links."""
    link: Link
    queue: Queue | None
    """The settings in force, if this direction is managed."""

    @property
    def name(self) -> str:
        return f"{self.sender}>{self.receiver}"

    @property
    def rate(self) -> float | None:
        return self.link.rate_from(self.sender)

    @property
    def runs_peer(self) -> bool:
        """Whether this direction is managed by one of Linux's qdiscs."""
        return self.queue is not None and self.queue.policy in PEERS

    @property
    def controlled(self) -> bool:
        """Whether this direction is managed by the controller."""
        return self.queue is not None and not self.runs_peer

    @property
    def loss(self) -> float:
        link = self.link
        differs = self.sender == link.between[1] and link.reverse_loss is not None
        return (link.reverse_loss or 0.0) if differs else link.loss
