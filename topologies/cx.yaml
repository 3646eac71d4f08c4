# Figures 2, 4(a) and 12 of "On the Fair Coexistence of Loss- and Delay-Based TCP".
# Each group has a bottleneck of its own, with a buffer of one bandwidth-delay product.
# The text gives one range of utilisation for all its experiments, and plots only `mixed`.
version: 1
description: Cx-TCP alone keeps a drop-tail queue short
topology:
  hosts: [source, to1, to2, to5, to10, to20, to30, to40, to50, fast]
  switches: [s1]
  links:
    - [source, s1]
    - {between: [s1, to1], rate: 25Mbit, managed: true}
    - {between: [s1, to2], rate: 25Mbit, managed: true}
    - {between: [s1, to5], rate: 25Mbit, managed: true}
    - {between: [s1, to10], rate: 25Mbit, managed: true}
    - {between: [s1, to20], rate: 25Mbit, managed: true}
    - {between: [s1, to30], rate: 25Mbit, managed: true}
    - {between: [s1, to40], rate: 25Mbit, managed: true}
    - {between: [s1, to50], rate: 25Mbit, managed: true}
    - {between: [s1, fast], rate: 50Mbit, managed: true}
policies: [droptail]
delay: 10ms
buffer: 100ms
mtu: 1000
seeds: 5
duration: 45s
warmup: 15s
traffic:
  n1: {kind: tcp, cc: rd_cx, count: 1, from: source, to: to1, rtt: 100ms}
  n2: {kind: tcp, cc: rd_cx, count: 2, from: source, to: to2, rtt: 100ms}
  n5: {kind: tcp, cc: rd_cx, count: 5, from: source, to: to5, rtt: 100ms}
  n10: {kind: tcp, cc: rd_cx, count: 10, from: source, to: to10, rtt: 100ms}
  n20: {kind: tcp, cc: rd_cx, count: 20, from: source, to: to20, rtt: 100ms}
  n30: {kind: tcp, cc: rd_cx, count: 30, from: source, to: to30, rtt: 100ms}
  n40: {kind: tcp, cc: rd_cx, count: 40, from: source, to: to40, rtt: 100ms}
  n50: {kind: tcp, cc: rd_cx, count: 50, from: source, to: to50, rtt: 100ms}
  mixed:
    {kind: tcp, cc: rd_cx, count: 30, from: source, to: fast, rtt: [30ms, 130ms], rtt_spread: even}
goals:
  - {figure: n1.wait_mean, at_most: 20ms, paper: low delay}
  - {figure: n2.wait_mean, at_most: 20ms, paper: low delay}
  - {figure: n5.wait_mean, at_most: 20ms, paper: low delay}
  - {figure: n10.wait_mean, at_most: 20ms, paper: low delay}
  - {figure: n20.wait_mean, at_most: 20ms, paper: low delay}
  - {figure: n30.wait_mean, at_most: 20ms, paper: low delay}
  - {figure: n40.wait_mean, at_most: 20ms, paper: low delay}
  - {figure: n50.wait_mean, at_most: 20ms, paper: low delay}
  - {figure: mixed.wait_mean, at_most: 20ms, paper: low delay}
  - {figure: s1>to1.utilisation, at_least: 95%, paper: 95-97% overall}
  - {figure: s1>to2.utilisation, at_least: 95%, paper: 95-97% overall}
  - {figure: s1>to5.utilisation, at_least: 95%, paper: 95-97% overall}
  - {figure: s1>to10.utilisation, at_least: 95%, paper: 95-97% overall}
  - {figure: s1>to20.utilisation, at_least: 95%, paper: 95-97% overall}
  - {figure: s1>to30.utilisation, at_least: 95%, paper: 95-97% overall}
  - {figure: s1>to40.utilisation, at_least: 95%, paper: 95-97% overall}
  - {figure: s1>to50.utilisation, at_least: 95%, paper: 95-97% overall}
  - {figure: s1>fast.utilisation, at_least: 95%, paper: 95-97%}
cases:
  cx: {}
  highspeed:
    traffic:
      {n1: &hs {cc: rd_cx_hs}, n2: *hs, n5: *hs, n10: *hs, n20: *hs, n30: *hs, n40: *hs, n50: *hs,
       mixed: *hs}
  published:
    description: Algorithm 1 as the paper has it
    traffic:
      {n1: &paper {cc_options: {proportional: off, patience: off, fall: 1}}, n2: *paper, n5: *paper,
       n10: *paper, n20: *paper, n30: *paper, n40: *paper, n50: *paper, mixed: *paper}
