# The hosts have the thesis's access links, and the TCP defaults of its simulator, ns-2.29. For today's TCP, add
# --set initial_window=10 --set delayed_acks=true --set sack=true
version: 1
description: Section 4.6 of Podlesny's thesis on its simple topology
topology: dumbbell
policies: &both [rd-published, rd]
seeds: 5
duration: 60s
rate: 100Mbit
delay: 50ms
mtu: 1000
access_rate: 200Mbit
initial_window: 2
delayed_acks: false
sack: false
traffic:
  r: {kind: tcp, class: R, count: 100, cc: reno, from: h1, to: h3, rtt: &rtt [104ms, 300ms]}
  d: {kind: tcp, class: D, count: 100, cc: reno, from: h2, to: h4, rtt: *rtt}
  back-r: {kind: tcp, class: R, count: 100, cc: reno, from: h3, to: h1, rtt: *rtt}
  back-d: {kind: tcp, class: D, count: 100, cc: reno, from: h4, to: h2, rtt: *rtt}
  # A mean of 30 packets, each with 948 bytes of data.
  web-r: {kind: web, class: R, count: 20, cc: reno, per_second: 50, mean_bytes: 28440, from: h1, to: h3, rtt: *rtt}
  web-d: {kind: web, class: D, count: 20, cc: reno, per_second: 50, mean_bytes: 28440, from: h2, to: h4, rtt: *rtt}
goals:
  - {figure: D.late, policy: *both, at_most: 0.1%, paper: 0}
cases:
  plain:
    description: Long-lived flows alone (4.6.2)
    traffic: {web-r: {count: 0}, web-d: {count: 0}}
    goals:
      # The thesis plots whole classes. Policy rd aims at the ratio of greedy flows instead.
      - &classes {figure: class_ratio, policy: rd-published, at_least: 1.8, at_most: 2.2, paper: about 2}
      - &flows {figure: ratio, policy: rd, at_least: 1.8, at_most: 2.2}
      - {figure: R.wait_max, policy: *both, paper: about 375ms}

  base:
    description: Long-lived flows and web transfers, the point that the sweeps share (4.6.3)
    goals: [*classes, *flows]

  capacity:
    description: The bottleneck's rate (4.6.3)
    sweep:
      rate, access_rate: [[1Mbit, 2Mbit], [10Mbit, 20Mbit], [30Mbit, 60Mbit], [300Mbit, 600Mbit], [1Gbit, 2Gbit]]
    goals:
      - {figure: class_ratio, policy: rd-published, at_least: 1.8, at_most: 2.2, paper: about 2; D shut out near 1Mbit}
      - *flows
      - {figure: D.loss, policy: *both, paper: falls with the rate}

  delay:
    description: The delay bound (4.6.3)
    sweep: {d: [3ms, 6ms, 10ms, 15ms]}
    goals:
      - *classes
      - *flows
      - {figure: D.loss, policy: *both, at: {d: 3ms}, paper: about 8%}
      - {figure: D.loss, policy: *both, at: {d: 15ms}, paper: about 5%}

  web:
    description: Web transfers a second, in each class (4.6.5)
    sweep: {"web-r.per_second, web-d.per_second": [1, 100, 200, 400]}
    goals:
      - *classes
      - *flows
      - {figure: D.loss, policy: *both, paper: grows with the load}

  web-bursts:
    description: Web transfers alone, with Pareto gaps between them (4.6.5)
    access_rate: 1Gbit
    traffic:
      r: {count: 0}
      d: {count: 0}
      back-r: {count: 50}
      back-d: {count: 50}
      web-r: {arrivals: pareto, arrival_shape: 1.1}
      web-d: {arrivals: pareto, arrival_shape: 1.1}
    sweep: {"web-r.per_second, web-d.per_second": [50, 100, 200]}
    goals:
      - {figure: web-d.late, policy: *both, at_most: 0.1%, paper: 0}
      - {figure: web-d.loss, policy: *both, paper: heavy at 200}

  sudden:
    description: Flows come and go, in one direction (4.6.5)
    duration: 180s
    traffic:
      r: {stop: 100s}
      r2: {kind: tcp, class: R, count: 20, cc: reno, from: h1, to: h3, rtt: *rtt, start: 140s}
      r3: {kind: tcp, class: R, count: 80, cc: reno, from: h1, to: h3, rtt: *rtt, start: 160s}
      d: {count: 20, start: 20s}
      d2: {kind: tcp, class: D, count: 30, cc: reno, from: h2, to: h4, rtt: *rtt, start: 20s, stop: 60s}
      d3: {kind: tcp, class: D, count: 50, cc: reno, from: h2, to: h4, rtt: *rtt, start: 40s, stop: 60s}
      d4: {kind: tcp, class: D, count: 80, cc: reno, from: h2, to: h4, rtt: *rtt, start: 80s}
      back-r: {count: 0}
      back-d: {count: 0}
      web-r: {count: 0}
      web-d: {count: 0}
    # The second half of each phase, named by its numbers of R and D flows.
    windows:
      100-50: [30s, 40s]
      100-100: [50s, 60s]
      100-20: [70s, 80s]
      100-100-again: [90s, 100s]
      0-100: [120s, 140s]
      20-100: [150s, 160s]
      100-100-last: [170s, 180s]
    goals:
      - {figure: ratio_error, policy: *both, at_most: 10%}
      - {figure: class_ratio, policy: *both, paper: [4, 2, 10, 2, null, 0.5, 2]}
      - {figure: utilisation@0-100, policy: *both, paper: not full}
      - {figure: D.loss, policy: *both, paper: under 10%}
