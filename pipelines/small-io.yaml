# Finds runs of small reads and writes that fewer calls could replace.
#
#     pavcore -c small-io -- ./program
#     pavcore -c small-io -i job_iotrace.log
#     pavcore -c small-io --set libiotrace.listen=8086
version: 1
detectors:
  - plugin: io-merge
    actions: [stack]
