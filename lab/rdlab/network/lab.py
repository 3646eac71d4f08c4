"""A running network: `with Lab(topology) as lab` starts it and removes every trace at the end."""

import json
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from rdcommon import iproute
from rdcommon.errors import UserError
from rdctl.api import client
from rdctl.targets.bmv2 import queue_loop
from rdlab import virtual
from rdlab.network import cabling, config, interfaces, netns, programs, qdiscs, registry
from rdlab.network.cabling import UNTUNED, FlowDelays, Target, Tuning
from rdlab.network.process import Process, python
from rdlab.topology import Topology

SWITCH_NICE = -15
CONTROLLER_NICE = -15
MAX_FAILURES = 10


class Lab:
    """Each host has a namespace. Switches, wires and the controller share one more, the fabric.

    Processes die with the thread that started them, so use a lab from a thread that lasts.
    """

    def __init__(
        self,
        topology: Topology,
        target: Target = "embedded",
        *,
        controller: bool = True,
        socket: Path | None = None,
        silent_hosts: bool = False,
        flow_delays: FlowDelays | None = None,
        tuning: Tuning = UNTUNED,
        fork: bool = False,
    ) -> None:
        """With `silent_hosts`, hosts have no addresses and send only a test's own frames.

        With `fork`, our own programs are forked from the caller, which must have a single thread.
        """
        self.topology = topology
        self.target = target
        self.hosts = topology.addresses
        self.claim = registry.Claim(topology.hosts)
        self.directory = self.claim.directory
        self.config_path = self.directory / "controller.yaml"
        self.socket = socket or self.directory / "control.sock"
        self.addresses = programs.addresses(topology)
        """Each switch's P4Runtime address, on the fabric's loopback. Its device ID is 1."""
        self.switches: dict[str, Process] = {}
        self.processes: list[Process] = []
        self._cabling = cabling.plan(topology, target, flow_delays or {}, tuning)
        self._clock_options = (
            ["--virtual-clock", str(tuning.latency_s)] if virtual.in_guest() else []
        )
        if tuning.latency_s:
            self._cabling.tc += map(qdiscs.timed, self._cabling.emulated_interfaces)
        self._fork = fork
        self._with_controller = controller
        self._silent_hosts = silent_hosts
        self._cleanup = ExitStack()
        self.controller = self.process(
            "the controller", None, python("rdctl", "run", self.config_path), CONTROLLER_NICE
        )

    def __enter__(self) -> Self:
        programs.require(self.target)
        for hop in self.topology.managed_hops():
            if hop.queue and hop.runs_peer:
                programs.require_peer(hop.queue.policy)
        if fault := self.topology.queue_fault():
            raise UserError(fault)
        try:
            with _uninterrupted():
                self._cleanup.enter_context(self.claim.held())
            self._cleanup.callback(self._kill_processes)
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with _uninterrupted():
            self._cleanup.close()

    def _kill_processes(self) -> None:
        # Signal all before waiting for any: closing a packet ring is slow, and the waits then
        # overlap.
        for process in self.processes:
            process.send(signal.SIGKILL)
        for process in self.processes:
            process.kill()

    def _start(self) -> None:
        config.write(self.config_path, self.topology, self.target, self.socket, self.claim.fabric)
        # The controller goes first, since it takes longest to start and waits for its switches.
        if self._with_controller:
            self.controller.start()
        interfaces.build(self.topology, self._cabling, self.claim, self._silent_hosts)
        for name in self.topology.switches:
            words = self._switch_command(name)
            self.switches[name] = self.process(f"switch {name}", None, words, SWITCH_NICE)
            self.switches[name].start()
        if self._cabling.wires:
            self._start_wires()
        for name in self.switches:
            self.wait_for_switch(name)
        if self._with_controller:
            self.wait_until_programmed()

    def _switch_command(self, name: str) -> list[str]:
        ports = dict(self._cabling.interfaces.get(name, {}))
        if self.target == "bmv2":
            for hop in self.topology.hops[name].values():
                if hop.controlled:
                    loop = queue_loop.create(name, hop.port, self.claim.fabric, self.topology.mtu)
                    ports[queue_loop.loop_port(hop.port)] = loop
            return programs.bmv2(self.addresses[name], ports, self.directory / f"{name}.ipc")
        emulation = self.directory / f"{name}.ports.json"
        emulation.write_text(json.dumps(self._cabling.ports.get(name, {})))
        stats = self.directory / f"switch {name}.stats"
        return (
            programs.embedded(self.addresses[name], ports, emulation, stats) + self._clock_options
        )

    def _start_wires(self) -> None:
        wires, stats = self.directory / "wires.json", self.directory / "the wires.stats"
        wires.write_text(json.dumps({"wires": self._cabling.wires}))
        words = python("rdswitch", "wire", "--wires", wires, "--stats", stats, *self._clock_options)
        process = self.process("the wires", None, words, SWITCH_NICE)
        process.start()
        process.wait_until_ready()

    def namespace(self, node: str | None = None) -> str:
        """A host's namespace. For a switch, or for None, the fabric."""
        if node is None or node in self.topology.switches:
            return self.claim.fabric
        return self.claim.hosts[node]

    def inside(self, node: str | None = None) -> AbstractContextManager[None]:
        """Moves this thread to a node, to open sockets there."""
        return netns.inside(self.namespace(node))

    def run(self, node: str | None, *words: object) -> subprocess.CompletedProcess[str]:
        """Runs a command on a node to its end, and captures its output."""
        command = iproute.in_namespace(self.namespace(node), map(str, words))
        return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def process(self, title: str, node: str | None, words: Sequence[str], nice: int = 0) -> Process:
        """A program on a node, not yet started, that ends with the lab."""
        log = self.directory / f"{len(self.processes)} {title}.log"
        self.processes.append(Process(title, self.namespace(node), words, log, nice, self._fork))
        return self.processes[-1]

    def wait_for_switch(self, name: str) -> None:
        """Returns once the switch accepts connections."""
        with self.inside():
            self.switches[name].wait_for(lambda: programs.listens(self.addresses[name]))

    def wait_until_programmed(self) -> None:
        """Returns once the controller has programmed every switch."""
        failures_before: dict[str, int] = {}

        def programmed() -> bool:
            try:
                switches = self.show()["switches"]
            except client.NoController:
                return False
            for switch in switches:
                name, failures = switch["name"], switch["failures"]
                if failures > failures_before.setdefault(name, failures) + MAX_FAILURES:
                    raise UserError(f"the controller cannot program {name}: {switch['error']}")
            return all(switch["state"] == "primary" for switch in switches)

        self.controller.wait_for(programmed, beside=list(self.switches.values()))

    def show(self) -> dict[str, Any]:
        """What `rdctl show --json` prints."""
        return client.request(self.socket, {"command": "show"})

    def emulation_stats(self) -> dict[str, dict[str, float]]:
        """How well each embedded switch, and the wires, kept up. At most a second old."""
        return {path.stem: json.loads(path.read_text()) for path in self.directory.glob("*.stats")}

    def save_logs(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        for process in self.processes:
            if process.log.exists():
                shutil.copy(process.log, directory / f"{process.title.replace(' ', '-')}.log")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Defers Ctrl-C, SIGTERM and SIGHUP to the end of a step that must not be left half done."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = [signal.signal(number, lambda number, _: caught.append(number)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
