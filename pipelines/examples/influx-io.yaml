# Sends every I/O call and every classified pair to InfluxDB, for the I/O dashboard.
#   pavcore -c influx-io.yaml --set db.url=http://HOST:8086 -i job_iotrace.log
version: 1
detectors:
  - plugin: io-merge
    actions: [db]
actions:
  - plugin: influx
    name: db
    database: pavcore
    events: ["io:*"]
    distinct-ms: true
