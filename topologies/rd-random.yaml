version: 1
description: Thirty mixes of downloads, web transfers and calls that were drawn at random
topology:
  hosts: [h1, h2, h3, h4, h5]
  switches: [s1, s2]
  links:
    - [h1, s1]
    - [h2, s1]
    - [h5, s1]
    - [h3, s2]
    - [h4, s2]
    - {between: [s1, s2], rate: 20Mbit, delay: 5ms}
duration: 22s
warmup: 8s
traffic:
  r: {kind: tcp, class: R, cc: cubic, from: h1, to: h3}
  d: {kind: tcp, class: D, cc: cubic, from: h2, to: h4}
  web: {kind: web, cc: cubic, per_second: 1, count: 5, from: h1, to: h3}
  voice: {kind: voice, packet: 188, from: h5, to: h4}
  video: {kind: video, rate: 1Mbit, from: h5, to: h4}
goals:
  - {figure: voice.loss, at_most: 0.03%}
  - {figure: video.loss, at_most: 0.03%}
  - {figure: ratio_error, at_most: 10%}
  - {figure: utilisation, at_least: 95%}
# Each value was drawn from a short list. A mix was drawn again if its calls and web transfers took
# half the link, a video call needed over two thirds of a greedy R flow's rate, or d was under three
# frames' time.
cases:
  mix-1:
    rate: 15Mbit
    k: 4
    d: 10ms
    traffic:
      r: {count: 4, cc: bbr, rtt: [80ms, 240ms]}
      d: {count: 8, cc: reno, rtt: [80ms, 240ms], ecn: false}
      web: {per_second: 1, rtt: [80ms, 240ms], dscp: EF}
      voice: {count: 20, class: R}
      video: {count: 4, rate: 0.5Mbit, adaptive: false, class: R}
  mix-2:
    rate: 60Mbit
    k: 4
    d: 20ms
    traffic:
      r: {count: 8, cc: cubic, rtt: [20ms, 20ms]}
      d: {count: 16, cc: cubic, rtt: [20ms, 20ms], ecn: false}
      web: {per_second: 3, rtt: [20ms, 20ms], class: R}
      voice: {count: 20, dscp: EF}
      video: {count: 4, rate: 1Mbit, adaptive: true, dscp: EF}
  mix-3:
    rate: 40Mbit
    k: 2
    d: 10ms
    traffic:
      r: {count: 1, cc: reno, rtt: [20ms, 40ms]}
      d: {count: 0, cc: bbr, rtt: [20ms, 40ms], ecn: false}
      web: {per_second: 3, rtt: [20ms, 40ms], class: R}
      voice: {count: 20, class: R}
      video: {count: 1, rate: 1.5Mbit, adaptive: true, class: R}
  mix-4:
    rate: 60Mbit
    k: 3
    d: 10ms
    traffic:
      r: {count: 4, cc: cubic, rtt: [10ms, 20ms]}
      d: {count: 16, cc: cubic, rtt: [10ms, 20ms], ecn: false}
      web: {per_second: 3, rtt: [10ms, 20ms], class: R}
      voice: {count: 20, class: R}
      video: {count: 4, rate: 1Mbit, adaptive: true, class: R}
  mix-5:
    rate: 25Mbit
    k: 3
    d: 20ms
    traffic:
      r: {count: 1, cc: cubic, rtt: [10ms, 20ms]}
      d: {count: 0, cc: reno, rtt: [10ms, 20ms], ecn: true}
      web: {per_second: 3, rtt: [10ms, 20ms], dscp: EF}
      voice: {count: 20, dscp: EF}
      video: {count: 4, rate: 1.5Mbit, adaptive: false, dscp: EF}
  mix-6:
    rate: 25Mbit
    k: 3
    d: 10ms
    traffic:
      r: {count: 4, cc: reno, rtt: [40ms, 120ms]}
      d: {count: 4, cc: cubic, rtt: [40ms, 120ms], ecn: false}
      web: {per_second: 3, rtt: [40ms, 120ms], class: R}
      voice: {count: 2, class: R}
      video: {count: 2, rate: 1.5Mbit, adaptive: true, class: R}
  mix-7:
    rate: 100Mbit
    k: 2
    d: 20ms
    traffic:
      r: {count: 4, cc: cubic, rtt: [40ms, 120ms]}
      d: {count: 16, cc: cubic, rtt: [40ms, 120ms], ecn: false}
      web: {per_second: 3, rtt: [40ms, 120ms], dscp: EF}
      voice: {count: 20, dscp: EF}
      video: {count: 4, rate: 1.5Mbit, adaptive: true, dscp: EF}
  mix-8:
    rate: 60Mbit
    k: 4
    d: 10ms
    traffic:
      r: {count: 2, cc: cubic, rtt: [20ms, 40ms]}
      d: {count: 2, cc: cubic, rtt: [20ms, 40ms], ecn: false}
      web: {per_second: 3, rtt: [20ms, 40ms], dscp: EF}
      voice: {count: 10, dscp: EF}
      video: {count: 2, rate: 1.5Mbit, adaptive: false, dscp: EF}
  mix-9:
    rate: 15Mbit
    k: 3
    d: 10ms
    traffic:
      r: {count: 1, cc: cubic, rtt: [20ms, 60ms]}
      d: {count: 2, cc: reno, rtt: [20ms, 60ms], ecn: false}
      web: {per_second: 1, rtt: [20ms, 60ms], class: R}
      voice: {count: 2, dscp: EF}
      video: {count: 2, rate: 1.5Mbit, adaptive: true, dscp: EF}
  mix-10:
    rate: 100Mbit
    k: 3
    d: 10ms
    traffic:
      r: {count: 8, cc: bbr, rtt: [80ms, 80ms]}
      d: {count: 8, cc: cubic, rtt: [80ms, 80ms], ecn: true}
      web: {per_second: 1, rtt: [80ms, 80ms], class: R}
      voice: {count: 2, dscp: EF}
      video: {count: 2, rate: 1Mbit, adaptive: false, dscp: EF}
  mix-11:
    rate: 100Mbit
    k: 4
    d: 10ms
    traffic:
      r: {count: 16, cc: cubic, rtt: [20ms, 20ms]}
      d: {count: 2, cc: bbr, rtt: [20ms, 20ms], ecn: false}
      web: {per_second: 1, rtt: [20ms, 20ms], dscp: EF}
      voice: {count: 2, dscp: EF}
      video: {count: 4, rate: 1.5Mbit, adaptive: false, dscp: EF}
  mix-12:
    rate: 40Mbit
    k: 1.5
    d: 10ms
    traffic:
      r: {count: 2, cc: cubic, rtt: [80ms, 80ms]}
      d: {count: 2, cc: cubic, rtt: [80ms, 80ms], ecn: true}
      web: {per_second: 1, rtt: [80ms, 80ms], class: R}
      voice: {count: 2, class: R}
      video: {count: 2, rate: 1.5Mbit, adaptive: true, class: R}
  mix-13:
    rate: 100Mbit
    k: 1.5
    d: 20ms
    traffic:
      r: {count: 4, cc: reno, rtt: [40ms, 40ms]}
      d: {count: 1, cc: reno, rtt: [40ms, 40ms], ecn: true}
      web: {per_second: 3, rtt: [40ms, 40ms], class: R}
      voice: {count: 20, dscp: EF}
      video: {count: 2, rate: 2.5Mbit, adaptive: true, dscp: EF}
  mix-14:
    rate: 60Mbit
    k: 1.5
    d: 20ms
    traffic:
      r: {count: 1, cc: bbr, rtt: [20ms, 20ms]}
      d: {count: 8, cc: cubic, rtt: [20ms, 20ms], ecn: false}
      web: {per_second: 10, rtt: [20ms, 20ms], class: R}
      voice: {count: 20, class: R}
      video: {count: 2, rate: 2.5Mbit, adaptive: true, class: R}
  mix-15:
    rate: 100Mbit
    k: 4
    d: 5ms
    traffic:
      r: {count: 8, cc: reno, rtt: [80ms, 80ms]}
      d: {count: 1, cc: cubic, rtt: [80ms, 80ms], ecn: false}
      web: {per_second: 10, rtt: [80ms, 80ms], dscp: EF}
      voice: {count: 10, class: R}
      video: {count: 1, rate: 1.5Mbit, adaptive: false, class: R}
  mix-16:
    rate: 100Mbit
    k: 4
    d: 20ms
    traffic:
      r: {count: 32, cc: cubic, rtt: [40ms, 120ms]}
      d: {count: 0, cc: cubic, rtt: [40ms, 120ms], ecn: false}
      web: {per_second: 10, rtt: [40ms, 120ms], dscp: EF}
      voice: {count: 20, dscp: EF}
      video: {count: 4, rate: 0.5Mbit, adaptive: true, dscp: EF}
  mix-17:
    rate: 60Mbit
    k: 2
    d: 5ms
    traffic:
      r: {count: 1, cc: cubic, rtt: [20ms, 20ms]}
      d: {count: 32, cc: cubic, rtt: [20ms, 20ms], ecn: true}
      web: {per_second: 1, rtt: [20ms, 20ms], dscp: EF}
      voice: {count: 20, dscp: EF}
      video: {count: 4, rate: 0.5Mbit, adaptive: true, dscp: EF}
  mix-18:
    rate: 60Mbit
    k: 3
    d: 10ms
    traffic:
      r: {count: 4, cc: bbr, rtt: [80ms, 160ms]}
      d: {count: 8, cc: cubic, rtt: [80ms, 160ms], ecn: false}
      web: {per_second: 3, rtt: [80ms, 160ms], class: R}
      voice: {count: 2, dscp: EF}
      video: {count: 4, rate: 2.5Mbit, adaptive: false, dscp: EF}
  mix-19:
    rate: 100Mbit
    k: 4
    d: 20ms
    traffic:
      r: {count: 16, cc: cubic, rtt: [20ms, 20ms]}
      d: {count: 16, cc: reno, rtt: [20ms, 20ms], ecn: false}
      web: {per_second: 10, rtt: [20ms, 20ms], class: R}
      voice: {count: 2, dscp: EF}
      video: {count: 2, rate: 1Mbit, adaptive: false, dscp: EF}
  mix-20:
    rate: 60Mbit
    k: 4
    d: 10ms
    traffic:
      r: {count: 2, cc: cubic, rtt: [10ms, 20ms]}
      d: {count: 2, cc: reno, rtt: [10ms, 20ms], ecn: false}
      web: {per_second: 1, rtt: [10ms, 20ms], class: R}
      voice: {count: 2, dscp: EF}
      video: {count: 2, rate: 2.5Mbit, adaptive: true, dscp: EF}
  mix-21:
    rate: 100Mbit
    k: 3
    d: 10ms
    traffic:
      r: {count: 8, cc: cubic, rtt: [10ms, 20ms]}
      d: {count: 8, cc: bbr, rtt: [10ms, 20ms], ecn: false}
      web: {per_second: 10, rtt: [10ms, 20ms], class: R}
      voice: {count: 10, class: R}
      video: {count: 4, rate: 0.5Mbit, adaptive: false, class: R}
  mix-22:
    rate: 100Mbit
    k: 1.5
    d: 10ms
    traffic:
      r: {count: 4, cc: cubic, rtt: [20ms, 40ms]}
      d: {count: 1, cc: reno, rtt: [20ms, 40ms], ecn: true}
      web: {per_second: 10, rtt: [20ms, 40ms], dscp: EF}
      voice: {count: 20, dscp: EF}
      video: {count: 1, rate: 1Mbit, adaptive: true, dscp: EF}
  mix-23:
    rate: 100Mbit
    k: 2
    d: 5ms
    traffic:
      r: {count: 1, cc: bbr, rtt: [40ms, 80ms]}
      d: {count: 2, cc: bbr, rtt: [40ms, 80ms], ecn: true}
      web: {per_second: 1, rtt: [40ms, 80ms], class: R}
      voice: {count: 2, dscp: EF}
      video: {count: 2, rate: 2.5Mbit, adaptive: false, dscp: EF}
  mix-24:
    rate: 40Mbit
    k: 2
    d: 10ms
    traffic:
      r: {count: 1, cc: cubic, rtt: [40ms, 120ms]}
      d: {count: 32, cc: reno, rtt: [40ms, 120ms], ecn: false}
      web: {per_second: 3, rtt: [40ms, 120ms], class: R}
      voice: {count: 20, dscp: EF}
      video: {count: 4, rate: 0.5Mbit, adaptive: true, dscp: EF}
  mix-25:
    rate: 100Mbit
    k: 2
    d: 10ms
    traffic:
      r: {count: 4, cc: bbr, rtt: [80ms, 80ms]}
      d: {count: 16, cc: reno, rtt: [80ms, 80ms], ecn: false}
      web: {per_second: 10, rtt: [80ms, 80ms], class: R}
      voice: {count: 10, dscp: EF}
      video: {count: 1, rate: 1Mbit, adaptive: true, dscp: EF}
  mix-26:
    rate: 40Mbit
    k: 4
    d: 5ms
    traffic:
      r: {count: 4, cc: cubic, rtt: [10ms, 10ms]}
      d: {count: 4, cc: cubic, rtt: [10ms, 10ms], ecn: false}
      web: {per_second: 1, rtt: [10ms, 10ms], class: R}
      voice: {count: 20, dscp: EF}
      video: {count: 2, rate: 0.5Mbit, adaptive: false, dscp: EF}
  mix-27:
    rate: 100Mbit
    k: 3
    d: 5ms
    traffic:
      r: {count: 16, cc: cubic, rtt: [20ms, 20ms]}
      d: {count: 2, cc: cubic, rtt: [20ms, 20ms], ecn: false}
      web: {per_second: 1, rtt: [20ms, 20ms], dscp: EF}
      voice: {count: 20, dscp: EF}
      video: {count: 2, rate: 0.5Mbit, adaptive: true, dscp: EF}
  mix-28:
    rate: 15Mbit
    k: 3
    d: 10ms
    traffic:
      r: {count: 8, cc: bbr, rtt: [10ms, 10ms]}
      d: {count: 2, cc: bbr, rtt: [10ms, 10ms], ecn: false}
      web: {per_second: 10, rtt: [10ms, 10ms], class: R}
      voice: {count: 2, dscp: EF}
      video: {count: 2, rate: 0.5Mbit, adaptive: true, dscp: EF}
  mix-29:
    rate: 100Mbit
    k: 3
    d: 10ms
    traffic:
      r: {count: 1, cc: reno, rtt: [80ms, 240ms]}
      d: {count: 4, cc: reno, rtt: [80ms, 240ms], ecn: false}
      web: {per_second: 3, rtt: [80ms, 240ms], class: R}
      voice: {count: 2, class: R}
      video: {count: 2, rate: 2.5Mbit, adaptive: true, class: R}
  mix-30:
    rate: 40Mbit
    k: 2
    d: 5ms
    traffic:
      r: {count: 2, cc: bbr, rtt: [40ms, 40ms]}
      d: {count: 2, cc: cubic, rtt: [40ms, 40ms], ecn: false}
      web: {per_second: 1, rtt: [40ms, 40ms], dscp: EF}
      voice: {count: 2, dscp: EF}
      video: {count: 2, rate: 1Mbit, adaptive: false, dscp: EF}
  # These two are from another draw. Their fast queue holds only five frames.
  short-1:
    rate: 15Mbit
    k: 2
    d: 5ms
    traffic:
      r: {count: 1, cc: cubic, rtt: [10ms, 20ms]}
      d: {count: 2, cc: reno, rtt: [10ms, 20ms], ecn: false}
      web: {per_second: 3, rtt: [10ms, 20ms], class: R}
      voice: {count: 2, dscp: EF}
      video: {count: 2, rate: 2.5Mbit, adaptive: false, dscp: EF}
  short-2:
    rate: 15Mbit
    k: 4
    d: 5ms
    traffic:
      r: {count: 2, cc: cubic, rtt: [10ms, 10ms]}
      d: {count: 16, cc: cubic, rtt: [10ms, 10ms], ecn: false}
      web: {per_second: 3, rtt: [10ms, 10ms], dscp: EF}
      voice: {count: 20, dscp: EF}
      video: {count: 1, rate: 0.5Mbit, adaptive: false, dscp: EF}
