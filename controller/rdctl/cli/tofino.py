"""`rdctl tofino selftest`: runs the self-test on a config's switch, and prints its report."""

import asyncio
import signal
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from rdcommon import yamlfile
from rdcommon.errors import UserError
from rdcommon.quantities import format_rate
from rdctl.config.loading import prepare
from rdctl.config.scope import Scope
from rdctl.daemon.health import describe
from rdctl.daemon.turns import Turns
from rdctl.loop import capacity
from rdctl.loop.switch import ControlLoop
from rdctl.model import Link, SwitchPlan
from rdctl.pipeline.p4info import VERSION
from rdctl.pipeline.placement import Placement
from rdctl.targets.base import QueueDriver
from rdctl.targets.endpoint import Endpoint
from rdctl.targets.tofino.selftest import rig
from rdctl.targets.tofino.selftest.measurements import Finding, measure
from rdctl.targets.tofino.settings import device_port
from rdctl.targets.tofino.target import TARGET

# It has a deadline, and does nothing else to an unresponsive flow.
POLICY = "rd-published"
_ROW = "{:<44}{:<26}{:<28}{}"


def run_selftest(path: Path, spare: str, source_port: int | None, rate_bps: float | None) -> None:
    """Raises UserError if the test cannot be run, or if a measurement is not as expected."""
    deployment = prepare(yamlfile.read(path))
    name, port = Scope.parse(spare)
    if name is None or port is None:
        example = next(iter(deployment.endpoints))
        raise UserError(f"name a switch and a spare port of it; write it like {example}:144")
    Scope(name).check(deployment.config.plans)
    endpoint, plan = deployment.endpoints[name], deployment.config.plans[name]
    choices = rig.Choices(port, source_port, rate_bps)
    try:
        findings = asyncio.run(_until_signalled(endpoint, plan, choices))
    except ConnectionError as error:
        raise UserError(
            f"{name}: {describe(error)}. If the test had begun, check the port's settings"
        ) from None
    if odd := sum(finding.verdict != "ok" for finding in findings):
        raise UserError(f"{odd} of {len(findings)} measurements are not as the controller assumes")


async def _until_signalled(
    endpoint: Endpoint, plan: SwitchPlan, choices: rig.Choices
) -> list[Finding]:
    test = asyncio.create_task(selftest(endpoint, plan, choices, rig.Clock(), _say))

    def stop() -> None:
        # A second signal must not cut the restoring short.
        if not test.cancelling():
            test.cancel()

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    await asyncio.wait([test])
    if test.cancelled():
        raise UserError("stopped before the end; the switch is as it was")
    return test.result()


def _say(line: str) -> None:
    print(line, flush=True)


async def selftest(
    endpoint: Endpoint,
    plan: SwitchPlan,
    choices: rig.Choices,
    clock: rig.Clock,
    say: Callable[[str], None],
) -> list[Finding]:
    """Says each line of the report as it is measured."""
    if endpoint.target is not TARGET or not (api := endpoint.shared_api):
        raise UserError(
            f"{plan.name} is not a Tofino on BF Runtime; give it 'target: tofino' and no 'address'"
        )
    _check_spare(plan, choices)

    def refuse() -> None:
        raise UserError(f"a controller is running {plan.name}; stop it for the test")

    async with api.connect(endpoint) as guest:
        pipeline = await guest.attach()
        for each in (plan, _alone(plan, Link(choices.port, 1e9))):
            capacity.check(pipeline, each, endpoint.new_driver())
        await Turns().wait(pipeline, guest, plan.period_s, refuse)

        async def install(link: Link, driver: QueueDriver) -> Placement:
            loop = ControlLoop(_alone(plan, link), pipeline, guest, driver)
            await loop.start(release=False)
            return loop.placement(link.port)

        findings = []
        async with rig.set_up(endpoint, guest, pipeline, choices, install, clock) as made:
            for line in _heading(made, choices):
                say(line)
            async for finding in measure(made, plan):
                findings.append(finding)
                say(_ROW.format(*finding[:4]))
    say("")
    for advice in _advice(made, findings):
        say(advice)
    say("The switch is as it was. Please send this report to ratedelay's maintainers.")
    return findings


def _alone(plan: SwitchPlan, link: Link) -> SwitchPlan:
    return SwitchPlan(plan.name, (replace(link, policy=POLICY),))


def _check_spare(plan: SwitchPlan, choices: rig.Choices) -> None:
    used = {link.port for link in plan.links}
    if plan.forwarding:
        used.update(plan.forwarding.ports)
    if choices.source_port == choices.port:
        raise UserError("--traffic-from names the port under test; send from another port")
    for port in (choices.port, choices.source_port):
        try:
            if port is not None and device_port(port) in used:
                raise ValueError(f"the config uses port {port}; the test needs a spare one")
        except ValueError as error:
            raise UserError(str(error)) from None


def _heading(made: rig.Rig, choices: rig.Choices) -> list[str]:
    source = "the packet generator" if made.generator else f"port {choices.source_port}"
    return [
        f"ratedelay {version('ratedelay')}, RD version {VERSION}, on {made.chip.name}",
        f"port {choices.port} at {format_rate(made.speed_bps)}, shaped to "
        f"{format_rate(made.link.rate_bps)}, with traffic from {source}",
        "",
        _ROW.format("MEASUREMENT", "RESULT", "EXPECTED", "VERDICT"),
    ]


def _advice(made: rig.Rig, findings: list[Finding]) -> list[str]:
    advice = [finding.advice for finding in findings if finding.advice]
    if any(finding.verdict == "NO OVERLOAD" for finding in findings):
        offered = format_rate(made.offered_bps, 3)
        advice.append(f"A queue did not overflow. Each class needs {offered}; or lower --rate.")
    return advice
