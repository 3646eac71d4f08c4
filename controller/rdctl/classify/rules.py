"""A switch's `rules` and `untrusted` in the config file."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from rdcommon.errors import quoted
from rdcommon.fields import Dscp, Name
from rdcommon.sections import LocatedError, Section
from rdctl.classify.match import Match
from rdctl.classify.values import SwitchPorts

UNTRUSTED = "untrusted"
"""The name under which the rest of the untrusted ports' packets are counted."""

ClassName = Literal["R", "D", "control"]
_CLASS_NAMES = {"r": "R", "d": "D", "control": "control"}


def _parse_class(value: object) -> str:
    if (name := _CLASS_NAMES.get(str(value).lower())) is None:
        raise ValueError(f"{quoted(value)} is not a class; write R, D or control")
    return name


def _refuse_blanks(written: Any) -> None:
    """A value that was left out by mistake must not match everything."""
    for key, value in written.items() if isinstance(written, dict) else ():
        if value is None and ":" not in str(key) and not isinstance(key, int):
            raise LocatedError([key], "has no value; give it one or remove it")


class Rule(Match):
    """The class of the frames that match. What is left out matches anything."""

    model_config = ConfigDict(serialize_by_alias=True)

    name: Name
    """Its counter goes by this."""
    ingress_port: SwitchPorts | None = None
    """The switch's ports by which the frames enter."""
    class_: Annotated[ClassName, BeforeValidator(_parse_class)] = Field(alias="class")
    remark: Dscp | None = None
    """The DSCP that the packets leave with."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, written: Any) -> Any:
        if isinstance(written, dict) and "port" in written:
            raise LocatedError(
                ["port"],
                "say which: ingress_port for the switch's, "
                "or source_port, destination_port or either_port for TCP's and UDP's",
            )
        _refuse_blanks(written)
        return written


def _as_rules(written: object) -> object:
    if isinstance(written, dict):
        raise ValueError("rules are in order, so they are a list; begin each with '- name: NAME'")
    return () if written is None else written


def _check_names(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    names = set()
    for index, rule in enumerate(rules):
        if rule.name == UNTRUSTED:
            raise LocatedError(
                [index, "name"], "the untrusted ports' counter has it; rename the rule"
            )
        if rule.name in names:
            raise LocatedError([index, "name"], f"two rules are named {rule.name}; rename one")
        names.add(rule.name)
    return rules


Rules = Annotated[tuple[Rule, ...], BeforeValidator(_as_rules), AfterValidator(_check_names)]


class Untrusted(Section):
    """Ports whose senders cannot choose their class."""

    ports: SwitchPorts
    remark: Dscp | None = None
    """The DSCP that their packets leave with, unless a rule gives or accepts another."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, written: Any) -> Any:
        _refuse_blanks(written)
        return written


def _as_untrusted(written: object) -> object:
    if written is None:
        raise ValueError("an empty value must not silently mean that all ports are trusted")
    if written == []:
        return None
    return written if isinstance(written, dict | Untrusted) else {"ports": written}


UntrustedPorts = Annotated[
    Untrusted | None,
    BeforeValidator(_as_untrusted, json_schema_input_type=Untrusted | SwitchPorts),
]
