"""The embedded switch, `rdswitch`."""
