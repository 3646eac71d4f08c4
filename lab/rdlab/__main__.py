"""`python -m rdlab`."""

import rdlaunch

rdlaunch.rdlab()
