"""Programs p4src/net/forward.p4: port pairs, and a bridge that learns."""

from collections.abc import Callable

from finsy.proto import p4r

from rdctl.model import Forwarding
from rdctl.pipeline.client import P4Client
from rdctl.pipeline.entries import Action, Entries, Key, action, key
from rdctl.pipeline.p4info import Pipeline
from rdctl.pipeline.tables import Tables

GROUP_BIT = 1 << 40
NO_PORT = 511
# A bridge relays no frame to these addresses (IEEE 802.1Q, 8.6.3). It would filter BPDUs, at the
# address before them, too. But this one has no spanning tree, so its neighbours must see a loop.
RESERVED_MACS = range(0x0180_C200_0001, 0x0180_C200_0010)
LEARN_BATCH = p4r.DigestEntry.Config(
    max_timeout_ns=10_000_000, max_list_size=128, ack_timeout_ns=1_000_000_000
)


class Forwarder:
    """Addresses do not age: one that moves is learnt again, and a full table drops its oldest."""

    def __init__(
        self,
        forwarding: Forwarding,
        pipeline: Pipeline,
        tables: Tables,
        entry_port: Callable[[int], int],
    ) -> None:
        self._forwarding = forwarding
        self._pipeline = pipeline
        self._tables = tables
        self._entry_port = entry_port
        self._learnt: dict[int, int] = {}
        for entry in tables.installed:
            if entry.table == "forward_sources":
                self._note(entry.exact("mac"), entry.exact("port"))

    def learn(self, digests: p4r.DigestList) -> None:
        for data in digests.data:
            mac, port = (int.from_bytes(member.bitstring) for member in data.struct.members)
            self._note(mac, port)
        self.want_entries()

    def want_entries(self) -> None:
        entries: dict[Key, Action] = {}
        for pair in self._forwarding.pairs:
            for port, other in (pair, pair[::-1]):
                entries |= one_way(port, self._entry_port(other))
        for port in self._forwarding.bridge_ports:
            bridge = action("forward_bridge", group=flood_group(port))
            entries[key("forward_ports", port=port)] = bridge
        for mac in RESERVED_MACS if self._forwarding.bridge_ports else ():
            nowhere = action("forward_station", station=NO_PORT, entry=NO_PORT)
            entries[key("forward_destinations", mac=mac)] = nowhere
        for mac, port in {**self._learnt, **self._forwarding.static_macs}.items():
            entries[key("forward_destinations", mac=mac)] = action(
                "forward_station", station=port, entry=self._entry_port(port)
            )
            entries[key("forward_sources", mac=mac, port=port)] = action("forward_known")
        self._tables.want("forwarding", entries)

    async def sync_bridge(self, client: P4Client) -> None:
        """Configure the multicast groups for flooding, and the digest. Neither is a table."""
        if not self._forwarding.bridge_ports:
            return
        await self._sync_groups(client)
        if self._pipeline.learn_digest_id is not None:
            await client.subscribe(self._pipeline.learn_digest_id, LEARN_BATCH)

    async def _sync_groups(self, client: P4Client) -> None:
        request = p4r.ReadRequest()
        request.entities.add().packet_replication_engine_entry.multicast_group_entry.SetInParent()
        groups = {}
        for entity in await client.read(request):
            group = entity.packet_replication_engine_entry.multicast_group_entry
            groups[group.multicast_group_id] = sorted(r.egress_port for r in group.replicas)

        ports = self._forwarding.bridge_ports
        wanted = {
            flood_group(port): sorted(self._entry_port(other) for other in ports if other != port)
            for port in ports
        }
        missing = [number for number in wanted if number not in groups]
        stale = [number for number in wanted if groups.get(number, []) != wanted[number]]
        # After a pipeline push BMv2 keeps a group's old members but no longer reports the group,
        # so it would flood twice. Only deleting the group clears them.
        if missing:
            for kind in (p4r.Update.INSERT, p4r.Update.DELETE, p4r.Update.INSERT):
                await client.write([_group_update(kind, number, []) for number in missing])
        if stale:
            await client.write([_group_update(p4r.Update.MODIFY, n, wanted[n]) for n in stale])

    def _note(self, mac: int, port: int) -> None:
        forwarding = self._forwarding
        if mac & GROUP_BIT or mac in forwarding.static_macs or port not in forwarding.bridge_ports:
            return
        self._learnt.pop(mac, None)
        self._learnt[mac] = port
        if len(self._learnt) + len(forwarding.static_macs) > stations(self._pipeline):
            del self._learnt[next(iter(self._learnt))]


def stations(pipeline: Pipeline) -> int:
    """How many addresses the bridge holds, beside those that it filters."""
    return pipeline.tables["forward_destinations"].size - len(RESERVED_MACS)


def one_way(port: int, entry_port: int) -> Entries:
    """Sends all that arrives on `port` to one other port."""
    return {key("forward_ports", port=port): action("forward_pair", entry=entry_port)}


def flood_group(port: int) -> int:
    """The multicast group for frames that arrive on a port. Group 0 means no flooding."""
    return port + 1


def _group_update(kind: p4r.Update.Type.ValueType, number: int, ports: list[int]) -> p4r.Update:
    update = p4r.Update(type=kind)
    group = update.entity.packet_replication_engine_entry.multicast_group_entry
    group.multicast_group_id = number
    group.replicas.extend(p4r.Replica(egress_port=port, instance=1) for port in ports)
    return update
