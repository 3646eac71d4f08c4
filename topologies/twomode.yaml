# Figure 8 of "Congestion Control with Two Fair Allocation Modes to Achieve RTT-Fairness".
# Each loss rate has a bottleneck of its own: `loss6` loses one packet in 10^6 at random.
version: 1
description: Two flows at 40 and 120 ms under random loss, for two-mode, Reno, Libra and Alpha
topology:
  hosts: [source, loss6, loss5, loss4, loss3, loss2]
  switches: [s1]
  links:
    - [source, s1]
    - {between: [s1, loss6], rate: 100Mbit, managed: true, loss: 0.0001%}
    - {between: [s1, loss5], rate: 100Mbit, managed: true, loss: 0.001%}
    - {between: [s1, loss4], rate: 100Mbit, managed: true, loss: 0.01%}
    - {between: [s1, loss3], rate: 100Mbit, managed: true, loss: 0.1%}
    - {between: [s1, loss2], rate: 100Mbit, managed: true, loss: 1%}
policies: [droptail]
delay: 1ms
buffer: 500 packets
reverse_loss: 0
seeds: 5
# With rare losses, the flows take about a minute to converge after slow start.
duration: 180s
warmup: 60s
traffic:
  near6: &near {kind: tcp, cc: rd_twomode, from: source, to: loss6, rtt: 40ms}
  far6: &far {<<: *near, rtt: 120ms}
  near5: {<<: *near, to: loss5}
  far5: {<<: *far, to: loss5}
  near4: {<<: *near, to: loss4}
  far4: {<<: *far, to: loss4}
  near3: {<<: *near, to: loss3}
  far3: {<<: *far, to: loss3}
  near2: {<<: *near, to: loss2}
  far2: {<<: *far, to: loss2}
cases:
  twomode:
    goals:
      - &equal
        {figure: far6.rate, relative_to: {figure: near6.rate}, at_least: 0.8, at_most: 1.25,
         paper: mostly equal shares}
      - {<<: *equal, figure: far5.rate, relative_to: {figure: near5.rate}}
      - {<<: *equal, figure: far4.rate, relative_to: {figure: near4.rate}}
      - {<<: *equal, figure: far3.rate, relative_to: {figure: near3.rate}}
      - {<<: *equal, figure: far2.rate, relative_to: {figure: near2.rate}}
  reno:
    traffic:
      {near6: &reno {cc: reno}, far6: *reno, near5: *reno, far5: *reno, near4: *reno, far4: *reno,
       near3: *reno, far3: *reno, near2: *reno, far2: *reno}
    goals:
      - {figure: far6.rate, relative_to: {figure: near6.rate}, paper: nearer 1 at low loss}
      - &ratio5 {figure: far5.rate, relative_to: {figure: near5.rate}}
      - &ratio4 {figure: far4.rate, relative_to: {figure: near4.rate}}
      - &ratio3 {figure: far3.rate, relative_to: {figure: near3.rate}}
      - {figure: far2.rate, relative_to: {figure: near2.rate}, paper: the least fair at high loss}
  libra:
    traffic:
      {near6: &libra {cc: rd_libra}, far6: *libra, near5: *libra, far5: *libra, near4: *libra,
       far4: *libra, near3: *libra, far3: *libra, near2: *libra, far2: *libra}
    goals:
      - {figure: far6.rate, relative_to: {figure: near6.rate}, paper: above 1 at low loss}
      - *ratio5
      - *ratio4
      - *ratio3
      - {figure: far2.rate, relative_to: {figure: near2.rate}, paper: fair at high loss}
  alpha:
    traffic:
      {near6: &alpha {cc: rd_alpha}, far6: *alpha, near5: *alpha, far5: *alpha, near4: *alpha,
       far4: *alpha, near3: *alpha, far3: *alpha, near2: *alpha, far2: *alpha}
    goals:
      - {figure: far6.rate, relative_to: {figure: near6.rate}, paper: nearer 1 at low loss}
      - *ratio5
      - *ratio4
      - *ratio3
      - {figure: far2.rate, relative_to: {figure: near2.rate}, paper: one flow gets about half}
