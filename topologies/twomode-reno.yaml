# Figures 12 and 13 of "Congestion Control with Two Fair Allocation Modes to Achieve RTT-Fairness".
# On each of three bottlenecks, a Reno flow at 40 ms meets a rival whose RTT is also the buffer.
version: 1
description: What a Reno flow gets beside another Reno flow, and beside two-mode
topology:
  hosts: [source, to20, to40, to60]
  switches: [s1]
  links:
    - [source, s1]
    - {between: [s1, to20], rate: 100Mbit, buffer: 20ms}
    - {between: [s1, to40], rate: 100Mbit, buffer: 40ms}
    - {between: [s1, to60], rate: 100Mbit, buffer: 60ms}
policies: [droptail]
delay: 1ms
loss: 0.01%
reverse_loss: 0
duration: 70s
warmup: 10s
traffic:
  reno20: {kind: tcp, cc: reno, from: source, to: to20, rtt: 40ms}
  rival20: {kind: tcp, cc: reno, from: source, to: to20, rtt: 20ms}
  reno40: {kind: tcp, cc: reno, from: source, to: to40, rtt: 40ms}
  rival40: {kind: tcp, cc: reno, from: source, to: to40, rtt: 40ms}
  reno60: {kind: tcp, cc: reno, from: source, to: to60, rtt: 40ms}
  rival60: {kind: tcp, cc: reno, from: source, to: to60, rtt: 60ms}
cases:
  reno: {}
  twomode:
    traffic: {rival20: &twomode {cc: rd_twomode}, rival40: *twomode, rival60: *twomode}
    goals:
      - {figure: reno20.rate, relative_to: {case: reno}, at_least: 0.8, at_most: 1.25, paper: undisturbed}
      - {figure: reno40.rate, relative_to: {case: reno}, at_least: 0.8, at_most: 1.25, paper: undisturbed}
      - {figure: reno60.rate, relative_to: {case: reno}, at_least: 0.8, at_most: 1.25, paper: undisturbed}
      - {figure: s1>to20.utilisation, relative_to: {case: reno}, paper: larger}
      - {figure: s1>to40.utilisation, relative_to: {case: reno}, paper: larger}
      - {figure: s1>to60.utilisation, relative_to: {case: reno}, paper: larger}
