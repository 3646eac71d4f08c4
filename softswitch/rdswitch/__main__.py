"""`python -m rdswitch`."""

import rdlaunch

rdlaunch.rdswitch()
