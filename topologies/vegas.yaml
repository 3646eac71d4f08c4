# Figure 1 of "Providing Fairness Between TCP NewReno and TCP Vegas with RD Network Services".
# The paper gives only the rate and the duration; the delay and the buffer are its usual ones.
version: 1
description: One NewReno and one Vegas flow through drop-tail
topology: dumbbell
policies: [droptail]
rate: 2Mbit
delay: 10ms
buffer: 250ms
mtu: 1000
duration: 60s
warmup: 10s
traffic:
  newreno: {kind: tcp, class: R, cc: reno, from: h1, to: h3, ramp: 0s}
  vegas: {kind: tcp, class: D, cc: rd_vegas, from: h2, to: h4, ramp: 0s}
goals:
  - {figure: newreno.throughput, relative_to: {figure: throughput}, at_least: 0.85, paper: 0.92}
cases:
  vegas-first:
    traffic: {newreno: {start: 1s}}
  # Vegas never sees the empty queue, so it mistakes most of NewReno's queue for propagation delay.
  newreno-first:
    traffic: {vegas: {start: 1s}}
