# As small-io, and also writes a page that shows each file's calls over time.
#
#     pavcore -c io-report -- ./program
#     pavcore -c io-report -i job_iotrace.log
version: 1
detectors:
  - plugin: io-merge
    actions: [stack]
actions:
  - plugin: report
    path: pavcore-report.html
    profile: false
