version: 1
description: Two loads that both clocks can carry, to compare the clocks
topology: dumbbell
seeds: 5
duration: 22s
warmup: 7s
traffic:
  r: {kind: tcp, class: R, count: 8, cc: reno, from: h1, to: h3}
  d: {kind: tcp, class: D, count: 8, cc: reno, from: h2, to: h4}
  voice: {kind: voice, class: D, count: 10, from: h2, to: h4}
cases:
  20M:
  100M:
    rate: 100Mbit
    delay: 50ms
    traffic:
      r: {count: 100, rtt: &rtt [104ms, 300ms], packet: 1000}
      d: {count: 100, rtt: *rtt, packet: 1000}
      voice: {count: 100, rtt: 150ms}
