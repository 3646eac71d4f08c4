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


def main() -> None:
    plan_path, outcome_path = map(Path, sys.argv[1:])
    plan = Plan.from_json(plan_path.read_text())
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    events, outcome = Events(), Outcome()
    silent_sinks = []
    for sink in plan.sinks:
        if sink.protocol == "tcp":
            tcp.listen(sink, events)
        elif sink.protocol == "mcp":
            receiver.Receiver(sink.address, sink.port, sink.dscp, events)
        elif sink.adaptive_lanes:
            video.Receiver(sink, events)
        else:
            silent_sinks.append(udp.sink(sink.address, sink.port))
    for transfer in plan.transfers:
        tcp.Sender(transfer, events, outcome)
    for stream in plan.streams:
        udp.Sender(stream, events, outcome)
    for call in plan.videos:
        video.Sender(call, events, outcome)
    for source in plan.mcp:
        sender.Sender(source, events, outcome)

    print("ready", flush=True)
    events.run(float(input()), plan.duration_s)
    outcome_path.write_text(json.dumps(vars(outcome)))
    for sock in silent_sinks:
        sock.close()


if __name__ == "__main__":
    main()
