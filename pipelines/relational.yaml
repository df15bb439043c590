# Says why a program got slower: the ratio between two of its events that changed.
#
#     pavcore -c relational --set relational.save=good.json -- ./program good
#     pavcore -c relational --set relational.baseline=good.json -- ./program bad
#     pavcore -c relational -p server        # learns first, then watches for a shift
version: 1
detectors:
  - plugin: relational
    actions: [alert, report]
actions:
  - plugin: report
    path: pavcore-report.html
    profile: false # A flame graph would show little but the probes.
