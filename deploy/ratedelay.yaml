# yaml-language-server: $schema=config.schema.json
version: 1

defaults:
  k: 2      # a greedy R flow gets twice the rate of a greedy D flow
  d: 10ms   # and a D packet never waits longer than this

switches:
  s1:
    target: embedded   # or bmv2, tofino
    address: 127.0.0.1:9559   # on a Tofino, leave this line out
    forwarding:
      pairs: [[1, 2]]   # a bump in the wire
    links:
      1: {rate: 100Mbit}
      2: {rate: 20Mbit, d: 20ms}
