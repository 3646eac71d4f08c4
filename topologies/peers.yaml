version: 1
description: Today's traffic under rd, and under Linux's FQ-CoDel, CAKE and DualPI2
topology: dumbbell
policies: [rd, fq_codel, cake, dualpi2]
seeds: 5
rate: 50Mbit
duration: 25s
warmup: 8s
traffic:
  r: {kind: tcp, class: R, count: 8, cc: cubic, from: h1, to: h3}
  d: {kind: tcp, dscp: EF, count: 0, cc: cubic, from: h2, to: h4}
  web: {kind: web, class: R, cc: cubic, per_second: 5, sizes: fixed, mean_bytes: 60000,
        from: h1, to: h3}
  voice: {kind: voice, dscp: EF, count: 10, packet: 188, from: h2, to: h4}
  video: {kind: video, dscp: EF, count: 2, rate: 1.5Mbit, keyframes: 0s, from: h2, to: h4}
goals:
  - {figure: video.loss, at_most: 0.03%}
  - {figure: video.wait_p99, at_most: 3ms}
  - {figure: voice.loss, at_most: 0.03%}
  - {figure: voice.wait_p99, at_most: 3ms}
  - {figure: web.completion_p50, relative_to: {policy: fq_codel}, at_most: 0.85}
  - {figure: web.completion_p50, relative_to: {policy: cake}, at_most: 0.85}
  - {figure: web.completion_p50, relative_to: {policy: dualpi2}, at_most: 0.85}
  - {figure: utilisation, at_least: 98%}
cases:
  honest:
    description: Only the calls are marked
  greedy-d:
    description: Four downloads and the web transfers are marked too
    traffic: {d: {count: 4}, web: &marked {dscp: EF, from: h2, to: h4}}
    goals: &ratio [{figure: ratio_error, at_most: 5%}]
  bbr-d:
    description: The marked downloads use BBR
    traffic: {d: {count: 4, cc: bbr}, web: *marked}
    goals: *ratio
  unmarked:
    description: Nothing is marked
    traffic: {voice: {class: R}, video: {class: R}}
  busy:
    description: A video call needs more than a marked download's share
    traffic: {r: {count: 16}, d: {count: 2}, video: {count: 1, rate: 2Mbit}}
    goals: *ratio
  flood:
    description: Three marked UDP flows ignore all loss, and together send 90 Mbit/s
    traffic:
      flood: {kind: udp, dscp: EF, count: 3, rate: 30Mbit, ecn: false, from: h2, to: h4}
