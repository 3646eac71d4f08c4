"""RD's tables, counters, meters and digests over BF Runtime, for a loop that speaks P4Runtime."""
