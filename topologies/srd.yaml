# The hosts have the thesis's access links, and the TCP defaults of its simulator, ns-2.29. For today's TCP, add
# --set initial_window=10 --set delayed_acks=true --set sack=true
# The thesis's other sweeps of S-RD are those of thesis-simple and thesis-isps, with --policy srd.
version: 1
description: Stateless RD, as in section 4.6 of Podlesny's thesis
topology: dumbbell
policies: [srd]
srd: {r_packet: 1000, d_packet: 1000}
seeds: 5
duration: 60s
rate: 100Mbit
delay: 50ms
access_rate: 200Mbit
initial_window: 2
delayed_acks: false
sack: false
traffic:
  r: {kind: tcp, class: R, count: 100, cc: reno, from: h1, to: h3, rtt: &rtt [104ms, 300ms], packet: 1000}
  d: {kind: tcp, class: D, count: 100, cc: reno, from: h2, to: h4, rtt: *rtt, packet: 1000}
  back-r: {kind: tcp, class: R, count: 100, cc: reno, from: h3, to: h1, rtt: *rtt, packet: 1000}
  back-d: {kind: tcp, class: D, count: 100, cc: reno, from: h4, to: h2, rtt: *rtt, packet: 1000}
  # A mean of 30 packets, each with 948 bytes of data.
  web-r: {kind: web, class: R, count: 20, cc: reno, per_second: 50, mean_bytes: 28440, from: h1, to: h3, rtt: *rtt, packet: 1000}
  web-d: {kind: web, class: D, count: 20, cc: reno, per_second: 50, mean_bytes: 28440, from: h2, to: h4, rtt: *rtt, packet: 1000}
goals:
  - {figure: D.switch_wait_max, at_most: 10ms, paper: at most 10ms}
cases:
  base:
    description: Packets of 1000 bytes (4.6.3)
    goals:
      - {figure: class_ratio, at_least: 1.8, at_most: 2.2, paper: about 2}

  # The thesis starts at 100 bytes. The lab's TCP packets have at least 128.
  r-packet:
    description: The size of R's packets (4.6.4)
    sweep:
      r.packet, back-r.packet, web-r.packet, srd:
        - [128, 128, 128, {r_packet: 128, d_packet: 1000}]
        - [500, 500, 500, {r_packet: 500, d_packet: 1000}]
        - [1500, 1500, 1500, {r_packet: 1500, d_packet: 1000}]
    goals:
      - {figure: D.loss, paper: hardly changes}

  d-packet:
    description: The size of D's packets (4.6.4)
    sweep:
      d.packet, back-d.packet, web-d.packet, srd:
        - [128, 128, 128, {r_packet: 1000, d_packet: 128}]
        - [500, 500, 500, {r_packet: 1000, d_packet: 500}]
        - [1500, 1500, 1500, {r_packet: 1000, d_packet: 1500}]
    goals:
      - {figure: D.loss, paper: rises with the size}
