"""One switch's control loop: sample the counters, count flows, decide, and write what changed."""
