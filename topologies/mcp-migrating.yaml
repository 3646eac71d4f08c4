# a, e    b, f    c, g    d, h
#  s1 ---- s2 ---- s3 ---- s4
#
# The thesis gives no rates for this run, which lasts 600 s. The time to reach fair shares
# grows with the rate, so s2-s3 has a fifth of its usual 20 Mbit/s. Packets are a fifth of the usual
# size, so that a control period holds as many packets as usual. The thesis reports only that the
# rates become fair, so the queue is printed and has no bound.
version: 1
description: MCP while the bottleneck moves from s1-s2 to s2-s3 (thesis 3.3.6)
topology:
  hosts: [a, b, c, d, e, f, g, h]
  switches: [s1, s2, s3, s4]
  defaults: {buffer: 40ms}
  links:
    - [a, s1]
    - [e, s1]
    - [b, s2]
    - [f, s2]
    - [c, s3]
    - [g, s3]
    - [d, s4]
    - [h, s4]
    - {between: [s1, s2], rate: 3Mbit, delay: 8ms}
    - {between: [s2, s3], rate: 4Mbit, delay: 8ms}
    - {between: [s3, s4], rate: 8Mbit, delay: 8ms}
warmup: 0s
traffic:
  f1: &flow {kind: mcp, packet: 200, ramp: 200ms, from: a, to: d, rtt: 80ms}
  f2: {<<: *flow, from: e, to: h, rtt: 60ms, start: 2s}
  f3: {<<: *flow, from: b, to: c, rtt: 40ms, start: 45s}
  f4: {<<: *flow, from: f, to: g, rtt: 40ms, start: 88s}
cases:
  mcp:
    policies: [mcp]
    duration: 124s
    windows: {before: [0s, 45s], two: [39s, 45s], three: [82s, 88s], four: [118s, 124s]}
    goals:
      - {figure: s1>s2.utilisation@two, at_least: 0.9}
      - {figure: utilisation@three, at_least: 0.9}
      - {figure: utilisation@four, at_least: 0.9}
      - {figure: min_over_max@two, at_least: 0.85, paper: fair}
      - {figure: min_over_max@three, at_least: 0.85, paper: fair}
      - {figure: min_over_max@four, at_least: 0.85, paper: fair}
      - {figure: loss, at_most: 0}
      - {figure: s1>s2.queue_max@before, relative_to: &tcp {case: tcp, policy: droptail}}
      - {figure: queue_max, relative_to: *tcp}
      - {figure: R.switch_wait_max, relative_to: *tcp}
  tcp:
    description: The same flows with Reno, which fills a buffer within seconds
    policies: [droptail]
    duration: 12s
    windows: {before: [0s, 6s]}
    traffic:
      f1: &reno {kind: tcp, cc: reno}
      f2: *reno
      f3: {<<: *reno, start: 6s}
      f4: {<<: *reno, start: 8s}
