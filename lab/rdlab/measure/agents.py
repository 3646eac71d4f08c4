"""Runs each host's traffic: in a process of its own, or on the virtual clock in a thread."""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future

from rdhost.traffic.agent import Agent
from rdhost.traffic.events import Events
from rdhost.traffic.plan import Outcome, Plan
from rdlab.network.lab import Lab
from rdlab.network.process import python

TRAFFIC_NICE = -12


class Agents(ABC):
    """The traffic agents of all hosts. Every host is listening when the constructor returns."""

    @abstractmethod
    def start(self, start_unix_s: float) -> None: ...

    @abstractmethod
    def outcomes(self) -> list[Outcome]:
        """Waits for the end of the traffic."""


class Processes(Agents):
    def __init__(self, lab: Lab, plans: Mapping[str, Plan]) -> None:
        self._agents = {}
        for host, plan in plans.items():
            given, outcome = (lab.directory / f"{host}.{kind}" for kind in ("plan", "outcome"))
            given.write_text(plan.to_json())
            words = python("rdhost.traffic.agent", given, outcome)
            self._agents[outcome] = lab.process(f"traffic on {host}", host, words, TRAFFIC_NICE)
            self._agents[outcome].start()
        for agent in self._agents.values():
            agent.wait_until_ready()

    def start(self, start_unix_s: float) -> None:
        for agent in self._agents.values():
            agent.tell(repr(start_unix_s))

    def outcomes(self) -> list[Outcome]:
        for agent in self._agents.values():
            if agent.wait():
                raise agent.failure()
        return [Outcome(**json.loads(path.read_text())) for path in self._agents]


class Threads(Agents):
    """For the virtual clock, where threads start far sooner and cannot delay each other."""

    def __init__(self, lab: Lab, plans: Mapping[str, Plan]) -> None:
        self._lab = lab
        self._threads: list[threading.Thread] = []
        self._agents, self._outcomes = {}, {host: Future[Outcome]() for host in plans}
        for host, plan in plans.items():
            with lab.inside(host):
                self._agents[host] = Agent(plan, Events())

    def start(self, start_unix_s: float) -> None:
        for host in self._agents:
            self._threads.append(
                threading.Thread(target=self._run, args=(host, start_unix_s), daemon=True)
            )
            self._threads[-1].start()

    def _run(self, host: str, start_unix_s: float) -> None:
        try:
            with self._lab.inside(host):
                self._outcomes[host].set_result(self._agents[host].run(start_unix_s))
        except Exception as error:
            self._outcomes[host].set_exception(error)

    def outcomes(self) -> list[Outcome]:
        # The next run forks this process, so the threads must have ended by then.
        for thread in self._threads:
            thread.join()
        return [outcome.result() for outcome in self._outcomes.values()]
