"""What the controller must know of a Tofino under the SDE's bf_switchd.

The drivers are imported on demand, so that a controller without a Tofino starts sooner.
"""

from pathlib import Path

from rdctl.targets.base import OwnKey, QueueDriver, SharedApi, Target
from rdctl.targets.endpoint import Endpoint
from rdctl.targets.guest import Guest
from rdctl.targets.tofino.settings import TofinoSettings, device_port

LOCAL_HOSTS = ("127.", "localhost:", "[::1]:")
# How bf_switchd_is_kernel_pkt_module_present tells that bf_kpkt is loaded.
KERNEL_PACKET_DRIVER = Path("/sys/class/bf/bf0/device/dev_add")


def settings_of(block: TofinoSettings | None) -> TofinoSettings:
    return block or TofinoSettings()


def _new_driver(switch: Endpoint) -> QueueDriver:
    from rdctl.targets.tofino.driver import TofinoQueues

    return TofinoQueues(settings_of(switch.own_setting), switch.address, switch.device_id)


def _connect(switch: Endpoint) -> Guest:
    from rdctl.targets.tofino.tables.connection import BfRuntimeTables

    settings, timeout_s = settings_of(switch.own_setting), switch.target.call_timeout_s
    return BfRuntimeTables(settings, switch.address, switch.device_id, timeout_s)


def _push_fault(address: str) -> str | None:
    # With bf_kpkt, bf_switchd skips bf_pkt_init, and packet_register_with_pkt_mgr in
    # src/pi/pi_packet.c then follows a null pointer.
    if address.startswith(LOCAL_HOSTS) and KERNEL_PACKET_DRIVER.exists():
        return (
            "loading a program over P4Runtime would crash bf_switchd, as bf_kpkt is loaded; "
            "use BF Runtime by removing 'address' and 'pipeline', or load bf_kdrv instead"
        )
    return None


TARGET = Target(
    "tofino",
    _new_driver,
    own_key=OwnKey("tofino", TofinoSettings),
    shared_api=SharedApi(
        "BF Runtime",
        default_address=lambda block: f"127.0.0.1:{settings_of(block).bfrt_port}",
        is_at=lambda address, block: settings_of(block).is_bfrt(address),
        connect=_connect,
    ),
    default_device_id=0,
    default_overhead="ethernet",
    runs_built_in=False,
    device_config_suffix=".bin",
    call_timeout_s=10.0,
    tls_fault="the SDE's servers have no TLS",
    push_fault=_push_fault,
    check_port=device_port,
)
