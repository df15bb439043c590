# What grew and what shrank between two profiles, as findings, a table and a flame graph.
#
#     pavcore -c diff -i before.data -i after.data
version: 1
detectors:
  - plugin: diff
    actions: [alert, report]
actions:
  - plugin: report
    path: pavcore-report.html
    profile: false  # It would add the two up.
