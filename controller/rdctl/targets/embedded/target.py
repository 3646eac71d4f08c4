"""What the controller must know of the embedded switch."""

from rdctl.targets.base import Target
from rdctl.targets.embedded.driver import EmbeddedQueues

TARGET = Target("embedded", lambda switch: EmbeddedQueues(switch.address, switch.credentials()))
