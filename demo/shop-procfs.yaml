# For a kernel that refuses perf events: the page faults of process $SHOP, as /proc counts them.
version: 1
sources:
  - plugin: exec
    name: faults
    path: /proc/${SHOP}/stat
    regex: '\) (?:\S+ ){7}(\d+)'
    rate: true
    interval: 50ms
rules:
  - name: fault-spike
    rule: "faults isAnomaly DetectIIDSpike(min-deviation=2000) : alert, chart"
