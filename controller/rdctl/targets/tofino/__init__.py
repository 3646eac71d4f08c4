"""Tofino 1 and 2. The traffic manager and the ports are set through the SDE's BF Runtime server."""
