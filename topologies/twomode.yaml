# Figure 8 of "Congestion Control with Two Fair Allocation Modes to Achieve RTT-Fairness".
# Each control's pair of flows has a bottleneck of its own.
version: 1
description: Two flows at 40 and 120 ms under random loss, for Reno, Libra, Alpha and two-mode
topology:
  hosts: [source, reno, libra, alpha, twomode]
  switches: [s1]
  links:
    - [source, s1]
    - {between: [s1, reno], rate: 100Mbit, managed: true}
    - {between: [s1, libra], rate: 100Mbit, managed: true}
    - {between: [s1, alpha], rate: 100Mbit, managed: true}
    - {between: [s1, twomode], rate: 100Mbit, managed: true}
policies: [droptail]
delay: 1ms
buffer: 500 packets
reverse_loss: 0
traffic:
  reno-40: {kind: tcp, cc: reno, from: source, to: reno, rtt: 40ms}
  reno-120: {kind: tcp, cc: reno, from: source, to: reno, rtt: 120ms}
  libra-40: {kind: tcp, cc: rd_libra, from: source, to: libra, rtt: 40ms}
  libra-120: {kind: tcp, cc: rd_libra, from: source, to: libra, rtt: 120ms}
  alpha-40: {kind: tcp, cc: rd_alpha, from: source, to: alpha, rtt: 40ms}
  alpha-120: {kind: tcp, cc: rd_alpha, from: source, to: alpha, rtt: 120ms}
  twomode-40: {kind: tcp, cc: rd_twomode, from: source, to: twomode, rtt: 40ms}
  twomode-120: {kind: tcp, cc: rd_twomode, from: source, to: twomode, rtt: 120ms}
sweep:
  # With rare losses, the flows take a minute or more to converge after slow start.
  loss, duration, warmup:
    - [0.0001%, 180s, 60s]
    - [0.001%, 70s, 15s]
    - [0.01%, 70s, 15s]
    - [0.1%, 70s, 15s]
    - [1%, 70s, 15s]
goals:
  - {figure: reno-120.rate, relative_to: {figure: reno-40.rate}, paper: the lowest at high loss}
  - {figure: libra-120.rate, relative_to: {figure: libra-40.rate}, paper: "1, and more at low loss"}
  - {figure: alpha-120.rate, relative_to: {figure: alpha-40.rate}, paper: "0.5, nearing 1 at low loss"}
  - {figure: twomode-120.rate, relative_to: {figure: twomode-40.rate}, at_least: 0.8, at_most: 1.25, paper: about 1}
