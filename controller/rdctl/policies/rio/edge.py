"""Service profiles, by which a switch at the edge tags packets IN or OUT for policy rio."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rdcommon.fields import Duration, Name, Port, Rate, at_most
from rdcommon.sections import LocatedError, Section
from rdctl.classify.match import Match

DEFAULT_WINDOWS_S = {"token-bucket": 0.25, "tsw": 1.0}
MAX_RATE_BPS = 400e9


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


class Profile(Match):
    """A target rate, and the packets that share it. What is left out matches anything."""

    rate: Rate
    """The rate of Ethernet frames that are tagged IN."""
    tagger: Annotated[Literal["token-bucket", "tsw"], BeforeValidator(_lower_case)] = "token-bucket"
    """A token bucket, or a time-sliding window."""
    window: Annotated[Duration, AfterValidator(at_most(10.0))] | None = None
    """The time over which the rate is averaged. Default: 250ms, or 1s for tsw."""

    @property
    def window_s(self) -> float:
        return self.window or DEFAULT_WINDOWS_S[self.tagger]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rate > MAX_RATE_BPS:
            raise LocatedError(["rate"], "is faster than any port; use at most 400Gbit")
        return self


class PortProfile(Profile):
    """A service profile for traffic that enters by one port."""

    port: Port
    """The port by which the traffic enters."""


class Edge(Section):
    """Which packets that enter this switch are IN."""

    trusted: tuple[Port, ...] = ()
    """Ports whose packets keep their tags: those that face other tagging switches."""
    profiles: dict[Name, PortProfile] = Field(default_factory=dict)
    """By name. A packet belongs to the first that matches."""

    def __eq__(self, other: object) -> bool:
        """Equal mappings may differ in their order, which matters here."""
        if not isinstance(other, Edge):
            return NotImplemented
        return (self.trusted, *self.profiles.items()) == (other.trusted, *other.profiles.items())

    def __hash__(self) -> int:
        return hash((self.trusted, *self.profiles))
