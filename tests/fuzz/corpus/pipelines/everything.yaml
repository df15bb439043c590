version: 1
sources:
  - {plugin: table, name: copy, path: [events.csv], decimal: point}
detectors:
  - &spike
    plugin: iid-spike
    event: copy
    field: size
    where: name == "a"
    history: 60
    actions: [alert, loud]
  - {<<: *spike, name: again, by: tid, severity: critical, description: "$${a} ${FUZZ_TARGET}"}
actions:
  - {plugin: stack, name: loud, findings: all, overflow: wait}
rules:
  - "mean(copy.size, 1s) > 2 : loud"
  - {name: big, rule: "copy.size > 1", cooldown: 5s}
