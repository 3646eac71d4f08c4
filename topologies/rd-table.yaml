version: 1
description: The cases where the published design performs badly, with the `rd` policy beside it
topology: dumbbell
policies: [rd, rd-published, droptail]
seeds: 5
# The simple topology of section 4.6.1 of Podlesny's thesis.
rate: 100Mbit
delay: 50ms
duration: 17s
warmup: 7s
traffic:
  r: {kind: tcp, class: R, count: 100, cc: reno, from: h1, to: h3, rtt: &rtt [104ms, 300ms], packet: 1000}
  d: {kind: tcp, class: D, count: 100, cc: reno, from: h2, to: h4, rtt: *rtt, packet: 1000}
  voice: {kind: voice, class: D, count: 100, from: h2, to: h4, rtt: 150ms}
cases:
  voice:
    description: 100 greedy flows in each class, and 100 calls
    goals: &voice
      - &bound {figure: D.switch_wait_max, at_most: 10ms}
      - {figure: ratio_error, at_most: 5%}
      - {figure: voice.loss, at_most: 0.05%}
      - {figure: voice.loss, relative_to: {policy: rd-published}, at_most: 0.1}
      - {figure: voice.wait_p99, at_most: 2.5ms}
      - {figure: utilisation, at_least: 95%}

  ecn:
    description: The greedy D flows use ECN
    traffic: {d: {ecn: true}, voice: {count: 0}}
    goals:
      - *bound
      - {figure: d.loss, relative_to: {policy: rd-published}, at_most: 0.1}

  flood:
    description: An unresponsive flow in D at twice the link rate starts as the warm-up ends
    traffic:
      flood: {kind: udp, class: D, rate: 200Mbit, from: h2, to: h4, start: 7s, ramp: 0s}
    goals:
      - *bound
      - {figure: voice.loss, at_most: 0.1%}
      - {figure: r.throughput, relative_to: {case: voice}, at_least: 0.9}

  liar:
    description: One greedy flow is in D among the calls, where the rest are in R
    traffic: {d: {count: 1}}
    goals:
      - *bound
      - {figure: d.rate, relative_to: {figure: r.rate}, at_most: 1}

  calls:
    description: 100 calls beside 500 R flows
    d: 50ms
    traffic: {r: {count: 500}, d: {count: 0}}
    goals:
      - {figure: D.switch_wait_max, at_most: 50ms}
      - {figure: voice.mos, at_least: 4.0, paper: 2.5}

  slow:
    description: A link on which a frame takes 8 ms, with the thesis's access links of twice its rate
    topology:
      hosts: [h1, h2, h3, h4]
      switches: [s1, s2]
      links:
        - {between: [h1, s1], rate: 2Mbit}
        - {between: [h2, s1], rate: 2Mbit}
        - [h3, s2]
        - [h4, s2]
        - {between: [s1, s2], rate: 1Mbit}
    rate: 1Mbit
    mtu: 1000
    traffic: {r: {count: 5}, d: {count: 5}, voice: {count: 0}}
    goals:
      - *bound
      - {figure: ratio, at_most: 3}

  alone:
    description: Ten D flows have the link to themselves
    duration: 60s
    warmup: 30s
    traffic: {r: {count: 0}, d: {count: 10}, voice: {count: 0}}
    goals:
      - *bound
      - figure: utilisation
        at_least: 90%
        or: {figure: utilisation, relative_to: {policy: rd-published}, at_least: 1.5}

  bmv2-voice:
    description: The first case at a fifth of the size, on one switch to spare the processor
    target: bmv2
    topology: &one-switch
      hosts: [h1, h2, h3]
      switches: [s1]
      links: [[h1, s1], [h2, s1], {between: [s1, h3], rate: 20Mbit, managed: true}]
    rate: 20Mbit
    traffic: {r: {count: 20}, d: {count: 20, to: h3}, voice: {count: 20, to: h3}}
    goals: *voice

  bmv2-flood:
    description: The unresponsive flow at a fifth of the size
    target: bmv2
    topology: *one-switch
    rate: 20Mbit
    traffic:
      r: {count: 20}
      d: {count: 20, to: h3}
      voice: {count: 20, to: h3}
      flood: {kind: udp, class: D, rate: 40Mbit, from: h2, to: h3, start: 7s, ramp: 0s}
    goals:
      - *bound
      - {figure: voice.loss, at_most: 0.1%}
      - {figure: r.throughput, relative_to: {case: bmv2-voice}, at_least: 0.9}

  mixes:
    description: Ten flows in each class, until 90 more join one of them
    delay: 20ms
    duration: 22s
    warmup: 5s
    traffic:
      r: {count: 10, rtt: &near [40ms, 100ms]}
      d: {count: 10, rtt: *near}
      voice: {count: 0}
      more-r: {kind: tcp, class: R, cc: reno, from: h1, to: h3, rtt: *near, packet: 1000, start: 12s, ramp: 100ms}
      more-d: {kind: tcp, class: D, cc: reno, from: h2, to: h4, rtt: *near, packet: 1000, start: 12s, ramp: 100ms}
      web-r: {kind: web, class: R, per_second: 50, cc: reno, from: h1, to: h3, rtt: *near, packet: 1000}
      web-d: {kind: web, class: D, per_second: 50, cc: reno, from: h2, to: h4, rtt: *near, packet: 1000}
    sweep:
      k: [1, 2, 4]
      more-r.count, more-d.count: [[0, 90], [90, 0]]
      r.cc, d.cc, more-r.cc, more-d.cc: [reno, cubic]
      web-r.count, web-d.count: [0, 20]
    goals:
      - *bound
      - {figure: ratio_error, at_most: 5%}
      - {figure: settling, at_most: 3s}
      - {figure: ratio_swing, at_most: 5%}
