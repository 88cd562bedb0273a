# SPDX-License-Identifier: GPL-2.0
# Alerts for memtrace serve, scraped as the job "memtrace". Each source feeds only some of them.
groups:
  - name: memtrace-workloads
    rules:
      # The same work waits longer: latency and the share of time at waits have both risen.
      - alert: MemtraceSlowedByMemory
        expr: |
          avg_over_time(memtrace_latency_seconds[10m])
            / avg_over_time(memtrace_latency_seconds[1h] offset 1h) > 1.5
          and
          rate(memtrace_wait_seconds_total[10m]) / rate(memtrace_measured_seconds_total[10m])
            > 0.15 + rate(memtrace_wait_seconds_total[1h] offset 1h)
              / rate(memtrace_measured_seconds_total[1h] offset 1h)
          and rate(memtrace_wait_seconds_total[10m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Accesses in {{ $labels.container }}{{ $labels.cgroup }} take {{ $value | humanize }} times as long as an hour ago; see memtrace diff --at."

      # Only for a container that was running before, since all causes of a new one are new.
      - alert: MemtraceNewCause
        expr: |
          memtrace_cause_cost_ratio > 0.2
          unless max_over_time(memtrace_cause_cost_ratio[1d] offset 1h) > 0.1
          and ignoring (cause) increase(memtrace_traffic_bytes_total[1h] offset 1h) >= 0
          and ignoring (cause) (rate(memtrace_measured_seconds_total[10m]) > 0.25
            or rate(memtrace_wait_cycles_total[10m]) > 1e8)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cause }} now takes {{ $value | humanizePercentage }} of the cost of {{ $labels.container }}{{ $labels.cgroup }}; memtrace -i names the fix."

      - alert: MemtraceRemoteMemory
        expr: |
          sum without (level) (rate(memtrace_accesses_total{op="load", level="remote-DRAM", cgroup!="other"}[10m]))
            / sum without (level) (rate(memtrace_accesses_total{op="load", level=~"DRAM|remote-DRAM"}[10m]))
            > 0.4
          and
          sum without (level) (rate(memtrace_accesses_total{op="load", level=~"DRAM|remote-DRAM"}[10m]))
            > ignoring (cgroup, container, pod, namespace) group_left ()
              0.05 * sum without (level, cgroup, container, pod, namespace)
                (rate(memtrace_accesses_total{op="load", level=~"DRAM|remote-DRAM"}[10m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.cgroup $labels.container }} loads {{ $value | humanizePercentage }} of its DRAM from another node; see memtrace numa."

      - alert: MemtraceLoadLatencyRose
        expr: |
          rate(memtrace_access_latency_cycles_sum{op="load", cgroup!="other"}[10m])
            / rate(memtrace_access_latency_cycles_count[10m])
            > 2 * rate(memtrace_access_latency_cycles_sum[1h] offset 1h)
              / rate(memtrace_access_latency_cycles_count[1h] offset 1h)
          and
          rate(memtrace_access_latency_cycles_sum[10m])
            > ignoring (cgroup, container, pod, namespace) group_left ()
              0.05 * sum without (cgroup, container, pod, namespace)
                (rate(memtrace_access_latency_cycles_sum[10m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Loads in {{ or $labels.cgroup $labels.container }} take {{ $value | humanize }} cycles, over twice as many as an hour ago; see memtrace code."

      # Cache hits count as memory time, so a high share means nothing by itself, but a rise does.
      - alert: MemtraceMemoryTimeRose
        expr: |
          sum without (op) (rate(memtrace_memory_seconds_total{cgroup!="other"}[10m]))
            / rate(memtrace_cpu_seconds_total[10m])
            > 0.2 + sum without (op) (rate(memtrace_memory_seconds_total[1h] offset 1h))
              / rate(memtrace_cpu_seconds_total[1h] offset 1h)
          and rate(memtrace_cpu_seconds_total[10m]) > 0.25
          and rate(memtrace_cpu_seconds_total[1h] offset 1h) > 0.05
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ or $labels.cgroup $labels.container }} spends {{ $value | humanizePercentage }} of its time at memory, over 20 points more than an hour ago; see memtrace code."

      - alert: MemtraceMajorFaults
        expr: rate(memtrace_page_faults_total{kind="major"}[5m]) > 100
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.cgroup $labels.container }} waits for a disk or for swap {{ $value | humanize }} times a second."

  - name: memtrace-exporter
    rules:
      - alert: MemtraceDown
        expr: up{job="memtrace"} == 0 or memtrace_sampled_cpus == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "memtrace on {{ $labels.instance }} is not sampling."

      - alert: MemtraceLosesSamples
        expr: |
          (sum without (outcome) (rate(memtrace_samples_total{outcome="lost"}[10m]))
            + (rate(memtrace_skipped_samples_total[10m])
               or 0 * sum without (outcome) (rate(memtrace_samples_total[10m]))))
            / sum without (outcome) (rate(memtrace_samples_total[10m]))
            > 0.05
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "memtrace on {{ $labels.instance }} misses {{ $value | humanizePercentage }} of its samples."

      - alert: MemtraceCostsTooMuch
        expr: rate(memtrace_overhead_seconds_total[10m]) / memtrace_sampled_cpus > 0.01
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "memtrace on {{ $labels.instance }} takes about {{ $value | humanizePercentage }} of the CPUs."

      - alert: MemtraceHistoryFails
        expr: rate(memtrace_history_failures_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "memtrace on {{ $labels.instance }} cannot write its history."

      - alert: MemtraceOutOfSeries
        expr: min_over_time(memtrace_cgroups[10m]) >= 0.98 * memtrace_max_cgroups
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "memtrace on {{ $labels.instance }} sums new cgroups as other; raise --max-cgroups."
