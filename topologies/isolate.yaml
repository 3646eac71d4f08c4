# Podlesny and Williamson, "Providing Fairness Between TCP NewReno and TCP Vegas with RD Network
# Services", with the TCP of its simulator. Its runs last 60 s. With web traffic its fairness index
# compares all that the two kinds of flow send, and `relative_fairness` compares only the long flows.
version: 1
description: NewReno in R and Vegas in D, as in Podlesny and Williamson's evaluation, in shorter runs
topology: dumbbell
policies: [isolate]
rate: 100Mbit
delay: 10ms
mtu: 1000
access_rate: 200Mbit
initial_window: 2
delayed_acks: false
sack: false
k: 1
duration: 22s
warmup: 8s
traffic:
  reno: {kind: tcp, class: R, count: 100, cc: reno, from: h1, to: h3, rtt: &rtt [20ms, 300ms]}
  vegas: {kind: tcp, class: D, count: 100, cc: rd_vegas, from: h2, to: h4, rtt: *rtt}
  reno-back: {kind: tcp, class: R, count: 100, cc: reno, from: h3, to: h1, rtt: *rtt}
  vegas-back: {kind: tcp, class: D, count: 100, cc: rd_vegas, from: h4, to: h2, rtt: *rtt}
cases:
  ratios:
    description: From a tenth to seven times as many flows of either kind (sections IV-A and IV-B)
    sweep:
      reno.count, reno-back.count, vegas.count, vegas-back.count:
        - [10, 10, 100, 100]
        - [700, 700, 100, 100]
        - [100, 100, 10, 10]
        - [100, 100, 700, 700]
    goals:
      - &fair {figure: relative_fairness, policy: isolate, at_least: 0.95, at_most: 1.05, paper: near 1}

  web:
    description: A web server of each kind (section IV-C)
    traffic:
      reno-web: &reno-web {kind: web, class: R, count: 1, per_second: 50, cc: reno, from: h1, to: h3, rtt: 100ms}
      vegas-web: &vegas-web {kind: web, class: D, count: 1, per_second: 50, cc: rd_vegas, from: h2, to: h4, rtt: 100ms}
    sweep:
      reno-web.per_second, vegas-web.per_second: [50, 300]
    goals:
      - &index {figure: s1>s2.D.throughput, relative_to: {figure: s1>s2.R.throughput}, policy: isolate,
                at_least: 0.75, at_most: 1.05, paper: 0.75 to 0.96}
      - &long {figure: relative_fairness, policy: isolate}

  slow:
    description: 10 Mbit/s, to which the web servers alone offer 24 Mbit/s (section IV-D)
    rate: 10Mbit
    traffic: {reno-web: *reno-web, vegas-web: *vegas-web}
    goals:
      - {<<: *index, at_least: 0.61, paper: 0.61}
      - *long
      - {figure: s1>s2.D.loss, policy: isolate, paper: 28%}

  slow-scaled:
    description: 10 Mbit/s with a tenth of that traffic
    rate: 10Mbit
    traffic:
      reno: {count: 10}
      vegas: {count: 10}
      reno-back: {count: 10}
      vegas-back: {count: 10}
      reno-web: {<<: *reno-web, per_second: 5}
      vegas-web: {<<: *vegas-web, per_second: 5}
    goals: [{<<: *fair, paper: null}]

  sudden:
    description: 100 NewReno and 20 Vegas flows, then 100 and 100, then 20 and 100 (section IV-G, where the last is 0 and 100)
    policies: &all [isolate, droptail, red]
    duration: 36s
    windows: {first: [8s, 16s], second: [19s, 26s], third: [29s, 36s]}
    traffic:
      reno: {count: 20, ecn: true}
      vegas: {count: 20, ecn: true}
      reno-back: {count: 0}
      vegas-back: {count: 0}
      leaving: {kind: tcp, class: R, count: 80, cc: reno, ecn: true, from: h1, to: h3, rtt: *rtt, stop: 26s}
      joining: {kind: tcp, class: D, count: 80, cc: rd_vegas, ecn: true, from: h2, to: h4, rtt: *rtt, start: 16s, ramp: 100ms}
    goals:
      - {<<: *fair, paper: [near 1, near 1, near 1]}
      - {figure: relative_fairness, policy: &others [droptail, red], paper: NewReno gets more}

  parking-lot:
    description: Five bottlenecks in a row, at rates that two cores can carry (section IV-H)
    topology: parking-lot
    policies: *all
    rate: 12Mbit
    delay: 5ms
    traffic:
      reno: &reno {kind: tcp, class: R, count: 4, cc: reno, ecn: true, from: west, to: east, rtt: [60ms, 300ms]}
      vegas: &vegas {<<: *reno, class: D, cc: rd_vegas}
      reno-back: {<<: *reno, from: east, to: west}
      vegas-back: {<<: *vegas, from: east, to: west}
      reno-1: {<<: *reno, from: h1, to: h2}
      vegas-1: {<<: *vegas, from: h1, to: h2}
      reno-2: {<<: *reno, from: h2, to: h3}
      vegas-2: {<<: *vegas, from: h2, to: h3}
      reno-3: {<<: *reno, from: h3, to: h4}
      vegas-3: {<<: *vegas, from: h3, to: h4}
      reno-4: {<<: *reno, from: h4, to: h5}
      vegas-4: {<<: *vegas, from: h4, to: h5}
      reno-5: {<<: *reno, from: h5, to: h6}
      vegas-5: {<<: *vegas, from: h5, to: h6}
    goals:
      - {<<: *fair, figure: s1>s2.relative_fairness}
      - {<<: *fair, figure: s2>s3.relative_fairness}
      - {<<: *fair, figure: s3>s4.relative_fairness}
      - {<<: *fair, figure: s4>s5.relative_fairness}
      - {<<: *fair, figure: s5>s6.relative_fairness}
      - {figure: relative_fairness, policy: *others, paper: significantly less than 1}
