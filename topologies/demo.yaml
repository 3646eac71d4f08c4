version: 1
description: A video call and web transfers beside downloads, through drop-tail and through RD
topology: dumbbell
policies: [droptail, rd]
duration: 22s
warmup: 6s
traffic:
  bulk-r: {kind: tcp, class: R, count: 3, cc: cubic, from: h1, to: h3, ramp: 100ms}
  bulk-d: {kind: tcp, class: D, count: 2, cc: cubic, from: h2, to: h4, ramp: 100ms}
  web: {kind: web, class: R, cc: cubic, per_second: 2, sizes: fixed, mean_bytes: 60000, from: h1, to: h3}
  video: {kind: video, class: D, rate: 1.5Mbit, from: h2, to: h4}
  voice: {kind: voice, class: D, count: 2, from: h2, to: h4}
