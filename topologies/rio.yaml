# Fang, "TCP mechanisms for Diff-Serv Architecture", section 4 and tables 3, 4 and 6.
# Its four phases last 25 s each, and ours 12 s. It gives no depth for its token buckets. Ours hold
# one window at the target rate: the flow's RTT plus the 10 ms at which the link marks all of OUT.
version: 1
description: Service profiles under RED and RIO, with Reno and with Diff-Serv TCP
topology: dumbbell
rate: 8Mbit
delay: 15ms
mtu: 1000
red: {min: 5ms, max: 10ms, pmax: 0.1}
policies: [rio]
duration: 51s
warmup: 3s
windows: {startup: [3s, 15s], congested: [15s, 27s], recovery: [27s, 39s], spare: [39s, 51s]}
traffic:
  tcp0: {kind: tcp, class: R, cc: rd_diffserv, from: h1, to: h3, rtt: 80ms,
         profile: {rate: 2Mbit, window: 90ms}}
  tcp1: {kind: tcp, class: R, cc: rd_diffserv, from: h1, to: h3, rtt: 80ms, stop: 39s,
         profile: {rate: 2Mbit, window: 90ms}}
  tcp2: {kind: tcp, class: R, cc: rd_diffserv, from: h1, to: h3, rtt: 80ms,
         profile: {rate: 1Mbit, window: 90ms}}
  tcp3: {kind: tcp, class: R, cc: rd_diffserv, from: h1, to: h3, rtt: 30ms,
         profile: {rate: 1Mbit, window: 40ms}}
  tcp4: {kind: tcp, class: R, cc: rd_diffserv, from: h1, to: h3, rtt: 30ms,
         profile: {rate: 0.6Mbit, window: 40ms}}
  tcp5: {kind: tcp, class: R, cc: rd_diffserv, from: h1, to: h3, rtt: 30ms,
         profile: {rate: 0.6Mbit, window: 40ms}}
  cbr: {kind: udp, class: R, rate: 2Mbit, from: h2, to: h4, rtt: 80ms,
        start: 15s, stop: 27s, ramp: 0s}
cases:
  reno-red:
    description: Table 3, scenario 1, and table 6, scenario 1
    policies: [red]
    traffic:
      tcp0: {cc: reno}
      tcp1: {cc: reno}
      tcp2: {cc: reno}
      tcp3: {cc: reno}
      tcp4: {cc: reno}
      tcp5: {cc: reno}
    goals:
      - {figure: tcp0.rate, paper: [0.68Mbit, 0.49Mbit, 0.72Mbit, 0.83Mbit]}
      - {figure: tcp3.rate, paper: [1.62Mbit, 1.13Mbit, 1.59Mbit, 1.80Mbit]}
      - {figure: tcp5.rate, paper: [1.54Mbit, 1.12Mbit, 1.61Mbit, 1.85Mbit]}
      - {figure: cbr.rate@congested, paper: 1.98Mbit}
  diffserv-red:
    description: Table 3, scenario 2. Packets are not tagged, so every mark counts as a mark on an OUT packet
    policies: [red]
    traffic:
      tcp0: {ecn: true, cc_options: {in_out: off}}
      tcp1: {ecn: true, cc_options: {in_out: off}}
      tcp2: {ecn: true, cc_options: {in_out: off}}
      tcp3: {ecn: true, cc_options: {in_out: off}}
      tcp4: {ecn: true, cc_options: {in_out: off}}
      tcp5: {ecn: true, cc_options: {in_out: off}}
    goals:
      - {figure: tcp0.rate, paper: [1.86Mbit, 1.31Mbit, 1.82Mbit, 2.30Mbit]}
      - {figure: tcp3.rate, paper: [1.11Mbit, 0.85Mbit, 1.12Mbit, 1.43Mbit]}
      - {figure: cbr.rate@congested, paper: 1.92Mbit}
  reno-rio:
    description: Table 3, scenario 3, and the first stage of table 4
    traffic:
      tcp0: {cc: reno}
      tcp1: {cc: reno}
      tcp2: {cc: reno}
      tcp3: {cc: reno}
      tcp4: {cc: reno}
      tcp5: {cc: reno}
    goals:
      - {figure: tcp0.rate, paper: [1.44Mbit, 1.33Mbit, 1.40Mbit, 1.49Mbit]}
      - {figure: tcp3.rate, paper: [1.06Mbit, 0.90Mbit, 1.11Mbit, 1.37Mbit]}
      - {figure: cbr.rate@congested, paper: 1.79Mbit}
  growth-rio:
    description: Table 4, second stage
    traffic:
      tcp0: {cc_options: {target: 0}}
      tcp1: {cc_options: {target: 0}}
      tcp2: {cc_options: {target: 0}}
      tcp3: {cc_options: {target: 0}}
      tcp4: {cc_options: {target: 0}}
      tcp5: {cc_options: {target: 0}}
    goals:
      - {figure: tcp0.rate, paper: [1.45Mbit, 1.46Mbit, 1.43Mbit, 1.58Mbit]}
      - {figure: tcp3.rate, paper: [1.02Mbit, 0.87Mbit, 1.09Mbit, 1.34Mbit]}
      - {figure: cbr.rate@congested, paper: 1.87Mbit}
  ssthresh-rio:
    description: Table 4, third stage
    traffic:
      tcp0: {ecn: false}
      tcp1: {ecn: false}
      tcp2: {ecn: false}
      tcp3: {ecn: false}
      tcp4: {ecn: false}
      tcp5: {ecn: false}
    goals:
      - {figure: tcp0.rate, paper: [1.78Mbit, 1.49Mbit, 1.80Mbit, 2.21Mbit]}
      - {figure: tcp3.rate, paper: [1.06Mbit, 0.94Mbit, 1.11Mbit, 1.36Mbit]}
      - {figure: cbr.rate@congested, paper: 1.44Mbit}
  diffserv-rio:
    description: Everything on, the last scenario of tables 3 and 4, and scenario 3 of table 6
    traffic:
      tcp0: {ecn: true}
      tcp1: {ecn: true}
      tcp2: {ecn: true}
      tcp3: {ecn: true}
      tcp4: {ecn: true}
      tcp5: {ecn: true}
    goals:
      - {figure: tcp0.of_target@congested, at_least: 0.9, at_most: 1.1}
      - {figure: tcp1.of_target@congested, at_least: 0.9, at_most: 1.1}
      - {figure: tcp2.of_target@congested, at_least: 0.9, at_most: 1.1}
      - {figure: tcp3.of_target@congested, at_least: 0.9, at_most: 1.1}
      - {figure: tcp4.of_target@congested, at_least: 0.9, at_most: 1.1}
      - {figure: tcp5.of_target@congested, at_least: 0.9, at_most: 1.1}
      - {figure: tcp0.rate, paper: [2.03Mbit, 1.90Mbit, 2.03Mbit, 2.36Mbit]}
      - {figure: tcp3.rate, paper: [1.04Mbit, 0.91Mbit, 1.05Mbit, 1.34Mbit]}
      - {figure: tcp5.rate, paper: [0.66Mbit, 0.53Mbit, 0.63Mbit, 0.97Mbit]}
      - {figure: cbr.rate@congested, at_least: 0.8Mbit, at_most: 1.2Mbit, paper: 1.00Mbit}
  mixed-red:
    description: Table 6, scenario 2. Flows that the paper does not name are as in its scenario 4
    policies: [red]
    traffic:
      tcp0: {cc_options: {target: 0}}
      tcp1: {cc_options: {target: 0}}
      tcp2: {cc_options: {target: 0}}
      tcp3: {cc_options: {target: 0}}
      tcp4: {cc: reno}
      tcp5: {cc: reno}
    goals:
      - {figure: tcp0.rate, paper: [0.85Mbit, 0.50Mbit, 0.90Mbit, 0.90Mbit]}
      - {figure: tcp3.rate, paper: [0.95Mbit, 0.58Mbit, 0.79Mbit, 1.37Mbit]}
      - {figure: tcp5.rate, paper: [1.89Mbit, 1.46Mbit, 1.85Mbit, 2.02Mbit]}
      - {figure: cbr.rate@congested, paper: 1.99Mbit}
  mixed-rio:
    description: Table 6, scenario 4
    traffic:
      tcp0: {ecn: true}
      tcp1: {ecn: true}
      tcp2: {ecn: true}
      tcp3: {ecn: true}
      tcp4: {cc: reno}
      tcp5: {cc: reno}
    goals:
      - {figure: tcp0.rate, paper: [1.98Mbit, 1.92Mbit, 1.99Mbit, 2.19Mbit]}
      - {figure: tcp3.rate, paper: [0.99Mbit, 0.92Mbit, 0.99Mbit, 1.18Mbit]}
      - {figure: tcp5.rate, paper: [0.60Mbit, 0.42Mbit, 0.59Mbit, 0.94Mbit]}
      - {figure: cbr.rate@congested, paper: 1.15Mbit}
  deep-buckets:
    description: Not in the paper. Everything on, with a profile's default depth
    traffic:
      tcp0: {ecn: true, profile: {rate: 2Mbit, window: 250ms}}
      tcp1: {ecn: true, profile: {rate: 2Mbit, window: 250ms}}
      tcp2: {ecn: true, profile: {rate: 1Mbit, window: 250ms}}
      tcp3: {ecn: true, profile: {rate: 1Mbit, window: 250ms}}
      tcp4: {ecn: true, profile: {rate: 0.6Mbit, window: 250ms}}
      tcp5: {ecn: true, profile: {rate: 0.6Mbit, window: 250ms}}
    goals:
      - {figure: tcp0.of_target@congested}
      - {figure: tcp3.of_target@congested}
      - {figure: tcp5.of_target@congested}
      - {figure: cbr.rate@congested}
