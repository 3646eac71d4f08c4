"""`python -m rdswitch`."""

from rdcommon import launcher

launcher.rdswitch()
