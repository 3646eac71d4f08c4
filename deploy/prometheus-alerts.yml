# Alerts for ratedelay's metrics. Name this file under `rule_files` in prometheus.yml.
# A primary and its standby must share a `job`, and a switch's name must be unique within its job.
groups:
  - name: ratedelay-controller
    rules:
      - alert: RatedelayControllerDown
        expr: up == 0 and on (job, instance) last_over_time(ratedelay_config_ok[1d])
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The controller at {{ $labels.instance }} does not answer."
          description: Unless a standby has taken over, its switches forward on their last settings.

      - alert: RatedelayMetricsAbsent
        expr: absent(ratedelay_config_ok)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No controller is being scraped.
          description: Check that one runs, and that the config's `metrics` is what Prometheus scrapes.

      - alert: RatedelaySwitchUncontrolled
        expr: max by (job, switch) (ratedelay_switch_state{state="primary"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No controller is primary for {{ $labels.switch }}."
          description: Its shares no longer follow the load. `rdctl show` gives the cause.

      - alert: RatedelaySwitchFlapping
        expr: increase(ratedelay_switch_failures_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The controller keeps losing {{ $labels.switch }}."
          description: The controller's log gives each cause.

      - alert: RatedelaySwitchRestarted
        expr: increase(ratedelay_pipeline_pushes_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.switch }} had lost its pipeline, which has been loaded again."
          description: Forwarding was interrupted, and its counters have restarted.

      - alert: RatedelayPeriodsMissed
        expr: increase(ratedelay_loop_missed_periods_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The control loop of {{ $labels.switch }} keeps running late."
          description: Give the controller more processor time or fewer links, or lengthen `period`.

      - alert: RatedelayConfigRefused
        expr: ratedelay_config_ok == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The controller at {{ $labels.instance }} has refused its config file."
          description: It runs on the earlier one, and may not start again. `rdctl check` gives the cause.

  - name: ratedelay-links
    rules:
      - alert: RatedelayLateDrops
        expr: >
          rate(ratedelay_drops_total{class="D", cause="late"}[5m])
          > ignoring (cause) 0.01 * rate(ratedelay_packets_total[5m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of class D on {{ $labels.switch }}:{{ $labels.port }} waits past d and is dropped."
          description: The port may be paused, or slower than the link's rate.

      - alert: RatedelayUnresponsiveFlow
        expr: >
          rate(ratedelay_drops_total{cause="flood"}[5m])
          > ignoring (cause) 0.1 * rate(ratedelay_packets_total[5m])
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "An unresponsive flow in class {{ $labels.class }} of {{ $labels.switch }}:{{ $labels.port }} is being policed."
          description: It is held to its share, and loses the rest.

      - alert: RatedelayPortDown
        expr: ratedelay_port_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.interface }}, port {{ $labels.port }} of {{ $labels.switch }}, carries no frames."
          description: It is down, has no carrier or is missing. `rdctl show` says which.

      - alert: RatedelayPortLosingFrames
        expr: rate(ratedelay_port_lost_frames_total{cause!="port_down"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.switch }}:{{ $labels.port }} keeps losing frames outside its queues ({{ $labels.cause }})."
          description: These losses hit both classes alike.

      # k applies only to a full link with greedy flows in both classes.
      - alert: RatedelayRatioOff
        expr: >
          exp(abs(ln(avg_over_time(ratedelay_link_ratio[5m]) / ratedelay_link_k))) > 1.5
          and ignoring (policy) ratedelay_link_info{policy=~"rd|rd-published|srd"}
          and min without (class) (avg_over_time(ratedelay_greedy_flows[5m])) >= 2
          and sum without (class) (rate(ratedelay_bytes_total[5m]))
            > 0.9 * avg_over_time(ratedelay_link_rate_bytes_per_second[5m])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The ratio on {{ $labels.switch }}:{{ $labels.port }} is far from k."
          description: One class's flows may be limited elsewhere, as by a long round trip or another link.
