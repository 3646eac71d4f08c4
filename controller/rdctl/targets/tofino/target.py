"""What the controller must know of a Tofino under the SDE's bf_switchd."""

from rdctl.targets.base import OwnKey, QueueDriver, Target
from rdctl.targets.endpoint import Endpoint
from rdctl.targets.tofino.settings import TofinoSettings, device_port


def _new_driver(switch: Endpoint) -> QueueDriver:
    # Imported on demand, so that a controller without a Tofino starts sooner.
    from rdctl.targets.tofino.driver import TofinoQueues

    return TofinoQueues(switch.own_setting or TofinoSettings(), switch.address, switch.device_id)


TARGET = Target(
    "tofino",
    _new_driver,
    own_key=OwnKey("tofino", TofinoSettings),
    default_device_id=0,
    runs_built_in=False,
    device_config_suffix=".bin",
    call_timeout_s=10.0,
    tls_fault="the SDE's servers have no TLS",
    check_port=device_port,
)
