"""What `rdctl check` finds. With `--connect` it never bids, so it unseats nobody."""

import asyncio
from collections.abc import Awaitable, Iterator, Mapping
from dataclasses import dataclass, field

from rdcommon.errors import UserError
from rdctl.config.loading import Deployment
from rdctl.daemon.attach import loaded_pipeline
from rdctl.daemon.health import describe
from rdctl.loop import capacity
from rdctl.model import SwitchPlan
from rdctl.targets import ports
from rdctl.targets.endpoint import Endpoint
from rdctl.targets.guest import Guest
from rdctl.targets.p4runtime import Connection

_DEADLINE_S = 30.0


@dataclass
class Findings:
    """About one switch."""

    pipeline: str = ""
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    buffers_bytes: Mapping[int, int] = field(default_factory=dict)


def forwarding_gaps(deployment: Deployment) -> Iterator[tuple[str, str]]:
    """Each switch's name with a warning of traffic that its config does not forward."""
    for name, switch in deployment.config.switches.items():
        plan = deployment.config.plans[name]
        if plan.forwarding:
            for port in sorted({link.port for link in plan.links} - {*plan.forwarding.ports}):
                yield name, f"link {port} gets no frames, as its port is not in `forwarding`"
        elif deployment.endpoints[name].target.runs_built_in and not switch.pipeline:
            yield name, "the built-in pipeline drops every frame; add `forwarding`"


async def examine(deployment: Deployment) -> dict[str, Findings]:
    """Examine all switches at once."""
    plans = deployment.config.plans
    found = await asyncio.gather(*(_examine(deployment.endpoints[n], plans[n]) for n in plans))
    return dict(zip(plans, found, strict=True))


async def _examine(endpoint: Endpoint, plan: SwitchPlan) -> Findings:
    findings = Findings()
    driver, api = endpoint.new_driver(), endpoint.shared_api

    async def check_as_guest(guest: Guest) -> None:
        async with guest:
            pipeline = await guest.attach()
            findings.pipeline = "is loaded"
            findings.problems += await guest.check(plan)
        capacity.check(pipeline, plan, driver)

    async def check_pipeline() -> None:
        async with Connection(endpoint) as connection:
            pipeline = await loaded_pipeline(connection)
        findings.pipeline = "is loaded" if pipeline else "will be loaded by 'rdctl run'"
        if pipeline:
            capacity.check(pipeline, plan, driver)

    async def check_queues() -> None:
        try:
            problems, warnings, findings.buffers_bytes = await driver.examine(plan.links)
            # One cause, such as a server that is down, may have stopped both checks.
            findings.problems += [new for new in problems if new not in findings.problems]
            findings.warnings += warnings
        finally:
            await driver.close()

    async def attempt(part: str, check: Awaitable[None]) -> None:
        try:
            await asyncio.wait_for(check, _DEADLINE_S)
        except (UserError, OSError) as error:
            findings.problems.append(part + describe(error))

    if api:
        await attempt("", check_as_guest(api.connect(endpoint)))
    else:
        await attempt(f"P4Runtime at {endpoint.address}: ", check_pipeline())
    await attempt("queues: ", check_queues())
    problems, warnings = ports.review(plan, driver.port_states())
    findings.problems += problems
    findings.warnings += warnings
    return findings
