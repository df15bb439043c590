# On-CPU and off-CPU flame graphs for any slice of time. Further pipelines (-c) and rules (-r) add
# their metrics and findings to the report.
#
#     pavcore -c profile -- ./program
#     pavcore -c profile -i perf.data --set folded.path=stacks.folded
version: 1
actions:
  - plugin: report
    path: pavcore-report.html
  - plugin: folded
  - plugin: pprof
  - plugin: hotspots
    rows: 3
    brief: true
