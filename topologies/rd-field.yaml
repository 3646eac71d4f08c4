version: 1
description: Traffic from the field that harms calls or defeats k in a careless design
topology:
  hosts: [h1, h2, h3, h4, h5]
  switches: [s1, s2]
  links:
    - [h1, s1]
    - [h2, s1]
    - [h5, s1]
    - [h3, s2]
    - [h4, s2]
    - {between: [s1, s2], rate: 20Mbit, delay: 20ms}
seeds: 5
duration: 22s
warmup: 7s
traffic:
  r: {kind: tcp, class: R, count: 8, cc: cubic, from: h1, to: h3}
  d: {kind: tcp, class: D, count: 0, cc: cubic, from: h2, to: h4}
  voice: {kind: voice, dscp: EF, count: 10, packet: 188, from: h5, to: h4}
goals:
  - {figure: D.switch_wait_max, at_most: 10ms}
cases:
  packet-size:
    description: Calls of any packet size beside marked downloads
    traffic: {d: {count: 4}, voice: {count: 4}}
    sweep: {voice.packet: [72, 220, 1200]}
    goals: [&no-loss {figure: voice.loss, at_most: 0%}]

  tunnel:
    description: A call and an unmarked 12 Mbit/s transfer in one tunnel that copies the DSCP outward
    traffic:
      r: {count: 2}
      tunnel: {kind: udp, class: R, rate: 12Mbit, from: h5, to: h4}
      voice: {count: 1, five_tuple: tunnel}
    goals: [*no-loss]

  bundle:
    description: EF audio and AF41 video on one 5-tuple
    traffic:
      video: {kind: video, dscp: AF41, rate: 2Mbit, from: h5, to: h4}
      voice: {count: 1, five_tuple: video}
    goals: [*no-loss]

  uplink:
    description: A video call on a slow uplink, until four downloads send their ACKs the same way
    rate: 10Mbit
    reverse_rate: 100Mbit
    traffic:
      r: {count: 4, from: h3, to: h1, start: 10s}
      voice: {count: 0}
      video: {kind: video, dscp: EF, rate: 2Mbit, from: h5, to: h4}
    goals: [{figure: video.loss, at_most: 0%}]

  unmarked-call:
    description: An unmarked video call sends three quarters of an upload's rate through a slow uplink
    rate: 10Mbit
    traffic:
      r: {count: 4, start: 3s}
      voice: {count: 0}
      video: {kind: video, class: R, rate: 1.5Mbit, from: h5, to: h4}
    goals: [{figure: video.loss, at_most: 0.03%}, {figure: video.wait_p99, at_most: 10ms}]

  acks:
    description: Four downloads send their ACKs through a slow uplink that four uploads fill
    rate: 10Mbit
    reverse_rate: 50Mbit
    traffic:
      r: {count: 4}
      down: {kind: tcp, class: R, count: 4, cc: bbr, from: h3, to: h2}
    goals: [*no-loss, {figure: down.throughput, at_least: 40Mbit}]

  streams:
    description: Marked video takes half of the link beside one download
    traffic:
      r: {count: 1}
      video: {kind: video, dscp: EF, count: 8, rate: 1.25Mbit, from: h2, to: h4}
    goals: [*no-loss, {figure: video.loss, at_most: 0.03%}]

  room:
    description: A fast marked stream on a link with room, and a short burst in R every 8 s
    duration: 26s
    traffic:
      r: {count: 0}
      voice: {count: 0}
      stream: {kind: udp, class: D, rate: 8Mbit, from: h5, to: h4}
      steady: {kind: udp, class: R, rate: 4.5Mbit, from: h1, to: h3}
      burst-1: &burst {kind: tcp, class: R, cc: cubic, from: h1, to: h3, ramp: 0s, start: 4s, stop: 4.4s}
      burst-2: {<<: *burst, start: 12s, stop: 12.4s}
      burst-3: {<<: *burst, start: 20s, stop: 20.4s}
    goals: [{figure: stream.loss, at_most: 0%}]

  port-flood:
    description: One host sends 30 Mbit/s in D, with a new source port for each datagram
    traffic:
      flood: {kind: udp, class: D, rate: 30Mbit, renew: 0s, from: h2, to: h4, start: 5s}
    goals: &host-flood [*no-loss, {figure: r.throughput, at_least: 9Mbit}]

  many-flows:
    description: One host sends 300 slow flows in D
    traffic:
      flood: {kind: udp, class: D, count: 300, rate: 80kbit, packet: 500, from: h2, to: h4, start: 5s}
    goals: *host-flood

  floods:
    description: Unresponsive flows from the calls' own host
    traffic:
      flood: {kind: udp, class: D, rate: 10Mbit, from: h5, to: h4, start: 5s}
    sweep:
      rate, r.count, flood.count, flood.rate, voice.count:
        - [20Mbit, 8, 3, 10Mbit, 10]
        - [2Mbit, 4, 1, 10Mbit, 2]
        - [20Mbit, 0, 1, 30Mbit, 10]
    goals: [{figure: voice.loss, at_most: 0.1%}]

  long-reno:
    description: One of four Reno downloads takes most of the link before the others start
    rate: 100Mbit
    traffic: {r: {count: 4, cc: reno, rtt: [80ms, 240ms]}}
    goals: [{figure: utilisation, at_least: 90%}]

  deaf:
    description: Two ECT(0) senders that ignore CE, beside four marked downloads
    traffic:
      d: {count: 4}
      deaf: {kind: udp, class: D, count: 2, rate: 5Mbit, ecn: true, from: h5, to: h4}
    goals:
      - *no-loss
      - {figure: ratio_error, at_most: 10%}
      - {figure: deaf.rate, relative_to: {figure: d.rate}, at_least: 0.8, at_most: 1.25}

  renew-in-r:
    description: A download that renews its connection every 1.5 s
    traffic:
      renewer: {kind: tcp, class: R, cc: cubic, renew: 1.5s, from: h2, to: h4}
  renew-in-d:
    description: The same download, marked
    traffic:
      renewer: {kind: tcp, class: D, cc: cubic, renew: 1.5s, from: h2, to: h4}
    goals: [{figure: renewer.rate, relative_to: {case: renew-in-r}, at_most: 1}]

  scalable:
    description: Two scalable ECT(1) flows beside two classic ECN flows in D
    traffic:
      d: {count: 2, ecn: true}
      l4s: {kind: tcp, class: D, count: 2, cc: dctcp, ecn: ect1, from: h2, to: h4}
    goals: [{figure: l4s.rate, relative_to: {figure: d.rate}, at_least: 0.8, at_most: 1.2}]

  mostly-d:
    description: Many more marked downloads than unmarked ones
    traffic: {r: {count: 2}, d: {count: 16}, voice: {count: 1}}
    goals: [{figure: voice.wait_p99, at_most: 3ms}, {figure: ratio_error, at_most: 5%}]
