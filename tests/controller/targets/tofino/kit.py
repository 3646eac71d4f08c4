"""What the tests of the BF Runtime back end share."""

import pytest

from p4src.compile import COMPILED
from rdctl.targets.tofino import sde
from tests.p4src.compiler import read_p4info

one_chip = pytest.mark.parametrize("switch", ["tf1"], indirect=True)

HEARTBEAT = ("rd_epoch", "rd_lease")
# An idle link's shaper is raised by what it counts of a full frame beyond what Ethernet does.
IDLE_FACTOR = 1549 / 1538


def built_for(switch):
    """The P4Info of the default build."""
    return read_p4info(COMPILED / f"tofino{switch.silicon.prefix[-1]}.p4info.txtpb")


def config(switch, install, body, **tofino):
    """A config's text, with `body` as the switch's other keys."""
    block = {"bfrt_port": switch.tcp_port, "sde_install": str(install), **tofino}
    return f"metrics: off\nswitches:\n  s1: {{target: tofino, tofino: {block}, {body}}}\n"


def entries(switch):
    """A copy of all that the program's match tables and meters hold."""
    with switch.lock:
        return {
            name: dict(table.entries)
            for name, table in switch.tables.items()
            if table.schema.type != "Counter"
        }


def real_writes(switch):
    """Those that do more than advance the epoch."""
    return [write for write in switch.writes if not write[0].endswith(HEARTBEAT)]


class Owner:
    """The switch's own controller. It uses the SDE's client as the SDE's examples do."""

    def __init__(self, switch, install):
        self.gc = sde.load_client(install)
        self.interface = self.gc.ClientInterface(f"127.0.0.1:{switch.tcp_port}", 0, 0)
        self.interface.bind_pipeline_config(switch.program)
        self.info = self.interface.bfrt_info_get(switch.program)
        self.target = self.gc.Target(0)

    def add(self, name, key, action, **params):
        table = self.info.table_get(name)
        keys = [table.make_key([self.gc.KeyTuple(*field) for field in key.items()])]
        data = table.make_data([self.gc.DataTuple(*field) for field in params.items()], action)
        table.entry_add(self.target, keys, [data])

    def read(self, name):
        found = self.info.table_get(name).entry_get(self.target, flags={"from_hw": False})
        return [(key.to_dict(), data.to_dict()) for data, key in found]

    def close(self):
        self.interface.tear_down_stream()
