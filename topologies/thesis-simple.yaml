version: 1
description: Section 4.6 of Podlesny's thesis on its simple topology
topology: dumbbell
policies: &both [rd-published, rd]
seeds: 5
duration: 60s
rate: 100Mbit
delay: 50ms
traffic:
  r: {kind: tcp, class: R, count: 100, cc: reno, from: h1, to: h3, rtt: &rtt [104ms, 300ms], packet: 1000}
  d: {kind: tcp, class: D, count: 100, cc: reno, from: h2, to: h4, rtt: *rtt, packet: 1000}
  back-r: {kind: tcp, class: R, count: 100, cc: reno, from: h3, to: h1, rtt: *rtt, packet: 1000}
  back-d: {kind: tcp, class: D, count: 100, cc: reno, from: h4, to: h2, rtt: *rtt, packet: 1000}
  web-r: {kind: web, class: R, count: 20, cc: reno, per_second: 50, from: h1, to: h3, rtt: *rtt, packet: 1000}
  web-d: {kind: web, class: D, count: 20, cc: reno, per_second: 50, from: h2, to: h4, rtt: *rtt, packet: 1000}
goals:
  - {figure: D.late, policy: *both, at_most: 0.1%, paper: 0}
cases:
  plain:
    description: Long-lived flows alone (4.6.2)
    traffic: {web-r: {count: 0}, web-d: {count: 0}}
    goals:
      - &ratio {figure: ratio, policy: *both, at_least: 1.8, at_most: 2.2, paper: about 2}
      - {figure: R.wait_max, policy: *both, paper: 375ms}

  capacity:
    description: The bottleneck's rate (4.6.3)
    sweep: {rate: [1Mbit, 10Mbit, 30Mbit, 100Mbit, 300Mbit, 1Gbit]}
    # So that one frame fits into d at 1 Mbit/s.
    mtu: 1000
    goals:
      - {figure: ratio, policy: *both, at_least: 1.8, at_most: 2.2, paper: about 2; D shut out near 1Mbit}
      - {figure: D.loss, policy: *both, paper: falls with the rate}

  delay:
    description: The delay bound (4.6.3)
    sweep: {d: [3ms, 6ms, 10ms, 15ms]}
    goals:
      - *ratio
      - {figure: D.loss, policy: *both, at: {d: 3ms}, paper: 8%}
      - {figure: D.loss, policy: *both, at: {d: 15ms}, paper: 5%}

  r-packet:
    description: The size of R's packets (4.6.4)
    sweep: {r.packet: [250, 500, 1000, 1500]}
    goals:
      - *ratio
      - {figure: D.loss, policy: *both, paper: unchanged}

  d-packet:
    description: The size of D's packets (4.6.4)
    sweep: {d.packet: [250, 500, 1000, 1500]}
    goals:
      - *ratio
      - {figure: D.loss, policy: *both, paper: grows with the size}

  web:
    description: Web transfers a second, in each class (4.6.5)
    sweep: {"web-r.per_second, web-d.per_second": [1, 50, 100, 200, 400]}
    goals:
      - *ratio
      - {figure: R.throughput, policy: *both, relative_to: {figure: D.throughput}, paper: about 2}
      - {figure: D.loss, policy: *both, paper: grows with the load}

  web-bursts:
    description: Web transfers alone, with Pareto gaps between them (4.6.5)
    traffic:
      r: {count: 0}
      d: {count: 0}
      back-r: {count: 50}
      back-d: {count: 50}
      web-r: {arrivals: pareto}
      web-d: {arrivals: pareto}
    sweep: {"web-r.per_second, web-d.per_second": [50, 100, 200]}
    goals:
      - {figure: web-d.late, policy: *both, at_most: 0.1%, paper: 0}
      - {figure: web-d.loss, policy: *both, paper: heavy at 200}

  sudden:
    description: Flows come and go (4.6.5)
    duration: 180s
    traffic:
      r: {stop: 100s}
      r2: {kind: tcp, class: R, count: 20, cc: reno, from: h1, to: h3, rtt: *rtt, packet: 1000, start: 140s}
      r3: {kind: tcp, class: R, count: 80, cc: reno, from: h1, to: h3, rtt: *rtt, packet: 1000, start: 160s}
      d: {count: 20, start: 20s}
      d2: {kind: tcp, class: D, count: 30, cc: reno, from: h2, to: h4, rtt: *rtt, packet: 1000, start: 20s, stop: 60s}
      d3: {kind: tcp, class: D, count: 50, cc: reno, from: h2, to: h4, rtt: *rtt, packet: 1000, start: 40s, stop: 60s}
      d4: {kind: tcp, class: D, count: 80, cc: reno, from: h2, to: h4, rtt: *rtt, packet: 1000, start: 80s}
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
      - {figure: R.throughput, policy: *both, relative_to: {figure: D.throughput}, paper: [4, 2, 10, 2, null, 0.5, 2]}
      - {figure: utilisation@0-100, policy: *both, paper: not full}
      - {figure: D.loss, policy: *both, paper: under 10%}
