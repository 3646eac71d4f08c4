version: 1
description: The rd policy on fast links, with the buffer that a Tofino 1 gives to one link. Run it with --clock virtual
topology: dumbbell
policies: [rd, droptail]
seeds: 5
rate: 10Gbit
buffer: 3.58MB
delay: 500us
duration: 15s
warmup: 5s
traffic:
  r: {kind: tcp, class: R, count: 50, cc: cubic, from: h1, to: h3, ramp: 100ms}
  d: {kind: tcp, class: D, count: 50, cc: cubic, from: h2, to: h4, ramp: 100ms}
  voice: {kind: voice, class: D, count: 20, from: h2, to: h4}
goals:
  - {figure: voice.loss, at_most: 0%}
  - figure: utilisation
    at_least: 95%
    or: {figure: utilisation, relative_to: {policy: droptail}, at_least: 1}
cases:
  both:
    # Marked downloads outrun their share until they are caught, and then pay that back.
    windows: {settled: [9s, 15s]}
    sweep:
      rate: [1Gbit, 10Gbit, 100Gbit]
      r.count, d.count: [4, 50]
      r.rtt, d.rtt: [1ms, 10ms, 100ms]
    goals: [{figure: ratio_error, at_most: 5%}]
  alone:
    traffic: {r: {count: 0}}
    sweep:
      rate: [1Gbit, 10Gbit, 100Gbit]
      d.count: [4, 50]
      d.rtt: [1ms, 10ms, 100ms]
  crowded:
    description: 9,000 heavy flows, with which the calls may share their cells
    rate: 3Gbit
    duration: 11s
    warmup: 8s
    traffic:
      r: {count: 0}
      d: {count: 0}
      heavy-r: {kind: udp, class: R, count: 4500, rate: 500kbit, from: h1, to: h3}
      heavy-d: {kind: udp, class: D, count: 4500, rate: 500kbit, from: h2, to: h4}
      voice: {count: 1000}
