"""`python -m rdlab`."""

from rdcommon import launcher

launcher.rdlab()
