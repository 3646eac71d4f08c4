"""Whether a build of the pipeline can serve a plan."""

from collections import Counter

from rdcommon.errors import UserError
from rdctl.model import SwitchPlan
from rdctl.pipeline.forwarding import stations
from rdctl.pipeline.p4info import FORWARDING_TABLES, Pipeline
from rdctl.policies import POLICIES, SWITCH_EXTENSIONS
from rdctl.targets.base import QueueDriver


def check(pipeline: Pipeline, plan: SwitchPlan, driver: QueueDriver) -> None:
    """Raises UserError for a plan that the pipeline or the target cannot serve."""
    for pipe, links in Counter(driver.pipe(link.port) for link in plan.links).items():
        if pipe >= pipeline.pipes:
            raise UserError(f"a link is on pipe {pipe}, but the pipeline has {pipeline.pipes}")
        if pipe not in pipeline.egress_pipes:
            raise UserError(
                f"a link is on pipe {pipe}, whose pipeline does not apply RdEgress; "
                f"use ports of pipe {' or '.join(map(str, sorted(pipeline.egress_pipes)))}"
            )
        if links > pipeline.links_per_pipe:
            raise UserError(
                f"{links} links share a pipe, but the pipeline serves {pipeline.links_per_pipe}; "
                "manage fewer, or build it with a larger RD_LINKS"
            )
    for link in plan.links:
        _check_policy(pipeline, link.policy, f"port {link.port}")

    ports = [link.port for link in plan.links]
    for policy, extension in SWITCH_EXTENSIONS.items():
        if block := plan.block(extension.settings):
            if policy in POLICIES:
                _check_policy(pipeline, policy, f"`{extension.key}`")
            extension.check(block, plan, pipeline)
            ports += [port for _, port in extension.ports(block)]
    if forwarding := plan.forwarding:
        if not all(name in pipeline.tables for name in FORWARDING_TABLES):
            raise UserError("the pipeline does its own forwarding; remove `forwarding`")
        if len(forwarding.static_macs) > stations(pipeline):
            raise UserError(f"the pipeline holds at most {stations(pipeline)} MAC addresses")
        ports += forwarding.ports
    valid = driver.traits.ports
    for port in ports:
        if port not in valid:
            raise UserError(f"port {port} is outside this target's {valid[0]} to {valid[-1]}")


def _check_policy(pipeline: Pipeline, name: str, user: str) -> None:
    if not pipeline.tables.keys() >= {*POLICIES[name].tables}:
        raise UserError(
            f"{user} needs policy {name}, which this pipeline was built without; "
            f"for Tofino, build it with: make tofino TOFINO_FLAGS=--policies={name}"
        )
