# The bounds are ours, and the values under `paper` the thesis's.
# queue_max comes from waits at the hosts, so a stall of the machine counts in it.
# switch_wait_max is the wait in the link's queue alone.
version: 1
description: MCP's convergence, and its queue beside TCP's (thesis 3.3.2 and 3.3.5)
topology: dumbbell
policies: [mcp]
mtu: 1000
rate: 20Mbit
delay: 8ms
buffer: 50 packets
warmup: 0s
cases:
  three:
    description: Three flows that start together. The thesis runs them for 800 s
    duration: 150s
    windows: {stable: [135s, 150s]}
    traffic:
      rtt20: &flow {kind: mcp, from: h1, to: h3, rtt: 20ms, ramp: 200ms}
      rtt40: {<<: *flow, rtt: 40ms}
      rtt100: {<<: *flow, rtt: 100ms}
    goals:
      - {figure: utilisation@stable, at_least: 0.9, paper: 0.97}
      - {figure: min_over_max@stable, at_least: 0.85, paper: 0.91}
      - {figure: loss, at_most: 0}
      - {figure: queue_max, relative_to: {case: tcp, policy: droptail}, at_most: 0.25}
      - {figure: queue_max, paper: 7}
      - &switch {figure: R.switch_wait_max, relative_to: {case: tcp, policy: droptail}, at_most: 0.25}
      - {figure: queue_p99}
  five:
    description: Five flows that start a second apart. The thesis runs them for 200 s
    duration: 105s
    windows: {stable: [90s, 105s]}
    traffic:
      rtt20: *flow
      rtt40: {<<: *flow, rtt: 40ms, start: 1s}
      rtt60: {<<: *flow, rtt: 60ms, start: 2s}
      rtt80: {<<: *flow, rtt: 80ms, start: 3s}
      rtt100: {<<: *flow, rtt: 100ms, start: 4s}
    goals:
      - {figure: utilisation@stable, at_least: 0.9, paper: 0.92}
      - {figure: min_over_max@stable, at_least: 0.85}
      - {figure: loss, at_most: 0}
      - {figure: queue_max, relative_to: {case: tcp, policy: droptail}, at_most: 0.25, paper: 6 packets over 50}
      - {figure: queue_max, paper: 6}
      - *switch
      - {figure: queue_p99}
  tcp:
    description: The same five flows with Reno
    policies: [droptail]
    duration: 15s
    windows: {stable: [7s, 15s]}
    traffic:
      rtt20: &reno {<<: *flow, kind: tcp, cc: reno}
      rtt40: {<<: *reno, rtt: 40ms, start: 1s}
      rtt60: {<<: *reno, rtt: 60ms, start: 2s}
      rtt80: {<<: *reno, rtt: 80ms, start: 3s}
      rtt100: {<<: *reno, rtt: 100ms, start: 4s}
    goals:
      - {figure: utilisation@stable}
      - {figure: min_over_max@stable}
      - {figure: loss}
      - {figure: queue_max, paper: 50}
      - {figure: queue_p99}
