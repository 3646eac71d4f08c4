# Host h stands for the thesis's pools H and J, and k for K and F. Its text gives no rate for y1-y2, so that rate is
# chosen to put the bottlenecks where it says that they are.
# The hosts have the thesis's access links, and the TCP defaults of its simulator, ns-2.29. For today's TCP, add
# --set initial_window=10 --set delayed_acks=true --set sack=true
version: 1
description: Section 4.6 of Podlesny's thesis on its topology of two ISPs
topology:
  hosts: [h, k, g]
  switches: [z1, y1, y2]
  links:
    - [h, z1]
    - [k, y1]
    - [g, y2]
    - {between: [z1, y1], rate: 100Mbit, delay: 20ms, d: 10ms}
    - {between: [y1, y2], rate: 250Mbit, delay: 10ms, d: 15ms}
policies: &both [rd-published, rd]
seeds: 5
duration: 60s
mtu: 1000
access_rate: 100Mbit
initial_window: 2
delayed_acks: false
sack: false
traffic:
  far-r: {kind: tcp, class: R, count: 50, cc: reno, ramp: 2s, from: h, to: g, rtt: &rtt [64ms, 300ms], rtt_spread: even}
  far-d: {kind: tcp, class: D, count: 50, cc: reno, ramp: 2s, from: h, to: g, rtt: *rtt, rtt_spread: even}
  near-r: {kind: tcp, class: R, count: 50, cc: reno, ramp: 2s, from: k, to: g, rtt: *rtt, rtt_spread: even}
  near-d: {kind: tcp, class: D, count: 50, cc: reno, ramp: 2s, from: k, to: g, rtt: *rtt, rtt_spread: even}
  back-far-r: {kind: tcp, class: R, count: 50, cc: reno, ramp: 2s, from: g, to: h, rtt: *rtt}
  back-far-d: {kind: tcp, class: D, count: 50, cc: reno, ramp: 2s, from: g, to: h, rtt: *rtt}
  back-near-r: {kind: tcp, class: R, count: 50, cc: reno, ramp: 2s, from: g, to: k, rtt: *rtt}
  back-near-d: {kind: tcp, class: D, count: 50, cc: reno, ramp: 2s, from: g, to: k, rtt: *rtt}
  web-r: {kind: web, class: R, count: 20, cc: reno, per_second: 50, mean_bytes: 28440, from: h, to: g, rtt: *rtt}
  web-d: {kind: web, class: D, count: 20, cc: reno, per_second: 50, mean_bytes: 28440, from: h, to: g, rtt: *rtt}
goals:
  - {figure: ratio, policy: rd, at_least: 1.8, at_most: 2.2}
  - {figure: near-d.late, policy: *both, at_most: 0.1%, paper: 0}
cases:
  d-flows:
    description: The number of D flows (4.6.3)
    sweep: {"far-d.count, near-d.count, back-far-d.count, back-near-d.count": [10, 50, 200]}
    goals: &on-both-links
      - {figure: class_ratio, policy: rd-published, paper: follows the numbers of flows}
      - {figure: z1>y1.class_ratio, policy: rd-published, paper: follows the numbers of flows}
      - {figure: far-d.late, policy: *both, at_most: 0.1%, paper: 0}

  r-flows:
    description: The number of R flows (4.6.3)
    sweep: {"far-r.count, near-r.count, back-far-r.count, back-near-r.count": [10, 50, 200]}
    goals: *on-both-links

  rtt:
    description: The longest RTT of the forward flows (4.6.4)
    sweep:
      far-r.rtt, far-d.rtt, near-r.rtt, near-d.rtt:
        - [&short [64ms, 80ms], *short, *short, *short]
        - [*rtt, *rtt, *rtt, *rtt]
        - [&long [64ms, 1.5s], *long, *long, *long]
    goals:
      - {figure: y1>y2.class_ratio, policy: rd-published, at_least: 1.8, at_most: 2.2, paper: about 2}
      - {figure: z1>y1.class_ratio, policy: rd-published, at_least: 1.8, at_most: 2.2, paper: about 2}
      - {figure: far-d.late, policy: *both, at_most: 0.1%, paper: 0}

  partial:
    description: ISP Z has only drop-tail, and a growing share of 500 flows chooses D (4.6.6)
    topology:
      hosts: [h, k, g]
      switches: [z1, y1, y2]
      links:
        - [h, z1]
        - [k, y1]
        - [g, y2]
        - {between: [z1, y1], rate: 55Mbit, delay: 20ms, policy: droptail}
        - {between: [y1, y2], rate: 100Mbit, delay: 10ms, d: 15ms}
    # The thesis lists no other traffic here.
    traffic:
      back-far-r: {count: 0}
      back-far-d: {count: 0}
      back-near-r: {count: 0}
      back-near-d: {count: 0}
      web-r: {count: 0}
      web-d: {count: 0}
    sweep:
      far-r.count, near-r.count, far-d.count, near-d.count: [[236, 236, 14, 14], [124, 124, 126, 126], [24, 24, 226, 226]]
    goals:
      - {figure: R.rate, policy: *both, paper: grows with D's share}
      - {figure: D.rate, policy: *both, paper: grows with D's share}
      - {figure: D.loss, policy: *both, paper: falls with D's share}
