# The thresholds are examples: set them from what the service promises.
groups:
  - name: mutscope
    rules:
      - alert: MutscopeLowUtilization
        expr: mutscope_mmu_ratio{causes="all", window="100ms"} < 0.5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} could use only {{ $value | humanizePercentage }} of some 100 ms"

      - alert: MutscopeLongPause
        expr: >-
          increase(mutscope_pause_seconds_count[5m])
          - ignoring(le) increase(mutscope_pause_seconds_bucket{le="0.25"}[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} was paused for more than 250 ms"

      - alert: MutscopeHotLock
        expr: rate(mutscope_lock_wait_seconds_total[5m]) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "On average, {{ $value | humanize }} threads of {{ $labels.instance }} wait for {{ $labels.lock }}"

      - alert: MutscopeSnapshotWritten
        expr: increase(mutscope_snapshots_total[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} has a new snapshot beside its trace"

      - alert: MutscopeDroppingEvents
        expr: increase(mutscope_dropped_events_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} lost events, so its figures are too low"

      # Without this, a service that cannot be observed would look like one that never stalls.
      - alert: MutscopeNotObserving
        expr: up{job="mutscope"} unless on(job, instance) mutscope_mmu_ratio
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is down, or mutscope cannot observe its program"
