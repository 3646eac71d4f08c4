# Figures 5, 7, 8 and 13 to 15 of "On the Fair Coexistence of Loss- and Delay-Based TCP".
# Four bottlenecks side by side, where most, few and none of 30 flows are Cx-TCP, and where 10 Reno
# flows join and leave 20 Cx-TCP flows. The paper does not give the load of its 10 web sessions.
version: 1
description: Cx-TCP beside Reno, and when Reno comes and goes
topology:
  hosts: [source, most, few, none, visited]
  switches: [s1]
  links:
    - [source, s1]
    - {between: [s1, most], rate: 25Mbit, managed: true}
    - {between: [s1, few], rate: 25Mbit, managed: true}
    - {between: [s1, none], rate: 25Mbit, managed: true}
    - {between: [s1, visited], rate: 25Mbit, managed: true}
policies: [droptail]
delay: 10ms
buffer: 310 packets
mtu: 1000
seeds: 5
duration: 70s
warmup: 10s
windows: {before: [10s, 20s], beside: [25s, 45s], leaving: [45s, 70s], after: [55s, 70s]}
wait_level: 20ms
traffic:
  cx20: &cx {kind: tcp, cc: rd_cx, count: 20, from: source, to: most, rtt: [30ms, 130ms], rtt_spread: even}
  reno10: &reno {<<: *cx, cc: reno, count: 10}
  cx10: {<<: *cx, count: 10, to: few}
  reno20: {<<: *reno, count: 20, to: few}
  reno30: {<<: *reno, count: 30, to: none}
  web-most: &web {<<: *reno, kind: web, per_second: 5}
  web-few: {<<: *web, to: few}
  web-none: {<<: *web, to: none}
  staying: {<<: *cx, to: visited}
  visiting: {<<: *reno, to: visited, start: 20s, ramp: 5s, stop: 45s}
goals:
  - {figure: cx20.rate, relative_to: {figure: reno10.rate}, at_least: 0.7, paper: reasonably fair}
  - {figure: cx10.rate, relative_to: {figure: reno20.rate}, at_least: 0.7, paper: reasonably fair}
  - {figure: s1>most.loss, relative_to: {figure: s1>none.loss}, at_most: 1, paper: no significant increase}
  - {figure: s1>few.loss, relative_to: {figure: s1>none.loss}, at_most: 1}
  - {figure: staying.wait_mean@before, at_most: 20ms, paper: under 20 ms}
  - {figure: staying.wait_mean@beside, paper: as with standard TCP}
  - {figure: staying.recovery@leaving, at_most: 10s, paper: swift}
  - {figure: staying.wait_mean@after, at_most: 20ms, paper: under 20 ms}
cases:
  cx: {}
  highspeed:
    description: Cx-TCP on HighSpeed TCP, with plain HighSpeed TCP instead of Reno
    traffic:
      cx20: &hs {cc: rd_cx_hs}
      cx10: *hs
      staying: *hs
      reno10: &plain {cc: rd_highspeed}
      reno20: *plain
      reno30: *plain
      visiting: *plain
  published:
    description: Algorithm 1 as the paper has it
    traffic:
      cx20: &paper {cc_options: &options {proportional: off, patience: off, fall: 1}}
      cx10: *paper
      staying: *paper
  # Algorithm 1, with a probability of backoff that falls faster once the queue is long.
  fall-4:
    traffic: {cx20: &four {cc_options: {<<: *options, fall: 4}}, cx10: *four, staying: *four}
  fall-8:
    traffic: {cx20: &eight {cc_options: {<<: *options, fall: 8}}, cx10: *eight, staying: *eight}
