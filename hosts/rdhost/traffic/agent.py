"""Runs one host's plan: `python -m rdhost.traffic.agent PLAN.json OUTCOME.json`.

It prints `ready` once its sinks listen, reads the Unix time of the start from standard input, and
exits by itself after the plan's duration.
"""

import json
import resource
import sys
from pathlib import Path

from rdhost.mcp import receiver, sender
from rdhost.traffic import tcp, udp, video
from rdhost.traffic.events import Events
from rdhost.traffic.plan import Outcome, Plan


class Agent:
    """Its sockets belong to the namespace of the thread that makes it and runs it."""

    def __init__(self, plan: Plan, events: Events) -> None:
        """Returns once its sinks listen."""
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self._plan, self._events, self._outcome = plan, events, Outcome()
        self._silent_sinks = []
        for sink in plan.sinks:
            if sink.protocol == "tcp":
                tcp.listen(sink, events)
            elif sink.protocol == "mcp":
                receiver.Receiver(sink.address, sink.port, sink.dscp, events)
            elif sink.adaptive_lanes:
                video.Receiver(sink, events)
            else:
                self._silent_sinks.append(udp.sink(sink.address, sink.port))
        for transfer in plan.transfers:
            tcp.Sender(transfer, events, self._outcome)
        for stream in plan.streams:
            udp.Sender(stream, events, self._outcome)
        for call in plan.videos:
            video.Sender(call, events, self._outcome)
        for source in plan.mcp:
            sender.Sender(source, events, self._outcome)

    def run(self, start_unix_s: float) -> Outcome:
        self._events.run(start_unix_s, self._plan.duration_s)
        self._events.close_all()
        return self._outcome


def main() -> None:
    plan_path, outcome_path = map(Path, sys.argv[1:])
    agent = Agent(Plan.from_json(plan_path.read_text()), Events())
    print("ready", flush=True)
    outcome_path.write_text(json.dumps(vars(agent.run(float(input())))))


if __name__ == "__main__":
    main()
