# The hosts have the thesis's access links, and the TCP defaults of its simulator, ns-2.29. For today's TCP, add
# --set initial_window=10 --set delayed_acks=true --set sack=true
version: 1
description: Section 4.7 of Podlesny's thesis, on the quality of calls
topology: dumbbell
policies: [droptail, rd-published, rd]
seeds: 5
duration: 70s
warmup: 10s
rate: 100Mbit
delay: 10ms
d: 50ms
mtu: 1000
access_rate: 200Mbit
initial_window: 2
delayed_acks: false
sack: false
traffic:
  r: {kind: tcp, class: R, count: 100, cc: reno, from: h1, to: h3, rtt: &rtt [104ms, 300ms]}
  back: {kind: tcp, class: R, count: 100, cc: reno, from: h3, to: h1, rtt: *rtt}
  web-r: {kind: web, class: R, count: 20, cc: reno, per_second: 50, mean_bytes: 28440, from: h1, to: h3, rtt: *rtt}
  web-d: {kind: web, class: D, count: 20, cc: reno, per_second: 50, mean_bytes: 28440, from: h2, to: h4, rtt: *rtt}
  voice: {kind: voice, class: D, count: 100, from: h2, to: h4, rtt: 150ms}
cases:
  calls:
    description: The number of calls (4.7.3)
    sweep: {voice.count: [100, 300, 500]}
    goals:
      - {figure: voice.mos, policy: &rd [rd-published, rd], at_least: 4.0, paper: 4.14 to 4.16}
      - {figure: voice.mos, policy: droptail, paper: 3.01 to 3.13}
      - {figure: R.throughput, policy: *rd, paper: 82 to 87Mbit}
      - {figure: R.loss, policy: *rd, paper: 0.32 to 0.38%}

  r-flows:
    description: The number of R flows (4.7.3)
    sweep: {r.count: [100, 300, 500]}
    goals:
      - {figure: voice.mos, policy: *rd, at_least: 4.0, paper: 4.14 at 100 flows; 2.5 at 500}

  web:
    description: Web transfers a second in each class, and a download that moves from R to D (4.7.1)
    # The thesis does not say when it moves.
    traffic:
      honest: {kind: tcp, class: R, cc: reno, from: h1, to: h3, rtt: 200ms, stop: 40s}
      cheating: {kind: tcp, class: D, cc: reno, from: h2, to: h4, rtt: 200ms, start: 40s}
    sweep: {"web-r.per_second, web-d.per_second": [1, 50, 150]}
    goals:
      - {figure: voice.mos, policy: *rd, relative_to: {policy: droptail}, at_least: 1, paper: above 1 at nearly all loads}
      - {figure: cheating.rate, policy: *rd, relative_to: {figure: honest.rate}, paper: above 1 at nearly all loads}

  arrivals:
    description: A call a second joins, until there are 500 (4.7.1)
    duration: 600s
    traffic:
      voice: &calls {kind: voice, class: D, count: 100, from: h2, to: h4, rtt: 150ms, ramp: 100s}
      voice2: {<<: *calls, start: 100s}
      voice3: {<<: *calls, start: 200s}
      voice4: {<<: *calls, start: 300s}
      voice5: {<<: *calls, start: 400s}
    goals:
      - {figure: D.mos, policy: *rd, at_least: 4.0, paper: 4.16}
      - {figure: D.mos, policy: droptail, paper: 2.97}

  rtt:
    description: The calls' RTT (4.7.2)
    sweep: {voice.rtt: [30ms, 50ms, 150ms, 300ms, 800ms]}
    goals:
      - {figure: voice.mos, policy: *rd, at: {voice.rtt: 300ms}, at_least: 3.6, paper: at least 3.6}
      - {figure: voice.mos, policy: droptail, at: {voice.rtt: 50ms}, paper: at least 3.6}

  full:
    description: The calls cross two ISPs, both with the policy (4.7.4)
    topology: two-isps
    traffic: &two-isps
      r: {count: 50, from: h, to: g}
      only-z: {kind: tcp, class: R, count: 50, cc: reno, from: h, to: k, rtt: *rtt}
      only-y: {kind: tcp, class: R, count: 50, cc: reno, from: k, to: g, rtt: *rtt}
      voice: {count: 50, from: h, to: g}
      back: {count: 0}
      web-r: {count: 0}
      web-d: {count: 0}
    sweep: &rtts {voice.rtt: [64ms, 150ms, 500ms]}
    goals:
      - {figure: voice.mos, policy: *rd, relative_to: {case: partial}, at_least: 1, paper: above 1}

  partial:
    description: The same, where ISP Z has only drop-tail (4.7.4)
    topology:
      hosts: [h, k, g]
      switches: [z1, y1, y2]
      links:
        - [h, z1]
        - [k, y1]
        - [g, y2]
        - {between: [y1, y2], rate: 100Mbit}
        - {between: [z1, y1], rate: 100Mbit, policy: droptail}
    traffic: *two-isps
    sweep: *rtts
    goals:
      - {figure: voice.mos, policy: *rd, relative_to: {policy: droptail}, at_least: 1, paper: above 1}
