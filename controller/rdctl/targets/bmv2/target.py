"""What the controller must know of BMv2."""

from rdcommon.fields import Name
from rdctl.targets.base import OwnKey, Target
from rdctl.targets.bmv2.driver import HtbQueues

TARGET = Target(
    "bmv2",
    lambda switch: HtbQueues(switch.name, netns=switch.own_setting),
    own_key=OwnKey("netns", Name, "For bmv2: the network namespace that holds its queue loops."),
)
