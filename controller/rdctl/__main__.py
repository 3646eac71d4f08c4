"""`python -m rdctl`."""

from rdcommon import launcher

launcher.rdctl()
