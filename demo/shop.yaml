# Page faults need no privilege.
version: 1
sources:
  # An unprivileged user gets small buffers, and this program has shallow stacks.
  - {plugin: perf, stack-size: 1KiB}
actions:
  - {plugin: stack, repeats: 1}
rules:
  - name: fault-spike
    rule: "rate(page-faults, 50ms) isAnomaly DetectIIDSpike(min-deviation=2000) : alert, chart"
  - name: cache-faults
    rule: "page-faults where comm = shop-cache : Print CallStack"
