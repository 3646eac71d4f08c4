"""A switch's rules and its trust boundary, compiled into one ordered list of patterns."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from rdcommon.sections import LocatedError, Location, Section
from rdctl.classify.patterns import (
    ALL_PORTS,
    FirstMatch,
    Pattern,
    Product,
    flags,
    on_ports,
    products,
)
from rdctl.classify.rules import UNTRUSTED, ClassName, Rule, Rules, UntrustedPorts
from rdctl.classify.values import members

MAX_ENTRIES = 4096
"""The built-in pipeline's table, which is the largest."""
LAYERS = 2


class Verdict(NamedTuple):
    class_name: ClassName
    remark: int | None
    layer: int = 0
    """Within a rule, an exception is on layer 1, and outranks the rest."""


class Step(NamedTuple):
    """A rule, or the trust boundary, as the table has it."""

    name: str
    class_name: ClassName
    remark: int | None
    entries: dict[Pattern, Verdict]


class _Draft(NamedTuple):
    step: Step
    location: Location
    parts: list[tuple[Product, Verdict]]

    @property
    def size(self) -> int:
        return sum(product.size for product, _ in self.parts)


def shortage(sizes: dict[str, int], room: int) -> str:
    """The message for rules of these sizes, by name."""
    largest = max(sizes, key=sizes.__getitem__)
    share = f", {sizes[largest]:,} of them for {largest}" if sizes[largest] > 1 else ""
    return (
        f"the rules need {sum(sizes.values()):,} table entries{share}, and the switch holds "
        f"{room:,}; use fewer rules, or shorter lists and ranges, since those of one rule multiply"
    )


class Classification(Section):
    """What chooses a frame's class before its marks do."""

    rules: Rules = ()
    untrusted: UntrustedPorts = None
    ports_in_use: frozenset[int] = ALL_PORTS
    """Those from which the switch forwards."""

    @cached_property
    def untrusted_ports(self) -> frozenset[int]:
        return members(self.untrusted.ports) if self.untrusted else frozenset()

    def ports(self) -> Iterator[tuple[Location, int]]:
        """The ends of each range of ports, with their location in the switch's config."""
        for index, rule in enumerate(self.rules):
            for span in rule.ingress_port or ():
                yield from ((("rules", index, "ingress_port"), port) for port in span)
        for span in self.untrusted.ports if self.untrusted else ():
            yield from ((("untrusted",), port) for port in span)

    def check(self) -> None:
        """Raises LocatedError if the rules fit no switch, or if one can never match."""
        _ = self.steps

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """In order. Patterns that no frame could reach are left out."""
        drafts = [self._draft(rule, ("rules", index)) for index, rule in enumerate(self.rules)]
        if self.untrusted:
            drafts.append(self._boundary(self.untrusted.remark))
        sizes = {draft.step.name: draft.size for draft in drafts}
        if sum(sizes.values()) > MAX_ENTRIES:
            raise LocatedError(["rules"], shortage(sizes, MAX_ENTRIES))

        table = FirstMatch[str]()
        for step, location, parts in drafts:
            hidden_by: dict[str, None] = {}
            for product, verdict in parts:
                for pattern in product.expand():
                    if earlier := table.add(pattern, step.name):
                        hidden_by[earlier] = None
                    else:
                        step.entries[pattern] = verdict
            if not step.entries and step.name != UNTRUSTED:
                raise LocatedError(location, _never(step.name, [*hidden_by]))
        return tuple(draft.step for draft in drafts if draft.step.entries)

    def _draft(self, rule: Rule, location: Location) -> _Draft:
        untrusted, in_use = self.untrusted_ports, self.ports_in_use
        if rule.ingress_port:
            ports = self._used(members(rule.ingress_port), (*location, "ingress_port"))
        else:
            ports = ALL_PORTS - untrusted if rule.names_marks else ALL_PORTS
            if ports.isdisjoint(in_use):
                raise LocatedError(
                    location,
                    f"{rule.name} can never match, since it looks at marks and every port is "
                    "untrusted; list in 'ingress_port' the ports whose marks it may believe",
                )

        layers = [(ports, Verdict(rule.class_, rule.remark))]
        # Otherwise any rule that a packet happens to match would let a forged DSCP through.
        remark = self.untrusted.remark if self.untrusted else None
        if remark is not None and rule.remark is None and not rule.dscp:
            rewritten = ports & untrusted, Verdict(rule.class_, remark, layer=1)
            layers = [rewritten] if ports & in_use <= untrusted else [rewritten, *layers]
        parts = [
            (product, verdict)
            for own, verdict in layers
            for product in products(rule, on_ports(own, in_use))
            if product.size
        ]
        return _Draft(Step(rule.name, rule.class_, rule.remark, {}), location, parts)

    def _boundary(self, remark: int | None) -> _Draft:
        """Link control has no mark to forge, and is left to be control traffic."""
        ports = on_ports(self._used(self.untrusted_ports, ["untrusted"]), self.ports_in_use)
        parts = [
            (Product([ports, flags(discovery=1)]), Verdict("control", remark, layer=1)),
            (Product([ports, [*flags(ipv4=1), *flags(ipv6=1)]]), Verdict("R", remark)),
        ]
        return _Draft(Step(UNTRUSTED, "R", remark, {}), ["untrusted"], parts)

    def _used(self, ports: frozenset[int], location: Location) -> frozenset[int]:
        if ports.isdisjoint(self.ports_in_use):
            raise LocatedError(
                location, "names no port that is in 'forwarding', so it can never match; name one"
            )
        return ports


def _never(name: str, hidden_by: list[str]) -> str:
    if not hidden_by:
        return f"{name} can never match, since its keys contradict each other; remove one"
    earlier = ", ".join(hidden_by[:3]) + (", ..." if hidden_by[3:] else "")
    return f"{name} can never match, since all its frames go to {earlier} first; move or remove it"
