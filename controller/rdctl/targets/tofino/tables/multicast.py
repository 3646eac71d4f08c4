"""The bridge's multicast groups, in the tables of the replication engine. Every call blocks.

Each of our groups has one node, whose ID is made from the group's. That tells them from the
owner's groups, which are never changed.
"""

from collections.abc import Iterable, Mapping

from rdcommon.errors import UserError
from rdctl.targets.tofino.bfrt import ALL_PIPES, BfRuntime
from rdctl.targets.tofino.rows import Fields, RowId

GROUPS, NODES = "$pre.mgid", "$pre.node"
GROUP_ID, NODE_ID = "$MGID", "$MULTICAST_NODE_ID"
FIRST_NODE = int.from_bytes(b"rd") << 16


class Groups:
    """What the switch holds at the time that this is made."""

    def __init__(self, bfrt: BfRuntime) -> None:
        self._bfrt = bfrt
        self._groups = {key[GROUP_ID]: data[NODE_ID] for key, data in bfrt.read_all(GROUPS)}
        self._nodes = {key[NODE_ID]: data["$DEV_PORT"] for key, data in bfrt.read_all(NODES)}

    def ours(self) -> dict[int, list[int]]:
        """Each group's ports."""
        return {
            group: self._nodes[nodes[0]] or []
            for group, nodes in self._groups.items()
            if nodes == [FIRST_NODE + group]
        }

    def clashes(self, groups: Iterable[int]) -> list[str]:
        taken = self._groups.keys() - self.ours().keys()
        return [
            f"the bridge needs multicast group {group}, which another client has made; "
            "delete that group, or do the forwarding yourself"
            for group in groups
            if group in taken
        ]

    def change(self, wanted: Mapping[int, list[int] | None]) -> None:
        """Give each group its ports, or with None remove it."""
        if clashes := self.clashes(wanted):
            raise UserError(clashes[0])
        for group, ports in wanted.items():
            node = FIRST_NODE + group
            group_row = RowId(GROUPS, ALL_PIPES, ((GROUP_ID, group),))
            node_row = RowId(NODES, ALL_PIPES, ((NODE_ID, node),))
            if ports is None:
                self._bfrt.write({group_row: {}, node_row: {}}, "entry_del")
                continue
            members: Fields = {"$MULTICAST_RID": 1, "$DEV_PORT": ports}
            # A controller may have died between making the node and making its group.
            self._bfrt.write(
                {node_row: members}, "entry_mod" if node in self._nodes else "entry_add"
            )
            if group not in self._groups:
                nodes: Fields = {
                    NODE_ID: [node],
                    "$MULTICAST_NODE_L1_XID_VALID": [False],
                    "$MULTICAST_NODE_L1_XID": [0],
                }
                self._bfrt.write({group_row: nodes}, "entry_add")
