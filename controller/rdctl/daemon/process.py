"""`rdctl run`: a controller with its control socket, metrics and signals."""

import asyncio
import gc
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Any

from rdcommon import yamlfile
from rdcommon.errors import UserError, quoted
from rdctl.api import client, server
from rdctl.api.scrape import MetricsServer
from rdctl.config.change import Change
from rdctl.config.loading import Deployment, prepare
from rdctl.config.scope import Scope
from rdctl.daemon import flows
from rdctl.daemon.report import report
from rdctl.daemon.switches import Controller

log = logging.getLogger("rdctl")

_CLAIM_S = 0.1
_THREAD_TURN_S = 0.0003
_OBJECTS_A_COLLECTION = 50_000


def run(path: Path, socket: Path | None, *, replace_pipeline: bool, verbose: bool) -> None:
    """Control the config's switches until SIGTERM or SIGINT."""
    deployment = prepare(yamlfile.read(path.absolute()))
    socket = client.find_socket(socket or deployment.config.socket)
    server.check_path(socket, path)
    # The journal adds the time itself.
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(format=stamp + "%(levelname)s %(message)s")
    log.setLevel(logging.DEBUG if verbose else logging.INFO)
    # A tick makes thousands of objects that need no collector. By default they would set it off
    # several times a tick, and now and then it would walk every imported module.
    gc.freeze()
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    # While a thread parses the config, the loops wait this long after each of their system calls.
    sys.setswitchinterval(_THREAD_TURN_S)
    asyncio.run(_serve(deployment, socket, replace_pipeline))


async def _serve(deployment: Deployment, socket: Path, replace_pipeline: bool) -> None:
    loop = asyncio.get_running_loop()
    signals: asyncio.Queue[signal.Signals] = asyncio.Queue()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, signals.put_nowait, number)

    async def answer(message: dict[str, Any]) -> dict[str, Any]:
        return await _answer(controller, message)

    async def scrape() -> dict[str, Any]:
        return await report(controller, Scope(), histograms=True)

    controller = Controller(deployment, replace_pipeline=replace_pipeline)
    commands = server.ControlServer(socket, answer)
    metrics = MetricsServer(deployment.config.metrics, scrape)
    listening = asyncio.create_task(_keep_listening(controller, commands, metrics))
    try:
        await commands.claim(by_right=False)
        while (received := await signals.get()) == signal.SIGHUP:
            await controller.reload("SIGHUP")
        log.info("%s: stopping; the switches keep their settings", received.name)
    finally:
        listening.cancel()
        commands.close()
        metrics.close()
        await controller.close()


async def _keep_listening(
    controller: Controller, commands: server.ControlServer, metrics: MetricsServer
) -> None:
    """Take over the socket and the metrics port from another controller when the time comes."""
    failure = None
    while True:
        await metrics.claim()
        await asyncio.sleep(_CLAIM_S)
        try:
            await commands.claim(by_right=controller.leads)
        except UserError as error:
            if str(error) != failure:
                log.error("%s", error)
            failure = str(error)


async def _answer(controller: Controller, message: dict[str, Any]) -> dict[str, Any]:
    keys = ("k", "d", "scope", "share_by", "rate")
    k, d, scope, share_by, rate = (
        None if message.get(x) is None else str(message[x]) for x in keys
    )
    match message.get("command"):
        case "hello":
            return {"config": str(controller.path.resolve())}
        case "show":
            return await report(controller, Scope.parse(scope))
        case "flows":
            return await flows.answer(controller, Scope.parse(scope), message)
        case "set":
            return await controller.set(Change.parse(k, d, scope, share_by, rate))
        case other:
            raise UserError(f"{quoted(other)} is not a command; there are show, set and flows")
