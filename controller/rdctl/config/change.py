"""What `rdctl set` does to the running plans and to the config's text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from rdcommon.errors import UserError, quoted
from rdcommon.quantities import format_duration, format_rate, parse_duration, parse_rate
from rdcommon.sections import Location
from rdcommon.yamlfile import Document
from rdctl.config import yamledit
from rdctl.config.links import LINK_FIELDS, check_k, check_share_by, link_fault, uses
from rdctl.config.schema import Config
from rdctl.config.scope import Scope
from rdctl.model import Link, SwitchPlan

Plans = Mapping[str, SwitchPlan]
Value = float | str
Rate = float | Literal["config"]

_KEYS = ("k", "d", "share_by")
_ANCHOR_ROUNDS = 4


def _parse_k(text: str) -> float:
    try:
        k = float(text)
    except ValueError:
        raise UserError(f"k must be a number, such as 2 or 1.5, not {quoted(text)}") from None
    try:
        return check_k(k)
    except ValueError as error:
        raise UserError(str(error)) from None


def _parse_share_by(text: str) -> str:
    try:
        return check_share_by(text)
    except ValueError as error:
        raise UserError(str(error)) from None


def _parse_rate(text: str) -> Rate:
    return "config" if text == "config" else parse_rate(text)


def _written(key: str, value: Value) -> object:
    if isinstance(value, str):
        return value
    if key == "d":
        return format_duration(value)
    return int(value) if value.is_integer() else value


@dataclass(frozen=True)
class Change:
    """New values of k, d or share_by, for the links in a scope whose policy uses them."""

    scope: Scope
    values: Mapping[str, Value]
    rate: Rate | None = None
    """For the scope's one link. It may vary from second to second, so it is never stored."""

    @classmethod
    def parse(
        cls,
        k: str | None,
        d: str | None,
        scope: str | None,
        share_by: str | None = None,
        rate: str | None = None,
    ) -> Change:
        """Read the command's arguments."""
        values: dict[str, Value] = {}
        if k is not None:
            values["k"] = _parse_k(k)
        if d is not None:
            values["d"] = parse_duration(format_duration(parse_duration(d)))
        if share_by is not None:
            values["share_by"] = _parse_share_by(share_by)
        if not values and rate is None:
            raise UserError(
                "nothing to set; give -k, -d, --share-by or --rate, as in: rdctl set -k 3"
            )
        return cls(Scope.parse(scope), values, None if rate is None else _parse_rate(rate))

    def __str__(self) -> str:
        parts = [f"{key} = {_written(key, value)}" for key, value in self.values.items()]
        if self.rate is not None:
            rate = "the config's" if self.rate == "config" else format_rate(self.rate)
            parts.append(f"rate = {rate}")
        return ", ".join(parts)

    def reaches(self, switch: str, link: Link) -> bool:
        """Whether the link takes any part of the change."""
        takes_rate = self.rate is not None and self.scope.holds(switch, link.port)
        return takes_rate or bool(self.keys_for(switch, link))

    def keys_for(self, switch: str, link: Link) -> list[str]:
        """Which of the values the link takes."""
        if not self.scope.holds(switch, link.port):
            return []
        return [key for key in self.values if uses(link, key)]

    def apply(self, plans: Plans) -> dict[str, SwitchPlan]:
        """The plans with the new values. UserError if they cannot work on some link."""
        self.scope.check(plans)
        for key in self.values:
            if not any(key in self.keys_for(name, link) for name, link in _links(plans)):
                raise UserError(f"none of these links has a policy that uses {key}; see rdctl show")
        changed = {
            name: replace(plan, links=tuple(self._link(name, link) for link in plan.links))
            for name, plan in plans.items()
            if self.scope.switch in (None, name)
        }
        reached = [(name, link) for name, link in _links(changed) if self.reaches(name, link)]
        if self.rate is not None and len(reached) != 1:
            raise UserError("a rate is for one link; name it, as in: rdctl set --rate 20Mbit s1:3")
        # The slowest link first, so that the value which the message offers suits them all.
        for name, link in sorted(reached, key=lambda item: -item[1].frame_time_s):
            if fault := link_fault(link):
                raise UserError(f"{name}:{link.port}: {fault}")
        return {**plans, **changed}

    def _link(self, switch: str, link: Link) -> Link:
        fields: dict[str, Any] = {
            LINK_FIELDS[key]: self.values[key] for key in self.keys_for(switch, link)
        }
        if self.rate is not None and self.scope.holds(switch, link.port):
            link = link.configured if self.rate == "config" else link.at_rate(self.rate)
        return replace(link, **fields) if fields else link

    def edit(self, document: Document, config: Config) -> tuple[Document, Config]:
        """The document, which reads as `config`, with the new values written into it."""
        wanted = replace(self, rate=None).apply(config.plans)
        writes = list(self._writes(config))
        for _ in range(_ANCHOR_ROUNDS):
            document = Document.parse(document.path, yamledit.put(document, _nested(writes)))
            config = document.validate(Config)
            # A value written under an anchor also reaches its aliases, which need theirs back.
            writes = list(_corrections(config.plans, wanted))
            if not writes:
                return document, config
        raise UserError(f"{document.path}: its aliases are too tangled to edit; change it by hand")

    def _writes(self, config: Config) -> Iterator[tuple[Location, Value]]:
        """Each value at the level of the scope, and at each level below that would mask it."""
        for key, value in self.values.items():
            if self.scope.switch is None:
                yield ("defaults", key), value
            for name, link in _links(config.plans):
                if key not in self.keys_for(name, link):
                    continue
                switch = config.switches[name]
                if self.scope.port is not None or getattr(switch.links[link.port], key):
                    yield ("switches", name, "links", link.port, key), value
                if self.scope.port is None and (
                    self.scope.switch or getattr(switch.defaults, key, None)
                ):
                    yield ("switches", name, "defaults", key), value


def keep_rates(old: SwitchPlan, new: SwitchPlan) -> SwitchPlan:
    """A reloaded plan with the rates that were set, unless the file now says otherwise.

    It does so by giving the link a new rate, or settings that cannot work at the one that was set.
    """
    before = {link.port: link for link in old.links}

    def kept(link: Link) -> Link:
        if (was := before.get(link.port)) and was.configured_bps == link.rate_bps:
            return link if link_fault(same := link.at_rate(was.rate_bps)) else same
        return link

    return replace(new, links=tuple(map(kept, new.links)))


def same_effect(one: Plans, other: Plans) -> bool:
    """Whether they differ at most in rates that were set, and settings that a policy ignores."""
    return one == other or _effective(one) == _effective(other)


def _effective(plans: Plans) -> Plans:
    def blanked(link: Link) -> Link:
        unused: dict[str, Any] = {LINK_FIELDS[key]: 0 for key in _KEYS if not uses(link, key)}
        return replace(link.configured, **unused)

    return {name: replace(p, links=tuple(map(blanked, p.links))) for name, p in plans.items()}


def _links(plans: Plans) -> Iterator[tuple[str, Link]]:
    return ((name, link) for name, plan in plans.items() for link in plan.links)


def _corrections(plans: Plans, wanted: Plans) -> Iterator[tuple[Location, Value]]:
    for (name, link), (_, right) in zip(_links(plans), _links(wanted), strict=True):
        for key in _KEYS:
            value = getattr(right, LINK_FIELDS[key])
            if getattr(link, LINK_FIELDS[key]) != value and uses(link, key):
                yield ("switches", name, "links", link.port, key), value


def _nested(writes: list[tuple[Location, Value]]) -> yamledit.Changes:
    root: dict[object, Any] = {}
    for (*parents, key), value in writes:
        level = root
        for parent in parents:
            level = level.setdefault(parent, {})
        level[key] = _written(str(key), value)
    return root
