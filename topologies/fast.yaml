version: 1
description: Links that are too fast for the real clock, so run them with --clock virtual
topology: dumbbell
delay: 5ms
duration: 10s
warmup: 6s
traffic:
  r: {kind: tcp, class: R, count: 50, cc: cubic, from: h1, to: h3}
  d: {kind: tcp, class: D, count: 50, cc: cubic, from: h2, to: h4}
  voice: {kind: voice, class: D, count: 20, from: h2, to: h4}
# The buffer is what a Tofino 1 gives to one link.
cases:
  1G: {rate: 1Gbit, buffer: 3.58MB}
  10G: {rate: 10Gbit, buffer: 3.58MB}
  100G:
    rate: 100Gbit
    buffer: 3.58MB
    delay: 1ms
    duration: 3s
    warmup: 2s
    traffic: {r: {ramp: 100ms}, d: {ramp: 100ms}}
  bmv2-100M:
    target: bmv2
    rate: 100Mbit
    delay: 20ms
    traffic: {r: {count: 20}, d: {count: 20}}
