"""`rdctl tofino selftest`: measures on a spare port what only hardware can settle."""
