"""Switches to compare: their links, how a frame reaches each port, and what a run must show."""

import random
from collections import Counter

from rdctl.model import Forwarding, Framing, Link, SwitchPlan
from rdctl.pipeline.entries import action, key
from rdctl.policies import POLICIES
from rdctl.policies.rio.edge import Edge
from tests.p4src.compiler import BUILDS
from tests.p4src.model import traffic
from tests.p4src.model.pair import Pair

# All are in one pipe, on both chips. Frames reach the last two by the bridge, and the others from
# the port of a pair.
MANAGED = range(137, 169, 2)
UNMANAGED = (171, 173)
BRIDGE_IN = 170
PORTS = [*range(136, 174)]


def rd_links(rng):
    """While the clock stands still, only a fast link or a large d keeps room in the fast queue."""
    rates_bps = (rng.choice((3e5, 1e6)), rng.choice((1e6, 3e6)), rng.choice((20e6, 1e9, 100e9)))
    return [
        Link(
            port,
            rate_bps,
            k=rng.choice((1, 2, 8)),
            d_s=rng.choice(d_choices),
            share_by=rng.choice(("flow", "flow", "source", "destination")),
            framing=rng.choice((None, Framing(24, 84), Framing(32, 84), Framing(40, 200))),
        )
        for port, rate_bps, d_choices in zip(
            rng.sample(MANAGED, 3),
            rates_bps,
            ((0.1, 1), (0.01, 0.05, 1), (0.002, 0.01)),
            strict=True,
        )
    ]


def policy_links(build):
    """A link for each policy that the build holds."""
    names = [
        name for name, policy in POLICIES.items() if name in BUILDS[build][3] or not policy.tables
    ]
    return [Link(port, 1e6, name, d_s=0.05) for port, name in zip(MANAGED, names, strict=False)]


class Scene:
    def __init__(self, build, links, blocks=(), **options):
        self._routes = build == "router"
        self._route = None
        self.links = links
        forwarding = Forwarding(
            pairs=tuple((link.port - 1, link.port) for link in links),
            bridge_ports=(BRIDGE_IN, *UNMANAGED),
            static_macs={_mac(port): port for port in UNMANAGED},
        )
        plan = SwitchPlan(
            "s1",
            tuple(links),
            None if self._routes else forwarding,
            blocks=(*blocks, *_edge(links)),
        )
        self.pair = Pair(build, plan, PORTS, **options)

    def send(self, arrival):
        at_ns, port, frame, wait_ns, attended = arrival
        if self._routes and port != self._route:
            self.pair.write(key("routes"), action("route_to", next=port))
            self._route = port
        entry = BRIDGE_IN if port in UNMANAGED else port - 1
        self.pair.send(entry, _mac(port).to_bytes(6) + frame[6:], at_ns, wait_ns, attended)

    def generate(self, seed, count, start_ns=0):
        rates_bps = {link.port: link.rate_bps for link in self.links} | {UNMANAGED[seed % 2]: 1e6}
        for arrival in traffic.generate(random.Random(seed), rates_bps, count, start_ns):
            self.send(arrival)

    def compare(self, folder):
        """Assert that the chip agrees, and count what became of the frames."""
        seen, expected = self.pair.run(folder)
        for serial, frame in enumerate(self.pair.sent):
            assert seen.left.get(serial) == expected.left.get(serial), (
                f"frame {serial}: {frame.hex()}"
            )
        assert seen == expected

        fates = Counter(dropped=len(self.pair.sent) - len(seen.left))
        for serial, left in seen.left.items():
            fates["unmanaged" if left.port in UNMANAGED else "managed"] += 1
            fates["rewritten"] += left.frame != self.pair.sent[serial]
            fates[f"port {left.port}"] += 1
            fates[f"queue {left.queue}"] += 1
        for (name, _), (packets, _) in seen.counters.items():
            fates[name] += packets
        return +fates


def _mac(port):
    return 0x0200_0000_0000 + port


def _edge(links):
    """RIO's edge, with a profile of each kind for each of its links."""
    profiles = {
        f"{tagger}-{link.port}": {
            "port": link.port - 1,
            "rate": "50kbit",
            "tagger": tagger,
            "protocol": protocol,
        }
        for link in links
        if link.policy == "rio"
        for tagger, protocol in (("tsw", "tcp"), ("token-bucket", "udp"))
    }
    return (Edge.model_validate({"profiles": profiles}),) if profiles else ()
