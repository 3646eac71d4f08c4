# Podlesny, "Networking Mechanisms for Delay-Sensitive Applications", sections 3.3.3 and 3.3.4.
# Its text gives each metric's range over a sweep, so the goals are the low ends of those ranges.
# The buffer is the shortest RTT. A run ends once its flows are stable, which takes about 20 s for
# each Mbit/s of a flow's share. At the largest shares that is up to an eighth longer than its runs.
version: 1
description: MCP over the thesis's ranges of capacity, flows, RTT and packet size
topology: dumbbell
policies: [mcp]
mtu: 1000
delay: 8ms
buffer: 20ms
warmup: 0s
traffic:
  flows: &flow {kind: mcp, from: h1, to: h3, rtt: [20ms, 100ms], ramp: 10s}
goals:
  - {figure: loss}
cases:
  capacity-20M:
    description: Figure 3.5
    rate: 20Mbit
    duration: 60s
    windows: {stable: [50s, 60s]}
    traffic: &twenty {flows: {count: 20}}
    goals: &capacity
      - {figure: utilisation@stable, at_least: 0.924, paper: 0.924 to 0.970}
      - {figure: min_over_max@stable, at_least: 0.776, paper: 0.776 to 0.886}
      - {figure: queue_max, paper: 9.4 to 12.6}
  capacity-100M:
    rate: 100Mbit
    duration: 120s
    windows: {stable: [110s, 120s]}
    traffic: *twenty
    goals: *capacity
  capacity-500M:
    rate: 500Mbit
    duration: 540s
    windows: {stable: [530s, 540s]}
    traffic: *twenty
    goals: *capacity

  flows-50:
    description: Figure 3.6
    <<: &population
      rate: 200Mbit
      delay: 24ms
      buffer: 60ms
      goals:
        - {figure: utilisation@stable, at_least: 0.896, paper: 0.896 to 0.968}
        - {figure: min_over_max@stable}
        - {figure: queue_max, paper: 17.8 to 931.4}
        - {figure: queue_max@stable, paper: 6.2 to 152.8}
        - {figure: loss, at_most: 0, paper: 0}
    duration: 110s
    windows: {stable: [100s, 110s]}
    traffic: {flows: {count: 50, rtt: 60ms}}
  flows-600:
    <<: *population
    duration: 35s
    windows: {stable: [25s, 35s]}
    traffic: {flows: {count: 600, rtt: 60ms}}

  rtt:
    description: Figure 3.7
    rate: 50Mbit
    duration: 125s
    windows: {stable: [115s, 125s]}
    traffic: {flows: {count: 10, rtt_spread: even}}
    sweep: {flows.rtt: [20ms, [20ms, 300ms]]}
    goals:
      - {figure: utilisation@stable, at_least: 0.958, paper: 0.958 to 0.962}
      - {figure: min_over_max@stable, at_least: 0.88, paper: 0.880 to 0.934}
      - {figure: queue_max, paper: 7.2 to 11}

  packets:
    description: Figure 3.8
    rate: 50Mbit
    mtu: 1500
    duration: 220s
    windows: {stable: [210s, 220s]}
    traffic:
      flows: {count: 1, ramp: 5s}
      second: &other {<<: *flow, ramp: 5s}
      third: *other
      fourth: *other
      smallest: *other
    sweep:
      second.packet, third.packet, fourth.packet, smallest.packet:
        - [1250, 1000, 750, 500]
        - [1500, 1500, 1500, 1500]
    goals:
      - {figure: utilisation@stable, at_least: 0.962, paper: 0.962 to 0.970}
      - {figure: min_over_max@stable, at_least: 0.742, paper: 0.742 to 0.930}
      - {figure: queue_max, paper: 4.4 to 5.0}
