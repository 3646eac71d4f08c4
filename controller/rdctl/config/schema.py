"""The config file's format, and the plan for each switch that follows from it."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema

from rdcommon.errors import quoted
from rdcommon.fields import ClassD, Duration, Name, NotBoolean, Port
from rdcommon.quantities import format_duration
from rdcommon.sections import LocalPath, LocatedError, Location, Section
from rdctl.config.forwarding import ForwardingConfig
from rdctl.config.links import LinkConfig, LinkOptions, link_fault
from rdctl.config.repeats import distinct_keys, first_repeat
from rdctl.model import D_DSCPS, Link, SwitchPlan, Target
from rdctl.policies.rio.edge import Edge
from rdctl.targets.tofino.settings import TofinoOptions, device_port

MIN_PERIOD_S = 0.1
MAX_PERIOD_S = 2.0


def _check_version(version: object) -> int:
    if str(version) != "1":
        raise ValueError(f"this release reads version 1, not {quoted(version)}; upgrade ratedelay")
    return 1


def _check_period(period_s: float) -> float:
    if not MIN_PERIOD_S <= period_s <= MAX_PERIOD_S:
        raise ValueError(
            f"must be from {format_duration(MIN_PERIOD_S)} to {format_duration(MAX_PERIOD_S)}"
        )
    return period_s


def _check_address(address: object) -> str:
    match = re.fullmatch(r"(?:[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})", str(address))
    if not match or int(match[1]) > 65535:
        raise ValueError(f"{quoted(address)} is not HOST:PORT; write it like 127.0.0.1:9559")
    return str(address)


def _check_metrics(value: object) -> str:
    return "off" if value is False or str(value).lower() == "off" else _check_address(value)


class Tls(Section):
    """PEM files for the connection to a switch."""

    ca: LocalPath
    """The authority that signed the switch's certificate."""
    cert: LocalPath | None = None
    """The controller's certificate, for mutual TLS."""
    key: LocalPath | None = None
    """The private key of `cert`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.cert is None) != (self.key is None):
            raise ValueError("mutual TLS needs both 'cert' and 'key'; give both or neither")
        return self


class SwitchConfig(Section):
    """One switch."""

    target: Target
    """What kind of switch it is."""
    address: Annotated[str, BeforeValidator(_check_address)]
    """HOST:PORT of its P4Runtime server."""
    device_id: Annotated[int, Field(ge=0, lt=1 << 64), NotBoolean] | None = None
    """Its P4Runtime device ID. Default: 0 on tofino, otherwise 1."""
    pipeline: LocalPath | None = None
    """A directory with NAME.p4info.txtpb and NAME.json or NAME.bin. Default: the built-in
    pipeline, or on tofino the one that is loaded."""
    tls: Tls | None = None
    netns: Name | None = None
    """For bmv2: the network namespace that holds its queue loops."""
    tofino: TofinoOptions | None = None
    forwarding: ForwardingConfig | None = None
    """Leave it out when your own pipeline forwards."""
    edge: Edge | None = None
    defaults: LinkOptions | None = None
    """Settings for this switch's links."""
    links: Annotated[dict[Port, LinkConfig], distinct_keys("port")] = Field(default_factory=dict)
    """The managed egress ports, by number."""

    @property
    def device(self) -> int:
        """The device ID, with the target's default."""
        if self.device_id is not None:
            return self.device_id
        return 0 if self.target == "tofino" else 1

    @field_validator("tls", mode="before")
    @classmethod
    def _refuse_empty_tls(cls, value: object) -> object:
        if value is None:
            raise ValueError("an empty block must not silently mean plain text")
        return value

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, target in (("netns", "bmv2"), ("tofino", "tofino")):
            if getattr(self, key) is not None and self.target != target:
                raise LocatedError([key], f"is only for target {target}; remove it")
        if self.target == "tofino":
            self._check_tofino()
        return self

    def _check_tofino(self) -> None:
        if self.tls:
            raise LocatedError(["tls"], "the SDE's servers have no TLS; remove it")
        ports: list[tuple[Location, int]] = [(("links", port), port) for port in self.links]
        if self.forwarding:
            ports += [
                (("forwarding", *location), port) for location, port in self.forwarding.ports()
            ]
        if self.edge:
            ports += [(("edge", "trusted"), port) for port in self.edge.trusted]
            ports += [(("edge", "profiles", n), p.port) for n, p in self.edge.profiles.items()]
        for location, port in ports:
            try:
                device_port(port)
            except ValueError as error:
                raise LocatedError(location, str(error)) from None


class Config(Section):
    """A ratedelay controller's config."""

    version: Annotated[Literal[1], BeforeValidator(_check_version)] = 1
    """The version of this format."""
    defaults: LinkOptions | None = None
    """Settings for every link."""
    class_d: ClassD = D_DSCPS
    """The DSCPs of class D, by name or number."""
    period: Annotated[Duration, AfterValidator(_check_period)] = Field(
        default_factory=lambda: SwitchPlan.period_s
    )
    """How often the queues are set. Default: 400ms."""
    socket: LocalPath | None = None
    """The control socket, for `rdctl show` and `rdctl set`."""
    metrics: Annotated[str, BeforeValidator(_check_metrics)] = "127.0.0.1:9464"
    """HOST:PORT to serve Prometheus metrics on, or `off`."""
    priority: Annotated[int, Field(ge=0, le=255), NotBoolean] = 100
    """Of several controllers, the highest is primary. Among equals, the first started is."""
    switches: dict[Name, SwitchConfig] = Field(min_length=1)
    """The switches, by name."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        devices = ((("switches", n), (s.address, s.device)) for n, s in self.switches.items())
        if repeat := first_repeat(devices):
            raise LocatedError(repeat[0], "has another switch's address and device_id; change one")
        for name, plan in self.plans.items():
            for link in plan.links:
                if fault := link_fault(link):
                    raise LocatedError(("switches", name, "links", link.port), fault)
        return self

    @cached_property
    def plans(self) -> dict[str, SwitchPlan]:
        """What the control loop of each switch is to do, with all defaults filled in."""
        return {name: self._plan(name) for name in self.switches}

    def _plan(self, name: str) -> SwitchPlan:
        switch = self.switches[name]
        inherited: dict[str, Any] = {}
        for options in (self.defaults, switch.defaults):
            inherited |= options.link_fields() if options else {}
        return SwitchPlan(
            name=name,
            links=tuple(
                Link(port, link.rate, **inherited | link.link_fields())
                for port, link in sorted(switch.links.items())
            ),
            forwarding=switch.forwarding.plan() if switch.forwarding else None,
            d_dscps=frozenset(self.class_d),
            period_s=self.period,
            edge=switch.edge,
        )


def json_schema() -> dict[str, Any]:
    """The format, as far as JSON Schema can state it."""
    return {"$schema": GenerateJsonSchema.schema_dialect, **Config.model_json_schema()}
