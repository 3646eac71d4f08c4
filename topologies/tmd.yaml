# Podlesny, "Networking Mechanisms for Delay-Sensitive Applications", sections 5.4.2 to 5.4.4.
# The thesis has five runs of 60 s at each point, and more points. The TCP is that of its simulator.
version: 1
description: Web transfers beside long flows, under TMD and drop-tail
topology: dumbbell
policies: [droptail, tmd]
rate: 100Mbit
delay: 10ms
buffer: 250ms
mtu: 1000
access_rate: 200Mbit
initial_window: 2
delayed_acks: false
sack: false
duration: 30s
warmup: 10s
traffic:
  long: {kind: tcp, class: R, count: 100, cc: reno, from: h1, to: h3, rtt: [104ms, 300ms],
         flag_slow_start: true}
  web: {kind: web, class: R, per_second: 100, cc: reno, from: h2, to: h4, rtt: 100ms,
        flag_slow_start: true}
cases:
  population:
    description: Figure 5.11, which has 50 to 600 long flows
    sweep: {long.count: [50, 100, 300]}
    goals:
      - {figure: web.goodput, policy: tmd, relative_to: &droptail {policy: droptail},
         at_least: 1.2, paper: 1.19 to 1.37}
      - &completion {figure: web.completion_mean, policy: tmd, relative_to: *droptail}
      - &unharmed {figure: long.throughput, policy: tmd, relative_to: *droptail,
                   at_least: 0.98, at_most: 1.02, paper: the same}
  busy:
    description: The busy end of figure 5.9
    traffic: {web: {per_second: 300}}
    goals:
      - {figure: web.goodput, policy: tmd, relative_to: *droptail, at_least: 1.2, paper: up to 1.72}
      - *completion
      - *unharmed
  small-buffer:
    description: Not in the thesis. Drop-tail with a queue as short as TMD keeps it
    policies: [droptail]
    buffer: 150ms
