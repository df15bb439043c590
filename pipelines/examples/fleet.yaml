# One host of a fleet: watches a server across its restarts, and writes to the site's InfluxDB.
# As /etc/pavcore/web.yaml, it is run by pavcore@web.service; see docs/fleet.md.
version: 1
target:
  name: nginx
  follow: true
sources:
  - {plugin: exec, name: load, path: /proc/loadavg, regex: '^\S+', interval: 1s}
actions:
  - plugin: influx
    name: db
    url: ${INFLUX_URL}
    org: ops
    bucket: pavcore
    token: ${INFLUX_TOKEN}
    events: [load]
rules:
  - {name: slow-sync, rule: "latency(syscalls:fsync) > 50ms : db", severity: warning}
  - {name: big-write, rule: "syscalls:sys_enter_write.count > 1MiB : db"}
