"""What the commands print of a switch's rules. `rdctl show` must not import their model."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rdcommon.quantities import DSCP_NAMES, counted, format_size

if TYPE_CHECKING:
    from rdctl.model import SwitchPlan

_DSCP_NAMES = {number: name for name, number in reversed(DSCP_NAMES.items())}


def rows(rules: list[dict[str, Any]]) -> list[tuple[str, ...]]:
    """Headings, and a row for each rule."""
    return [
        ("SWITCH", "RULE", "CLASS", "REMARK", "ENTRIES", "PACKETS", "BYTES"),
        *(
            (
                rule["switch"],
                rule["name"],
                rule["class"],
                "-" if (dscp := rule["remark"]) is None else _DSCP_NAMES.get(dscp, str(dscp)),
                str(rule["entries"]),
                str(rule["packets"]),
                format_size(rule["bytes"]),
            )
            for rule in rules
        ),
    ]


def summaries(plans: Mapping[str, SwitchPlan]) -> Iterator[str]:
    """For `rdctl check`: a line for each switch that has rules or untrusted ports."""
    from rdctl.classify.classification import Classification

    for name, plan in plans.items():
        if block := plan.block(Classification):
            rules = counted(len(block.rules), "rule")
            ports = counted(len(block.untrusted_ports & block.ports_in_use), "untrusted port")
            entries = sum(len(step.entries) for step in block.steps)
            yield f"{name}: {rules} and {ports}; table entries: {entries}"
