"""`python -m rdctl`."""

import rdlaunch

rdlaunch.rdctl()
