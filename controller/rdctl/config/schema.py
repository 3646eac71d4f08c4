"""The config file's format, and the plan for each switch that follows from it."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    create_model,
    field_validator,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema

from rdcommon.errors import quoted
from rdcommon.fields import ClassD, Duration, Name, NotBoolean, Port
from rdcommon.quantities import format_duration
from rdcommon.sections import LocalPath, LocatedError, Location, Section
from rdctl.classify.classification import Classification
from rdctl.classify.patterns import ALL_PORTS
from rdctl.classify.rules import Rules, UntrustedPorts
from rdctl.config.forwarding import ForwardingConfig
from rdctl.config.framing import excess_framing
from rdctl.config.links import LinkConfig, LinkSettings, link_fault, make_link
from rdctl.config.repeats import distinct_keys, first_repeat
from rdctl.model import D_DSCPS, SwitchPlan
from rdctl.policies import POLICIES, SWITCH_EXTENSIONS
from rdctl.targets.registry import TARGETS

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


if TYPE_CHECKING:
    TargetName = str
else:
    TargetName = Literal[*TARGETS]


class _SharedSwitchKeys(Section):
    target: TargetName
    """What kind of switch it is."""
    address: Annotated[str, BeforeValidator(_check_address)] | None = None
    """HOST:PORT of its P4Runtime server, or on a Tofino of its BF Runtime server. Only a Tofino
    has a default, which is BF Runtime on this machine."""
    device_id: Annotated[int, Field(ge=0, lt=1 << 64), NotBoolean] | None = None
    """Its P4Runtime device ID. Default: the usual one of its target."""
    pipeline: LocalPath | None = None
    """A directory with NAME.p4info.txtpb and NAME.json or NAME.bin. Default: the built-in
    pipeline, or on a target that cannot run it, the one that is loaded."""
    tls: Tls | None = None
    forwarding: ForwardingConfig | None = None
    """Leave it out when your own pipeline forwards."""
    defaults: LinkSettings | None = None
    """Settings for this switch's links."""
    links: Annotated[dict[Port, LinkConfig], distinct_keys("port")] = Field(default_factory=dict)
    """The managed egress ports, by number."""
    rules: Rules = ()
    """The first that matches a frame gives its class. Without one, the frame's marks do."""
    untrusted: UntrustedPorts = None
    """Ports whose marks are ignored."""

    @cached_property
    def classification(self) -> Classification | None:
        """Its rules and untrusted ports, as one block."""
        if not (self.rules or self.untrusted):
            return None
        in_use = frozenset(port for _, port in self.forwarding.ports()) if self.forwarding else None
        return Classification.model_construct(
            rules=self.rules, untrusted=self.untrusted, ports_in_use=in_use or ALL_PORTS
        )

    @property
    def server(self) -> str:
        """The address, with the target's default."""
        if self.address is not None:
            return self.address
        if api := TARGETS[self.target].shared_api:
            return api.default_address(self.own_setting)
        raise LocatedError([], "'address' is missing; add it")

    @property
    def device(self) -> int:
        """The device ID, with the target's default."""
        if self.device_id is not None:
            return self.device_id
        return TARGETS[self.target].default_device_id

    @property
    def own_setting(self) -> Any:
        """The value of its target's own key, or None."""
        own = TARGETS[self.target].own_key
        return getattr(self, own.name) if own else None

    @property
    def blocks(self) -> tuple[Section, ...]:
        """Those that it gives for extensions."""
        blocks = (getattr(self, extension.key) for extension in SWITCH_EXTENSIONS.values())
        return tuple(block for block in blocks if block)

    @field_validator("tls", mode="before")
    @classmethod
    def _refuse_empty_tls(cls, value: object) -> object:
        if value is None:
            raise ValueError("an empty block must not silently mean plain text")
        return value

    @field_validator("links", mode="before")
    @classmethod
    def _allow_no_links(cls, value: object) -> object:
        """Commenting out the last link leaves the key without a value."""
        return {} if value is None else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        for other in TARGETS.values():
            own = other.own_key
            if own and getattr(self, own.name) is not None and self.target != other.name:
                raise LocatedError([own.name], f"is only for target {other.name}; remove it")
        target = TARGETS[self.target]
        address, api = self.server, target.shared_api
        if self.pipeline and api and api.is_at(address, self.own_setting):
            raise LocatedError(
                ["pipeline"],
                f"over {api.name} the controller uses the program that the switch was started "
                "with; remove it, or give the P4Runtime server as 'address'",
            )
        if self.tls and target.tls_fault:
            raise LocatedError(["tls"], f"{target.tls_fault}; remove it")
        for location, port in self._ports():
            try:
                target.check_port(port)
            except ValueError as error:
                raise LocatedError(location, str(error)) from None
        if self.classification:
            self.classification.check()
        return self

    def _ports(self) -> Iterator[tuple[Location, int]]:
        yield from ((("links", port), port) for port in self.links)
        if self.forwarding:
            yield from ((("forwarding", *at), port) for at, port in self.forwarding.ports())
        for extension in SWITCH_EXTENSIONS.values():
            if block := getattr(self, extension.key):
                yield from (((extension.key, *at), port) for at, port in extension.ports(block))


if TYPE_CHECKING:
    SwitchConfig = _SharedSwitchKeys
else:
    # Targets and policies add keys of their own.
    SwitchConfig = create_model(
        "SwitchConfig",
        __base__=_SharedSwitchKeys,
        __doc__="One switch.",
        **{
            own.name: (own.annotation | None, Field(None, description=own.description))
            for target in TARGETS.values()
            if (own := target.own_key)
        },
        **{
            extension.key: (extension.settings | None, None)
            for name, extension in SWITCH_EXTENSIONS.items()
            if name in POLICIES
        },
    )


class Config(Section):
    """A ratedelay controller's config."""

    version: Annotated[Literal[1], BeforeValidator(_check_version)] = 1
    """The version of this format."""
    defaults: LinkSettings | None = None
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
        devices = ((("switches", n), (s.server, s.device)) for n, s in self.switches.items())
        if repeat := first_repeat(devices):
            raise LocatedError(repeat[0], "has another switch's address and device_id; change one")
        for name, plan in self.plans.items():
            if excess := excess_framing(plan.links):
                raise LocatedError(("switches", name, "links", excess[0]), excess[1])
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
        for settings in (self.defaults, switch.defaults):
            inherited |= settings.given() if settings else {}
        overhead = TARGETS[switch.target].default_overhead
        return SwitchPlan(
            name=name,
            links=tuple(
                make_link(port, link.rate, inherited | link.given(), overhead)
                for port, link in sorted(switch.links.items())
            ),
            forwarding=switch.forwarding.plan() if switch.forwarding else None,
            d_dscps=frozenset(self.class_d),
            period_s=self.period,
            blocks=switch.blocks,
        )


def json_schema() -> dict[str, Any]:
    """The format, as far as JSON Schema can state it."""
    return {"$schema": GenerateJsonSchema.schema_dialect, **Config.model_json_schema()}
