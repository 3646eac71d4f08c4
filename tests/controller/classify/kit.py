"""A switch with rules on the virtual clock. Ports 1 and 2 feed the link on port 3."""

from dataclasses import replace

from rdctl.model import Forwarding, Link, SwitchPlan
from tests.support.rules import block
from tests.support.virtual import MS, SECOND, Rig

FORWARDING = Forwarding(bridge_ports=(1, 2, 3), static_macs={0x0200_0000_0003: 3})
PLAN = SwitchPlan("s1", (Link(3, 1e9),), FORWARDING)


def plan(config, *blocks):
    return replace(PLAN, blocks=(*([block(config)] if config else []), *blocks))


def rule(name, traffic_class="D", **match):
    return {"name": name, "class": traffic_class, **match}


class RuleRig(Rig):
    def __init__(self, config, *blocks):
        super().__init__(plan(config, *blocks), ports=(1, 2, 3))

    def exchange(self, frames, controller=True):
        """What leaves by the link, in order."""
        for number, frame in enumerate(frames):
            self.send(self.now_ns + number * MS // 10, bytes(frame), frame.ingress_port)
        left = self.run(self.now_ns + (len(frames) + 10) * MS // 10, controller)
        return [one.frame for one in left if one.port == 3]

    def counts(self, after_s=0.4):
        """Packets and bytes of each rule that has some."""
        self.run(self.now_ns + after_s * SECOND)
        rules = self.loop.extension_status()["rules"]
        return {own["name"]: (own["packets"], own["bytes"]) for own in rules if own["packets"]}

    def packets(self):
        return {name: packets for name, (packets, _) in self.counts().items()}

    def rule_writes(self):
        """The updates to the rules' table and counter since this was last asked."""
        ids = {
            self.pipeline.tables["rd_rules"].preamble.id,
            self.pipeline.counters["rd_ruled.cells"].preamble.id,
        }
        written, self.client.written = self.client.written, []
        return [
            update
            for update in written
            if ids & {update.entity.table_entry.table_id, update.entity.counter_entry.counter_id}
        ]
