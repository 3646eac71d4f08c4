# Host h stands for the thesis's pools H and J, and k for K and F. Its text gives no rate for y1-y2, so the rates are
# chosen to put the bottlenecks where it says that they are. ISP Z's rate and all flow counts are two fifths of the thesis's.
version: 1
description: Section 4.6 of Podlesny's thesis on its topology of two ISPs
topology: two-isps
policies: &both [rd-published, rd]
seeds: 5
duration: 60s
mtu: 1000
traffic:
  far-r: {kind: tcp, class: R, count: 20, cc: reno, from: h, to: g, rtt: &rtt [64ms, 300ms], rtt_spread: even}
  far-d: {kind: tcp, class: D, count: 20, cc: reno, from: h, to: g, rtt: *rtt, rtt_spread: even}
  near-r: {kind: tcp, class: R, count: 20, cc: reno, from: k, to: g, rtt: *rtt, rtt_spread: even}
  near-d: {kind: tcp, class: D, count: 20, cc: reno, from: k, to: g, rtt: *rtt, rtt_spread: even}
  back-far-r: {kind: tcp, class: R, count: 20, cc: reno, from: g, to: h, rtt: *rtt}
  back-far-d: {kind: tcp, class: D, count: 20, cc: reno, from: g, to: h, rtt: *rtt}
  back-near-r: {kind: tcp, class: R, count: 20, cc: reno, from: g, to: k, rtt: *rtt}
  back-near-d: {kind: tcp, class: D, count: 20, cc: reno, from: g, to: k, rtt: *rtt}
  web-r: {kind: web, class: R, count: 20, cc: reno, per_second: 20, from: h, to: g, rtt: *rtt}
  web-d: {kind: web, class: D, count: 20, cc: reno, per_second: 20, from: h, to: g, rtt: *rtt}
goals:
  - {figure: ratio, policy: *both, at_least: 1.8, at_most: 2.2, paper: about 2}
  - {figure: near-d.late, policy: *both, at_most: 0.1%, paper: 0}
cases:
  d-flows:
    description: The number of D flows (4.6.3)
    sweep: {"far-d.count, near-d.count, back-far-d.count, back-near-d.count": [5, 20, 80]}
    goals: &on-both-links
      - {figure: z1>y1.ratio, policy: *both, paper: about 2}
      - {figure: far-d.late, policy: *both, at_most: 0.1%, paper: 0}

  r-flows:
    description: The number of R flows (4.6.3)
    sweep: {"far-r.count, near-r.count, back-far-r.count, back-near-r.count": [5, 20, 80]}
    goals: *on-both-links

  rtt:
    description: The longest RTT of the forward flows (4.6.4)
    sweep:
      far-r.rtt, far-d.rtt, near-r.rtt, near-d.rtt:
        - [&short [64ms, 80ms], *short, *short, *short]
        - [*rtt, *rtt, *rtt, *rtt]
        - [&long [64ms, 1.5s], *long, *long, *long]
    goals: *on-both-links

  partial:
    description: ISP Z has only drop-tail, and a growing share of 200 flows chooses D (4.6.6)
    topology:
      hosts: [h, k, g]
      switches: [z1, y1, y2]
      links:
        - [h, z1]
        - [k, y1]
        - [g, y2]
        - {between: [z1, y1], rate: 22Mbit, delay: 20ms, policy: droptail}
        - {between: [y1, y2], rate: 40Mbit, delay: 10ms, d: 15ms}
    sweep:
      far-r.count, near-r.count, far-d.count, near-d.count: [[95, 95, 5, 5], [50, 50, 50, 50], [10, 10, 90, 90]]
    goals:
      - {figure: R.rate, policy: *both, paper: grows with D's share}
      - {figure: D.rate, policy: *both, paper: grows with D's share}
      - {figure: D.loss, policy: *both, paper: falls with D's share}
